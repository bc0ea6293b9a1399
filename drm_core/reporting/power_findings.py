"""What an experiment of a given size can detect, in plain sentences."""

import numpy as np
import pandas as pd

from drm_core.reporting.labels import get_label
from drm_core.reporting.verdicts import select_rows
from drm_core.reporting.wording import DEFAULT_WORDING, Wording, format_number
from drm_core.statistics.effects import Effects


def _format_gain(gain: float, x: str, wording: Wording) -> str:
    return format_number(gain) + " points" * (x in wording.in_points)


def _describe_design(row: pd.Series, wording: Wording) -> str:
    if pd.isna(row["test_size"]):
        return f"with {row['run_count']} {wording.runs} of each system"
    return f"on {row['test_size']:,} {wording.segments}"


def describe_detectable_gain(
    effects: Effects, power: pd.DataFrame, x: str, y: str, wording: Wording
) -> str:
    """Answer "how much better must `x` be?"; empty unless the slope supports an answer."""
    benefit, row = effects.estimate_benefit(x, y), select_rows(power, x, y).iloc[0]
    if not (benefit.is_significant and benefit.value > 0 and row["min_gain"] > 0):
        return ""
    gain = _format_gain(row["min_gain"], x, wording)
    text = f"To see a significant gain {_describe_design(row, wording)}, "
    if x in wording.in_points:
        text += f"a {wording.component} must be about {gain} better"
    else:
        direction = "higher" if effects.get_sign(x) > 0 else "lower"
        text += f"{get_label(x)} must be about {gain} {direction}"
    if row["min_gain"] > row["room"]:
        room = _format_gain(row["room"], x, wording)
        return f"{text}, but the best one here is only {room} from a perfect score."
    if row["exceeds_span"]:
        return f"{text}, which is more than any two {wording.points} here differ."
    return f"{text}."


def describe_power(
    power: pd.DataFrame, x: str, y: str, wording: Wording = DEFAULT_WORDING
) -> list[str]:
    """State the smallest detectable gain for each design; nothing unless the slope supports one."""
    rows = select_rows(power, x, y)
    if not (np.isfinite(rows["min_gain_high"]) & (rows["min_gain"] > 0)).all():
        return []
    parts = [
        f"{_format_gain(row['min_gain'], x, wording)} ({format_number(row['min_gain_low'])} to "
        f"{format_number(row['min_gain_high'])}) {_describe_design(row, wording)}"
        for _, row in rows.iterrows()
    ]
    text = (
        f"The smallest gain in {get_label(x)} that gives a significant gain in {get_label(y)} in "
        f"four experiments out of five (80 % power) is, with its 95 % interval: {'; '.join(parts)}."
    )
    if len(beyond := rows[rows["exceeds_room"].fillna(False)]):
        text += (
            f" The best {wording.component} is {_format_gain(rows['room'].iloc[0], x, wording)} "
            f"from a perfect score, so no further gain is likely to show "
            f"{_describe_design(beyond.iloc[-1], wording)}."
        )
    elif rows["exceeds_span"].any():
        text += f" Figures above the span of these {wording.points} assume that the line continues."
    return [text]
