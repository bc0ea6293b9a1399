"""What an experiment of a given size can detect, in plain sentences."""

import numpy as np
import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.formats import (
    format_factor,
    format_number,
)
from drm_core.reporting.rank_findings import select_rows
from drm_core.reporting.relation import Relation

OUT_OF_REACH = "out of reach"


def is_out_of_reach(row: pd.Series) -> bool:
    return pd.notna(row["exceeds_room"]) and bool(row["exceeds_room"])


def _format_gain(row: pd.Series, column: str, result: ExperimentResult) -> str:
    if row["scale"] == "log":
        return format_factor(row[column])
    number, x = format_number(row[column]), row["intrinsic"]
    return f"{number} points" if result.metrics[x].in_points else result.format_amount(x, number)


def _format_difference(row: pd.Series, result: ExperimentResult) -> str:
    return result.format_amount(row["extrinsic"], format_number(row["min_difference"]))


def _describe_design(row: pd.Series, result: ExperimentResult) -> str:
    if pd.isna(row["test_size"]):
        return f"{row['run_count']} {result.terms.runs} of each system"
    return f"{row['test_size']:,} {result.terms.segments}"


def _describe_requirement(row: pd.Series, result: ExperimentResult) -> str:
    if is_out_of_reach(row):
        return f"at this slope that is {OUT_OF_REACH}, even with a perfect score"
    label, gain = result.get_label(row["intrinsic"]), _format_gain(row, "min_gain", result)
    return f"for that, {label} must improve on the best one here by about {gain}"


def describe_detectable_gain(relation: Relation) -> str:
    """Answer "how much better must `x` be?"; empty unless the slope supports an answer."""
    (result, x, y), slope = relation, relation.signed_slope
    rows = select_rows(result.power, x, y)
    if not (slope.is_significant and slope.value > 0 and (rows["min_difference"] > 0).all()):
        return ""
    smallest, largest = rows.iloc[0], rows.iloc[-1]
    if not (np.isfinite(largest["min_gain"]) or is_out_of_reach(largest)):
        return ""
    text = (
        f"With {_describe_design(largest, result)}, a difference of "
        f"{_format_difference(largest, result)} in {result.get_label(y)} can be detected; "
        f"{_describe_requirement(largest, result)}."
    )
    if len(rows) > 1:
        text += (
            f" With {_describe_design(smallest, result)}, the difference must be "
            f"{_format_difference(smallest, result)}, which "
        )
        if np.isfinite(smallest["min_gain"]):
            text += f"takes {_format_gain(smallest, 'min_gain', result)}."
        else:
            text += f"is {OUT_OF_REACH} at this slope."
    return text


def _format_gain_interval(row: pd.Series, result: ExperimentResult) -> str:
    if not np.isfinite(row["min_gain"]):
        return OUT_OF_REACH
    low, high = (
        format_factor(bound) if row["scale"] == "log" else format_number(bound)
        for bound in row[["min_gain_low", "min_gain_high"]]
    )
    interval = f"{low} to {high}" if np.isfinite(row["min_gain_high"]) else f"at least {low}"
    return f"{_format_gain(row, 'min_gain', result)} ({interval})"


def describe_power(relation: Relation) -> list[str]:
    """State each design's detectable difference and, if the slope supports one, its gain."""
    result, x, y = relation
    rows = select_rows(result.power, x, y)
    if not (len(rows) and (rows["min_difference"] > 0).all()):
        return []
    designs = [(row, _describe_design(row, result)) for _, row in rows.iterrows()]
    differences = [f"{_format_difference(row, result)} with {name}" for row, name in designs]
    text = (
        f"The smallest difference in {result.get_label(y)} that is significant in four "
        f"experiments out of five (80 % power) is {'; '.join(differences)}."
    )
    if not np.isfinite(rows["min_gain_high"]).any():
        return [text]
    gains = [f"{_format_gain_interval(row, result)} with {name}" for row, name in designs]
    text += (
        f" Starting from the best {result.terms.component} here, the gain in {result.get_label(x)} "
        f"that gives such a difference is, with its 95 % interval: {'; '.join(gains)}."
    )
    if rows["exceeds_room"].any():
        text += f" A gain is {OUT_OF_REACH} if it would pass a perfect score."
    return [f"{text} These gains assume that the slope continues beyond the best one."]
