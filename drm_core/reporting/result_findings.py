"""The findings of a result whose study adds none of its own."""

import numpy as np
import pandas as pd

from drm_core.experiment.result import MIN_SAMPLED_SYSTEMS, ExperimentResult
from drm_core.reporting.baseline_comparison import BaselineComparison
from drm_core.reporting.effect_findings import describe_effects
from drm_core.reporting.formats import (
    format_factor,
    format_number,
)
from drm_core.reporting.planning import create_plan
from drm_core.reporting.rank_findings import (
    describe_ranks,
    select_rows,
)
from drm_core.reporting.relation import Relation, select_relation


def describe_win_rates(relation: Relation) -> list[str]:
    """Return nothing unless a better component was found to give a better system."""
    result, x, y = relation
    rows, line = select_rows(result.win_rates, x, y), relation.overall_line
    slope = result.effects.estimate_signed_slope(x, y)
    if rows.empty or rows["gain"].isna().any() or not (line.is_established and slope.value > 0):
        return []
    if relation.shape.kind != "straight":  # the rate depends on the start
        return []
    scope = relation.format_scope()
    opening = (
        f"Of two {f'{result.terms.points} {scope}'.strip()}, the one with the better "
        f"{result.get_label(x)} has the better {result.get_label(y)}"
    )
    if not rows["gain"].any():
        return [f"{opening} in every pair that was compared."]
    percents = [f"{percent} %" for percent in rows["win_percent"]]
    gains = [
        format_factor(gain)
        if result.effects.is_logarithmic(x)
        else result.format_amount(x, format_number(gain))
        for gain in rows["gain"]
    ]
    text = (
        f"{opening} in about {percents[0]} of cases when their {result.get_label(x)} differs by "
        f"{gains[0]}, in {percents[1]} at {gains[1]}, and in {percents[2]} at {gains[2]}."
    )
    if (rows["pairs_above"] == 0).any():
        text += " No pair here differs as much as the last figure, which is an extrapolation."
    return [text]


def describe_checkpoints(result: ExperimentResult) -> list[str]:
    if not result.checkpoints:
        return []
    text = "Checkpoints of one run are not independent, so the interval comes from whole runs."
    system_count = result.checkpoints.variants["system"].nunique()
    if 1 < system_count < MIN_SAMPLED_SYSTEMS:
        text += f" It is about these {system_count} systems, which are too few to stand for others."
    if result.analysis:
        text += " Rank correlations and thresholds use only the last checkpoint of each run."
    return [text]


def describe_row_correlation(relation: Relation) -> list[str]:
    """If each row scores both metrics, a single row is predicted worse than a system's mean."""
    result, x, y = relation
    intrinsic, extrinsic = result.effects.select_sample(x, y).scores
    if result.effects.groups is not None or extrinsic.run_counts.max() < 2:
        return []
    rows = pd.DataFrame({"x": intrinsic.runs.ravel(), "y": extrinsic.runs.ravel()}).dropna()
    if len(rows) <= len(intrinsic.runs) or (rows.nunique() < 2).any():
        return []
    means = np.corrcoef(intrinsic.means, extrinsic.means)[0, 1]
    x_name, y_name = relation.regressor_name, relation.y_name
    return [
        f"The correlation (Pearson's r) of {x_name} and {y_name} is {means:z.2f} over "
        f"the {len(intrinsic.runs):,} systems' means, and {rows['x'].corr(rows['y']):z.2f} over "
        f"their {len(rows):,} single {result.terms.runs}."
    ]


def _describe_relation(result: ExperimentResult) -> list[str]:
    relation, findings = select_relation(result), []
    if result.design.gain and (plan := create_plan(result)):
        findings.append(" ".join(plan.list_sentences()))
    findings += describe_effects(result)
    if not np.isnan(relation.overall_line.r_squared):
        findings += describe_row_correlation(relation)
    findings += describe_win_rates(relation) + describe_checkpoints(result)
    return findings + (describe_ranks(result) if result.analysis else [])


def _describe_comparisons(result: ExperimentResult) -> list[str]:
    findings = plan.list_sentences() if (plan := create_plan(result)) else []
    findings += [
        f"The answer does not rest on {result.get_label(metric)}. "
        + BaselineComparison(result, metric).describe_differences()
        for metric in [*result.extrinsic][1:]
    ]
    if result.checkpoints:
        findings.append("Each run is scored at its last checkpoint.")
    return findings


def describe_findings(result: ExperimentResult) -> list[str]:
    return _describe_relation(result) if result.intrinsic else _describe_comparisons(result)
