"""The findings of a rank correlation and threshold analysis, in plain sentences."""

import numpy as np
import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.formats import (
    format_p_value,
)
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.reliability import USABLE_CEILING
from drm_core.statistics.significance import ALPHA, adjust_holm


def select_rows(table: pd.DataFrame, intrinsic: str, extrinsic: str) -> pd.DataFrame:
    return table[(table["intrinsic"] == intrinsic) & (table["extrinsic"] == extrinsic)]


def find_row(table: pd.DataFrame, intrinsic: str, extrinsic: str) -> pd.Series:
    return select_rows(table, intrinsic, extrinsic).iloc[0]


def get_analysis(result: ExperimentResult) -> Analysis:
    assert result.analysis, "too few variants can be compared"
    return result.analysis


def describe_ceiling(result: ExperimentResult, parts: str) -> str:
    """`parts` is what the intrinsic metrics score, such as "classifiers"."""
    analysis, metric = get_analysis(result), result.primary[1]
    reliability, name = analysis.estimate_reliability(metric), result.get_label(metric)
    if reliability is None:
        return (
            f"With one run of each system, the noise in {name} is unknown, so this experiment "
            f"cannot show that it ranks the {parts}. That takes at least two runs."
        )
    within = f" within a {result.terms.group}" if analysis.has_groups else ""
    ceiling = (
        f"even a perfect predictor would correlate with it{within} at about "
        f"{reliability.ceiling:.2f} (the noise ceiling; ranking needs {USABLE_CEILING})"
    )
    if reliability.can_rank:
        ceiling = ceiling.removeprefix("even ")
        return f"{name} is measured well enough to rank the {parts}: {ceiling}."
    opening = f"This experiment cannot rank the {parts} by {name}"
    if not reliability.compute_noise():
        return f"{opening}: they all score the same."
    run_factor, sentence_factor = reliability.compute_size_factors()
    run_count = run_factor * int(np.median(analysis.select_sample(metric).scores[0].run_counts))
    needs = [f"{run_count} {result.terms.runs} of each system"] if run_factor > 1 else []
    if sentence_factor > 1:
        needs.append(f"{sentence_factor} times as many test sentences")
    remedy = "It would take about"
    if reliability.is_undetectable:
        remedy = "They may not differ at all; if they do, it would take at least"
    return f"{opening}: {ceiling}. {remedy} {' and '.join(needs)}."


def format_rho(row: pd.Series) -> str:
    """Format the measured rho with its own p. The row's interval is about another quantity."""
    return f"{row['rho']:z.2f} ({format_p_value(row['p'])})" if row["p"] >= 0 else "undefined"


def describe_correlation(result: ExperimentResult, x: str) -> str:
    """With groups, the conclusion rests on the correlation within them."""
    has_groups, y, group = get_analysis(result).has_groups, result.primary[1], result.terms.group
    table = result.rank_tables["partial_correlations" if has_groups else "correlations"]
    row, overall = find_row(table, x, y), find_row(result.rank_tables["correlations"], x, y)
    x_name, y_name = result.get_label(x), result.get_label(y)
    within = f" within each {group}" if has_groups else ""
    if np.isnan(row["rho"]):
        return (
            f"There is no rank correlation of {x_name} and {y_name}{within}: too few scores differ."
        )
    text = f"No significant relation of the ranks by {x_name} and by {y_name} was found{within}"
    if row["p"] < ALPHA:
        direction = "higher" if row["rho"] > 0 else "lower"
        text = f"In the measured scores, higher {x_name} went with {direction} {y_name}{within}"
    text += f": Spearman's ρ is {format_rho(row)}."
    p_values = table[table["extrinsic"] == y].set_index("intrinsic")["p"]
    if row["p"] < ALPHA <= adjust_holm(p_values.to_numpy())[p_values.index.get_loc(x)]:
        text += f" That does not pass Holm's correction for {len(p_values)} intrinsic metrics."
    if (
        row["p"] < ALPHA
        and not np.isnan(row["true_rho"])
        and row["rho_low"] <= 0 <= row["rho_high"]
    ):
        text += (
            " This may be noise that the systems share: without noise, ρ could be anywhere from "
            f"{row['rho_low']:z.2f} to {row['rho_high']:z.2f}."
        )
    if has_groups:
        text += (
            f" Over all {overall['systems']} systems together, which mixes in the differences "
            f"between {group}s, ρ is {format_rho(overall)}."
        )
    return text


def format_threshold(row: pd.Series) -> str:
    value = row["threshold"]
    return f"{value:.2f} % (relative)" if row["unit"] == "percent" else f"{value:.4g}"


def _describe_threshold(result: ExperimentResult, row: pd.Series) -> str:
    """Call a value a threshold only if its permutation test supports that."""
    x, y = result.get_label(row["intrinsic"]), result.get_label(row["extrinsic"])
    value = row["threshold"]
    if np.isnan(value):
        return (
            f"There is no threshold for {x}: no gain in it was large enough always to improve {y}."
        )
    observation = f"every gain in {x} improved {y}"
    if value:
        observation = (
            f"{y} improved wherever the gain in {x} was above {format_threshold(row)}, as it was "
            f"in {row['pairs_above']:,} of the {row['pairs']:,} pairs of systems"
        )
    test = f"(permutation test, {format_p_value(row['p'])})"
    if row["p"] >= ALPHA:
        return (
            f"No reliable threshold for {x} was found: {observation}, but chance alone could well "
            f"give that {test}."
        )
    size = format_threshold(row) if value else "below the smallest gain observed"
    return f"The threshold for {x} is {size}: {observation}. Chance alone seldom gives that {test}."


def describe_thresholds(result: ExperimentResult) -> list[str]:
    """Return a sentence for each intrinsic metric, where the directions are known."""
    if (table := result.rank_tables.get("thresholds")) is None:
        return []
    rows = table[table["extrinsic"] == result.primary[1]]
    return [_describe_threshold(result, row) for _, row in rows.iterrows()]


def describe_ranks(result: ExperimentResult) -> list[str]:
    correlations = [describe_correlation(result, x) for x in result.intrinsic]
    return [describe_ceiling(result, "systems"), *correlations, *describe_thresholds(result)]
