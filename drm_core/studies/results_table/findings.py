"""The findings of a results table that only this study has."""

import numpy as np
import pandas as pd

from drm_core.reporting.effect_findings import describe_effects
from drm_core.reporting.slope_sentences import SlopeWriter
from drm_core.reporting.verdicts import (
    describe_ceiling,
    describe_correlation,
    describe_threshold,
    find_row,
    select_rows,
)
from drm_core.reporting.wording import format_factor, format_number
from drm_core.studies.results_table.study import MIN_SAMPLED_SYSTEMS, ResultsTable


def describe_win_rates(results: ResultsTable, x: str, y: str) -> list[str]:
    """Return nothing unless a better component was found to give a better system."""
    rows, wording = select_rows(results.win_rates, x, y), results.wording
    line, benefit = results.effects.fit_line(x, y), results.effects.estimate_signed_slope(x, y)
    if rows.empty or rows["gain"].isna().any() or not (line.is_established and benefit.value > 0):
        return []
    if results.effects.fit_shape(x, y).kind != "straight":  # the rate depends on the start
        return []
    scope = SlopeWriter(results.effects, x, y, wording).format_scope()
    opening = (
        f"Of two {f'{wording.points} {scope}'.strip()}, the one with the better "
        f"{wording.get_label(x)} has the better {wording.get_label(y)}"
    )
    if not rows["gain"].any():
        return [f"{opening} in every pair that was compared."]
    percents = [f"{percent} %" for percent in rows["win_percent"]]
    gains = [
        format_factor(gain)
        if results.effects.is_logarithmic(x)
        else wording.format_amount(x, format_number(gain))
        for gain in rows["gain"]
    ]
    text = (
        f"{opening} in about {percents[0]} of cases when their {wording.get_label(x)} differs by "
        f"{gains[0]}, in {percents[1]} at {gains[1]}, and in {percents[2]} at {gains[2]}."
    )
    if (rows["pairs_above"] == 0).any():
        text += " No pair here differs as much as the last figure, which is an extrapolation."
    return [text]


def describe_checkpoints(results: ResultsTable) -> list[str]:
    if not results.has_steps:
        return []
    text = "Checkpoints of one run are not independent, so the interval comes from whole runs."
    system_count = results.outputs.keys["system"].nunique()
    if 1 < system_count < MIN_SAMPLED_SYSTEMS:
        text += f" It is about these {system_count} systems, which are too few to stand for others."
    if results.analysis:
        text += " Rank correlations and thresholds use only the last checkpoint of each run."
    return [text]


def describe_row_correlation(results: ResultsTable, x: str, y: str) -> list[str]:
    """If each row scores both metrics, a single row is predicted worse than a system's mean."""
    intrinsic, extrinsic = results.effects.select_sample(x, y).scores
    if results.effects.groups is not None or extrinsic.run_counts.max() < 2:
        return []
    rows = pd.DataFrame({"x": intrinsic.runs.ravel(), "y": extrinsic.runs.ravel()}).dropna()
    if len(rows) <= len(intrinsic.runs) or (rows.nunique() < 2).any():
        return []
    means = np.corrcoef(intrinsic.means, extrinsic.means)[0, 1]
    x_name, y_name = map(results.wording.get_label, (x, y))
    if results.effects.is_logarithmic(x):
        x_name = f"the logarithm of {x_name}"
    return [
        f"The correlation (Pearson's r) of {x_name} and {y_name} is {means:z.2f} over "
        f"the {len(intrinsic.runs):,} systems' means, and {rows['x'].corr(rows['y']):z.2f} over "
        f"their {len(rows):,} single {results.wording.runs}."
    ]


def _describe_relation(results: ResultsTable) -> list[str]:
    (x, y), analysis, wording = results.headline, results.analysis, results.wording
    findings = []
    if results.options.gain and results.plan:
        findings.append(" ".join(results.plan.list_sentences()))
    findings += describe_effects(results.effects, results.power, x, y, wording)
    if not np.isnan(results.effects.fit_line(x, y).r_squared):
        findings += describe_row_correlation(results, x, y)
    findings += describe_win_rates(results, x, y) + describe_checkpoints(results)
    if not analysis:
        return findings
    findings.append(describe_ceiling(analysis, y, "systems", "group", wording.runs, wording))
    findings += [describe_correlation(analysis, x, y, "group", wording) for x in analysis.intrinsic]
    if (directed := analysis.directed) and y in directed.extrinsic:
        rows = (find_row(directed.thresholds, x, y) for x in directed.intrinsic)
        findings += [describe_threshold(row, wording) for row in rows]
    return findings


def _describe_comparisons(results: ResultsTable) -> list[str]:
    findings = results.plan.list_sentences() if results.plan else []
    findings += [
        f"The answer does not rest on {results.wording.get_label(metric)}. "
        + results.compare_with_baseline(metric).describe_differences()
        for metric in results.options.extrinsic_metrics[1:]
    ]
    if results.has_steps:
        findings.append("Each run is scored at its last checkpoint.")
    return findings


def describe_findings(results: ResultsTable) -> list[str]:
    describe = _describe_relation if results.options.intrinsic else _describe_comparisons
    return [*describe(results), f"How the table was read: {' '.join(results.remarks)}"]
