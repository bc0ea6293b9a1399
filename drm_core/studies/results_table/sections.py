"""What each section of the notebooks displays: its figures and tables, or why there are none."""

from drm_core.reporting import analysis_figures
from drm_core.reporting.power_figures import plot_power
from drm_core.reporting.text import show_note, show_text
from drm_core.reporting.wording import describe_missing_directions
from drm_core.studies.results_table import tables
from drm_core.studies.results_table.study import ResultsTable

_TOO_FEW_RUNS = "There are too few runs to compare the systems' ranks or their gains."


def _explain_omission(reason: str) -> list[object]:
    return [show_note(f"This part is left out. {reason}")]


def list_power_outputs(results: ResultsTable) -> list[object]:
    if obstacle := results.find_gain_obstacle(*results.headline):
        return _explain_omission(obstacle)
    chart = plot_power(results.power, *results.headline, results.wording)
    return [chart, tables.show_power(results)]


def list_win_rate_outputs(results: ResultsTable) -> list[object]:
    if obstacle := results.find_gain_obstacle(*results.headline):
        return _explain_omission(obstacle)
    return [tables.show_win_rates(results)]


def list_plan_outputs(results: ResultsTable) -> list[object]:
    if not (plan := results.plan):
        return _explain_omission("It needs several runs of a system, or scores for each segment.")
    is_finding = results.options.gain or not results.options.intrinsic
    return [show_text(*plan.list_sentences(), in_report=not is_finding), tables.show_plan(plan)]


def list_system_outputs(results: ResultsTable) -> list[object]:
    """Plot the comparisons that the headline figure does not show."""
    charts = []
    if not results.options.intrinsic:
        charts = [
            results.compare_with_baseline(metric).plot_differences(f"differences-{number}")
            for number, metric in enumerate(results.options.extrinsic_metrics[1:], 2)
        ]
    return [tables.show_system_means(results), *tables.list_comparison_tables(results), *charts]


def list_correlation_outputs(results: ResultsTable) -> list[object]:
    if not (analysis := results.analysis):
        return _explain_omission(_TOO_FEW_RUNS)
    charts = analysis_figures.plot_rank_correlation(
        analysis, [results.headline[1]], wording=results.wording
    )
    return [charts, *tables.list_correlation_tables(analysis, results.wording)]


def list_threshold_outputs(results: ResultsTable) -> list[object]:
    if not results.analysis:
        return _explain_omission(_TOO_FEW_RUNS)
    if not (analysis := results.analysis.directed):
        return _explain_omission(describe_missing_directions(sorted(results.directions.unknown)))
    extrinsics = list(analysis.extrinsic)[:1]
    return [
        analysis_figures.plot_improvement_threshold(analysis, extrinsics, wording=results.wording),
        analysis_figures.plot_improvement_probability(
            analysis, extrinsics, wording=results.wording
        ),
        tables.show_thresholds(analysis, results.wording),
    ]
