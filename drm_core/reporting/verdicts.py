"""The findings of a rank correlation and threshold analysis, in plain sentences."""

from itertools import product

import numpy as np
import pandas as pd

from drm_core.reporting.labels import format_p_value
from drm_core.reporting.wording import DEFAULT_WORDING, Wording
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.reliability import USABLE_CEILING
from drm_core.statistics.significance import ALPHA, adjust_holm


def select_rows(table: pd.DataFrame, intrinsic: str, extrinsic: str) -> pd.DataFrame:
    return table[(table["intrinsic"] == intrinsic) & (table["extrinsic"] == extrinsic)]


def find_row(table: pd.DataFrame, intrinsic: str, extrinsic: str) -> pd.Series:
    return select_rows(table, intrinsic, extrinsic).iloc[0]


def describe_analysis(
    analysis: Analysis, extrinsics: list[str], parts: str, group: str
) -> list[str]:
    """`parts` is what the intrinsic metrics score, such as "classifiers"; `group` names a group."""
    pairs = list(product(analysis.intrinsic, extrinsics))
    return [
        *(describe_ceiling(analysis, metric, parts, group) for metric in extrinsics),
        *(describe_correlation(analysis, *pair, group) for pair in pairs),
        *(describe_threshold(find_row(analysis.thresholds, *pair)) for pair in pairs),
    ]


def describe_ceiling(
    analysis: Analysis,
    metric: str,
    parts: str,
    group: str,
    runs: str = "runs",
    wording: Wording = DEFAULT_WORDING,
) -> str:
    reliability, name = analysis.estimate_reliability(metric), wording.get_label(metric)
    if reliability is None:
        return (
            f"With one run of each system, the noise in {name} is unknown, so this experiment "
            f"cannot show that it ranks the {parts}. That takes at least two runs."
        )
    within = f" within a {group}" if analysis.has_groups else ""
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
    needs = [f"{run_count} {runs} of each system"] * (run_factor > 1)
    needs += [f"{sentence_factor} times as many test sentences"] * (sentence_factor > 1)
    remedy = "It would take about"
    if reliability.is_undetectable:
        remedy = "They may not differ at all; if they do, it would take at least"
    return f"{opening}: {ceiling}. {remedy} {' and '.join(needs)}."


def format_rho(row: pd.Series) -> str:
    """Format the measured rho with its own p. The row's interval is about another quantity."""
    return f"{row['rho']:z.2f} ({format_p_value(row['p'])})" if row["p"] >= 0 else "undefined"


def describe_correlation(
    analysis: Analysis, x: str, y: str, group: str, wording: Wording = DEFAULT_WORDING
) -> str:
    """With groups, the conclusion rests on the correlation within them."""
    overall = find_row(analysis.correlations, x, y)
    x_name, y_name = wording.get_label(x), wording.get_label(y)
    row = find_row(analysis.partial_correlations, x, y) if analysis.has_groups else overall
    within = f" within each {group}" * analysis.has_groups
    if np.isnan(row["rho"]):
        return (
            f"There is no rank correlation of {x_name} and {y_name}{within}: too few scores differ."
        )
    text = f"No significant relation of the ranks by {x_name} and by {y_name} was found{within}"
    if row["p"] < ALPHA:
        direction = "higher" if row["rho"] > 0 else "lower"
        text = f"In the measured scores, higher {x_name} went with {direction} {y_name}{within}"
    text += f": Spearman's ρ is {format_rho(row)}."
    table = analysis.partial_correlations if analysis.has_groups else analysis.correlations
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
    if analysis.has_groups:
        text += (
            f" Over all {overall['systems']} systems together, which mixes in the differences "
            f"between {group}s, ρ is {format_rho(overall)}."
        )
    return text


def format_threshold(row: pd.Series) -> str:
    value = row["threshold"]
    return f"{value:.2f} % (relative)" if row["unit"] == "percent" else f"{value:.4g}"


def describe_threshold(row: pd.Series, wording: Wording = DEFAULT_WORDING) -> str:
    """Call a value a threshold only if its permutation test supports that."""
    x, y = wording.get_label(row["intrinsic"]), wording.get_label(row["extrinsic"])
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
