"""The tables of a results table's notebook, with decimals that suit the user's units."""

import math

import numpy as np
import pandas as pd

from drm_core.reporting.effect_tables import ANALYSIS_COLUMNS, EFFECT_COLUMNS
from drm_core.reporting.labels import get_label
from drm_core.reporting.tables import Column, Table, show_table
from drm_core.statistics.analysis import Analysis
from drm_core.studies.results_table.study import ResultsTable

_METRICS = ["intrinsic", "extrinsic"]
COLUMNS: dict[str, Column | str] = EFFECT_COLUMNS | ANALYSIS_COLUMNS
COLUMNS |= {
    "test_size": "Test segments",
    "win_percent": "Wins (%)",
    "gain": Column("Gain needed (95 % interval)", interval=("gain_low", "gain_high")),
    "won_above_percent": Column("Won above it (%)", decimals=0),
    "system": "System",
    "baseline": "Baseline",
    "metric": "Metric",
    "difference": Column("Difference (95 % interval)", signed=True, interval=("low", "high")),
    "mean": "Mean",
}


def choose_decimals(values: pd.Series, digits: int = 2) -> int:
    """Enough decimals for `digits` significant digits of the smaller values."""
    sizes = values.abs()[np.isfinite(values) & (values.abs() > 1e-9)]
    return max(digits - 1 - math.floor(math.log10(sizes.quantile(0.1))), 0) if len(sizes) else 2


def _show_columns(
    table: pd.DataFrame, name: str, caption: str, scale: str, columns: list[str], digits: int = 2
) -> Table:
    """Display those of `columns` that `table` has, with the decimals that `scale` needs."""
    decimals = choose_decimals(table[scale].astype(float), digits)
    shown = table[[column for column in columns if column in table]]
    return show_table(shown, name, caption, columns=COLUMNS, decimals=decimals)


def list_effect_tables(results: ResultsTable) -> list[Table]:
    caption = (
        "The change in the system metric for each unit of the component metric. p tests the slope "
        "against zero. R² is the fraction of the variance that the line explains."
    )
    columns = [*_METRICS, "slope", "slope_low", "slope_high", "p", "r_squared", "rho"]
    tables = [_show_columns(results.effects.table, "effects", caption, "slope", columns, 3)]
    if len(results.effects.intrinsic) > 1:
        caption = (
            "The component metrics, best predictor first. p tests whether the size of each "
            "correlation differs from the best one's, and Holm's p corrects for choosing the best."
        )
        tables.append(
            show_table(results.effects.predictors, "predictors", caption, columns=COLUMNS)
        )
    return tables


def show_power(results: ResultsTable) -> Table:
    power = results.power
    caption = (
        "The smallest gain in the component metric, in its own units, that gives a significant "
        "gain in the system metric in 80 % of experiments. ∞ means that the effect may be zero."
    )
    sizes = ["test_size"] * int(power["test_size"].notna().any()) + ["run_count"]
    columns = [*_METRICS, *sizes, "min_gain", "min_gain_low", "min_gain_high", "exceeds_span"]
    table = _show_columns(power, "power", caption, "min_gain", columns)
    table.columns = COLUMNS | {"run_count": f"{results.wording.runs.capitalize()} of each system"}
    return table


def show_win_rates(results: ResultsTable) -> Table:
    caption = (
        "The gain in the component metric at which the better component gives the better system "
        "that often. 0 means that it always did, and a dash that it did not do so more often than "
        "not. The last column is the observed rate among the pairs with a larger gain."
    )
    columns = [*_METRICS, "win_percent", "gain", "gain_low", "gain_high", "pairs_above"]
    return _show_columns(
        results.win_rates, "win_rates", caption, "gain", [*columns, "won_above_percent"]
    )


def list_system_tables(results: ResultsTable) -> list[Table]:
    if not results.analysis:
        return []
    points = results.analysis.points
    columns: dict[str, Column | str] = {"system": "System", "#": "No."}
    for name in points:
        columns[name] = Column(get_label(name), choose_decimals(points[name], 4))
    means = points.reset_index()
    means.insert(0, "#", means.index + 1, allow_duplicates=True)
    caption = f"Each system's mean over its {results.wording.runs}"
    caption += ", at their last checkpoints." if results.has_steps else "."
    tables = [show_table(means, "system_means", caption, columns=columns)]
    if (differences := results.differences) is not None:
        caption = (
            "Each system's score minus its baseline's. The interval and p allow for all the noise "
            "that the table shows, and Holm's p also for the number of systems."
        )
        tables.append(
            _show_columns(differences, "differences", caption, "difference", [*differences])
        )
    if (significance := results.significance) is not None:
        caption = (
            "MultEval's table: the standard deviation over resampled test sets (s_sel) and over "
            "runs (s_opt). This p is from approximate randomisation against the baseline; it "
            "allows for the choice of test segments, but not for that of runs."
        )
        tables.append(show_table(significance, "significance", caption, columns=COLUMNS))
    return tables


def list_correlation_tables(analysis: Analysis) -> list[Table]:
    captions = {"correlations": "Rank correlations over all systems."}
    if analysis.has_groups:
        captions = {
            "partial_correlations": "Rank correlations within groups.",
            "group_correlations": "Rank correlations in each group.",
            "correlations": "Rank correlations over all systems, whatever their group.",
        }
    tables = []
    for name, caption in captions.items():
        table = getattr(analysis, name)
        columns = [*_METRICS, "group", "rho", "p"]
        if table["true_rho"].notna().any():
            columns += ["true_rho", "rho_low", "rho_high"]
            caption += (
                " p tests the measured ρ. The last column estimates the ρ that these systems would "
                "show if their scores had no noise."
            )
        tables.append(_show_columns(table, name, caption, "rho", columns))
    return tables


def show_thresholds(analysis: Analysis) -> Table:
    unit = "relative gains in percent" if analysis.is_relative else "the component metric's units"
    caption = (
        f"Thresholds, in {unit}. A dash means that there is none, and 0 that it is below the "
        "smallest gain observed. p is how often one as low arises when the systems' scores are "
        "shuffled. A resample without a threshold counts as infinite."
    )
    columns = [*_METRICS, "threshold", "p", "pairs_above", "median", "low", "high"]
    return _show_columns(analysis.thresholds, "thresholds", caption, "threshold", columns, 3)
