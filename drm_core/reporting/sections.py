"""What each section of the notebooks displays: its figures and tables, or why there are none."""

import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting import rank_figures, result_tables
from drm_core.reporting.baseline_comparison import BaselineComparison
from drm_core.reporting.planning import create_plan
from drm_core.reporting.power_figures import plot_power
from drm_core.reporting.text import show_note, show_text
from drm_core.statistics.analysis import describe_missing_directions

_TOO_FEW_RUNS = "There are too few runs to compare the systems' ranks or their gains."


def _explain_omission(reason: str) -> list[object]:
    return [show_note(f"This part is left out. {reason}")]


def list_power_outputs(result: ExperimentResult) -> list[object]:
    if obstacle := result.find_gain_obstacle(*result.primary):
        return _explain_omission(obstacle)
    return [plot_power(result), result_tables.show_power(result)]


def list_win_rate_outputs(result: ExperimentResult) -> list[object]:
    if obstacle := result.find_gain_obstacle(*result.primary):
        return _explain_omission(obstacle)
    return [result_tables.show_win_rates(result)]


def list_plan_outputs(result: ExperimentResult) -> list[object]:
    if not (plan := create_plan(result)):
        return _explain_omission("It needs several runs of a system, or scores for each segment.")
    is_finding = result.design.gain or not result.intrinsic
    text = show_text(*plan.list_sentences(), in_report=not is_finding)
    return [text, result_tables.show_plan(plan)]


def list_system_outputs(
    result: ExperimentResult, significance: pd.DataFrame | None
) -> list[object]:
    """Plot the comparisons that the headline figure does not show."""
    charts = [
        BaselineComparison(result, metric).plot_differences(f"differences-{number}")
        for number, metric in enumerate([*result.extrinsic][1:], 2)
        if not result.intrinsic
    ]
    tables = result_tables.list_comparison_tables(result, significance)
    return [result_tables.show_system_means(result), *tables, *charts]


def list_correlation_outputs(result: ExperimentResult) -> list[object]:
    if not result.analysis:
        return _explain_omission(_TOO_FEW_RUNS)
    charts = rank_figures.plot_rank_correlation(result)
    return [charts, *result_tables.list_correlation_tables(result)]


def list_threshold_outputs(result: ExperimentResult) -> list[object]:
    if not result.analysis:
        return _explain_omission(_TOO_FEW_RUNS)
    if not result.analysis.directed:
        return _explain_omission(describe_missing_directions(sorted(result.unknown_direction)))
    return [
        rank_figures.plot_improvement_threshold(result),
        rank_figures.plot_improvement_probability(result),
        result_tables.show_thresholds(result),
    ]
