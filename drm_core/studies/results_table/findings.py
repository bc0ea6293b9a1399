"""The findings of a results table that only this study has."""

import numpy as np
import pandas as pd

from drm_core.reporting.effect_findings import describe_effects
from drm_core.reporting.labels import get_label
from drm_core.reporting.verdicts import (
    describe_ceiling,
    describe_correlation,
    describe_threshold,
    find_row,
    select_rows,
)
from drm_core.reporting.wording import format_number
from drm_core.studies.results_table.study import MIN_SAMPLED_SYSTEMS, ResultsTable


def describe_win_rates(results: ResultsTable, x: str, y: str) -> list[str]:
    """Return nothing unless a better component was found to give a better system."""
    benefit, rows = results.effects.estimate_benefit(x, y), select_rows(results.win_rates, x, y)
    if not (benefit.is_significant and benefit.value > 0) or rows["gain"].isna().any():
        return []
    opening = (
        f"Of two {results.wording.points}{results.wording.scope}, the one with the better "
        f"{get_label(x)} has the better {get_label(y)}"
    )
    if not rows["gain"].any():
        return [f"{opening} in every pair that was compared."]
    percents = [f"{percent} %" for percent in rows["win_percent"]]
    gains = list(map(format_number, rows["gain"]))
    text = (
        f"{opening} in about {percents[0]} of cases when their {get_label(x)} differs by "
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
    return [
        f"The correlation (Pearson's r) of {get_label(x)} and {get_label(y)} is {means:z.2f} over "
        f"the {len(intrinsic.runs):,} systems' means, and {rows['x'].corr(rows['y']):z.2f} over "
        f"their {len(rows):,} single {results.wording.runs}."
    ]


def describe_findings(results: ResultsTable) -> list[str]:
    (x, y), analysis, wording = results.headline, results.analysis, results.wording
    findings = describe_effects(results.effects, results.power, x, y, wording)
    if not np.isnan(results.effects.fit_line(x, y).r_squared):
        findings += describe_row_correlation(results, x, y)
    findings += describe_win_rates(results, x, y) + describe_checkpoints(results)
    if analysis:
        findings.append(describe_ceiling(analysis, y, "systems", "group", wording.runs))
        pairs = [(name, y) for name in analysis.intrinsic]
        findings += [describe_correlation(analysis, *pair, "group") for pair in pairs]
        findings += [describe_threshold(find_row(analysis.thresholds, *pair)) for pair in pairs]
    remarks = results.notes[1 + len(results.direction_notes) :]
    return [*findings, f"How the table was read: {' '.join(remarks)}"]
