"""The tables of any result, with decimals that suit the user's units."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting import columns as shared
from drm_core.reporting.planning import Plan
from drm_core.reporting.rank_findings import get_analysis
from drm_core.reporting.tables import Column, Table, show_table

_METRICS = ["intrinsic", "extrinsic"]
COLUMNS: dict[str, Column | str] = shared.COLUMNS | {
    "win_percent": "Wins (%)",
    "gain": Column("Gain needed (95 % interval)", interval=("gain_low", "gain_high")),
    "won_above_percent": Column("Won above it (%)", decimals=0),
    "difference": Column("Difference (95 % interval)", signed=True, interval=("low", "high")),
    "top_slope": Column(
        "Slope in the top half (95 % interval)", interval=("top_slope_low", "top_slope_high")
    ),
    "p_bonferroni": "p (corrected)",
}


def choose_decimals(values: pd.Series, digits: int = 2) -> int:
    """Enough decimals for `digits` significant digits of the smaller values."""
    sizes = values.abs()[np.isfinite(values) & (values.abs() > 1e-9)]
    return max(digits - 1 - math.floor(math.log10(sizes.quantile(0.1))), 0) if len(sizes) else 2


def _format_metric(metric: str, result: ExperimentResult) -> str:
    unit = result.metrics[metric].unit
    return f"{result.get_label(metric)} ({unit})" if unit else result.get_label(metric)


def _show_columns(
    table: pd.DataFrame,
    name: str,
    caption: str,
    result: ExperimentResult,
    columns: list[str],
    scale: str,
    digits: int = 2,
    **formats: Column | str,
) -> Table:
    """Display those of `columns` that `table` has, with the decimals that `scale` needs."""
    shown = table[[column for column in columns if column in table]].copy()
    for column in shown.columns.intersection([*_METRICS, "metric"]):
        shown[column] = [_format_metric(metric, result) for metric in shown[column]]
    headings = {
        "test_size": result.terms.segments.capitalize(),
        "run_count": f"{result.terms.runs.capitalize()} of each system",
    }
    decimals = choose_decimals(table[scale].astype(float), digits)
    return show_table(shown, name, caption, columns=COLUMNS | headings | formats, decimals=decimals)


def list_effect_tables(result: ExperimentResult) -> list[Table]:
    table = result.effect_table
    caption = "The change in the system metric for each unit of the component metric"
    columns = [*_METRICS, "slope", "slope_low", "slope_high", "p"]
    if len(table) > 1:
        columns.append("p_holm")
    columns += ["r_squared", "rho"]
    if (table["scale"] == "log").any():
        caption += " or, on a log scale, for each doubling of it"
        columns.insert(2, "scale")
    caption += (
        ". p tests the slope against zero. R² is the fraction of the variance that the line "
        "explains."
    )
    if (table["shape"] != "straight").any():
        caption += (
            f" The top half are the {result.terms.points} with the better component scores, or "
            "with the higher ones if the direction is unknown."
        )
        columns += ["shape", "top_slope", "top_slope_low", "top_slope_high"]
    if "at_equal_step" in table and table["at_equal_step"].any():
        caption += (
            " The first slope compares checkpoints at equal step. The slope with the trend, and ρ, "
            "also follow each run through its training."
        )
        columns += ["trend_slope", "trend_slope_low", "trend_slope_high"]
    tables = [_show_columns(table, "effects", caption, result, columns, "slope", 3)]
    if len(result.effects.intrinsic) > 1:
        caption = (
            "The component metrics, best predictor first. p tests whether the size of each "
            "correlation differs from the best one's, and Holm's p corrects for choosing the best."
        )
        table = result.effects.predictors
        tables.append(_show_columns(table, "predictors", caption, result, [*table], "pearson_r"))
    return tables


def _describe_gain_units(result: ExperimentResult) -> str:
    if any(map(result.effects.is_logarithmic, result.intrinsic)):
        return "in its own units or, on a log scale, in doublings"
    return "in its own units"


def show_power(result: ExperimentResult) -> Table:
    power = result.power
    caption = (
        "The smallest difference in the system metric that is significant in 80 % of experiments, "
        f"and the gain in the component metric that gives it, {_describe_gain_units(result)}. "
        "∞ means that no gain may be enough."
    )
    sizes = ["test_size", "run_count"] if power["test_size"].notna().any() else ["run_count"]
    columns = [*_METRICS, *sizes, "min_difference", "min_gain", "min_gain_low", "min_gain_high"]
    columns.append("exceeds_span")
    if power["exceeds_room"].any():
        columns.append("exceeds_room")
    difference = Column("Detectable difference", choose_decimals(power["min_difference"]))
    return _show_columns(
        power, "power", caption, result, columns, "min_gain", min_difference=difference
    )


def show_win_rates(result: ExperimentResult) -> Table:
    caption = (
        f"The gain in the component metric, {_describe_gain_units(result)}, at which the better "
        "component has the better system that often. 0 means that it always did, and a dash that "
        "it did not do so more often than not. The last column is the observed rate among the "
        "pairs with a larger gain."
    )
    columns = [*_METRICS, "win_percent", "gain", "gain_low", "gain_high", "pairs_above"]
    columns.append("won_above_percent")
    return _show_columns(result.win_rates, "win_rates", caption, result, columns, "gain")


def compute_system_means(result: ExperimentResult) -> pd.DataFrame:
    """Return system_means.csv. `number` labels a system in the figures of ranks."""
    if result.analysis:
        points = result.analysis.points
    else:
        means = {name: scores.means for name, scores in result.scores.items()}
        points = pd.DataFrame(means, pd.Index(result.names, name="system"))
    table = points.reset_index()
    return table if "number" in table else table.assign(number=table.index + 1)


def show_system_means(result: ExperimentResult) -> Table:
    means = compute_system_means(result)
    columns: dict[str, Column | str] = {"number": "No.", "system": "System"}
    for name in result.metrics:
        columns[name] = Column(_format_metric(name, result), choose_decimals(means[name], 4))
    caption = f"Each system's mean over its {result.terms.runs}"
    caption += ", at their last checkpoints." if result.checkpoints else "."
    return show_table(means[[*columns]], "system_means", caption, columns=columns)


def list_comparison_tables(
    result: ExperimentResult, significance: pd.DataFrame | None
) -> list[Table]:
    tables = []
    if (differences := result.differences) is not None:
        caption = (
            "Each system's score minus its baseline's. The interval and both p values allow for "
            "all the noise that the table shows. The interval and the last p are corrected for the "
            "number of systems (Bonferroni)."
        )
        bounds = "corrected_low", "corrected_high"
        column = Column("Difference (95 % interval)", signed=True, interval=bounds)
        columns = ["system", "baseline", "metric", "difference", *bounds, "p", "p_bonferroni"]
        arguments = caption, result, columns, "difference"
        tables.append(_show_columns(differences, "differences", *arguments, difference=column))
    if significance is not None:
        caption = (
            "MultEval's table: the standard deviation over resampled test sets (s_sel) and over "
            "runs (s_opt). This p is from approximate randomisation against the baseline; it "
            "allows for the choice of test segments, but not for that of runs."
        )
        columns = [*significance]
        tables.append(
            _show_columns(significance, "significance", caption, result, columns, "mean", 4)
        )
    return tables


def show_plan(plan: Plan) -> Table:
    """Display planning.csv with a row for each run count and a column for each test size."""
    result, name = plan.result, _format_metric(plan.metric, plan.result)
    if plan.gain:
        value, heading = "power", "Power (%)"
        column = Column(decimals=0, scale=100)
        caption = f"The power (%) to detect a difference of {plan.gain:g} in {name}"
    else:
        value, heading = "min_difference", "Detectable difference"
        column = Column(decimals=choose_decimals(plan.table[value]))
        caption = f"The smallest difference in {name} that is detected with 80 % power"
    caption += " in a test of two systems, if they are as noisy as those here."
    sizes = [
        heading if pd.isna(size) else f"{size:,} {result.terms.segments}"
        for size in plan.table["test_size"].unique()
    ]
    grid = pd.DataFrame(plan.table[value].to_numpy().reshape(-1, len(sizes)), columns=sizes)
    grid.insert(0, "run_count", plan.table["run_count"].unique())
    columns: dict[str, Column | str] = {size: replace(column, heading=size) for size in sizes}
    columns["run_count"] = f"{result.terms.runs.capitalize()} of each system"
    return show_table(grid, "planning_grid", caption, columns=columns)


def list_correlation_tables(result: ExperimentResult) -> list[Table]:
    captions = {"correlations": "Rank correlations over all systems."}
    if get_analysis(result).has_groups:
        captions = {
            "partial_correlations": "Rank correlations within groups.",
            "group_correlations": "Rank correlations in each group.",
            "correlations": "Rank correlations over all systems, whatever their group.",
        }
    tables = []
    for name, caption in captions.items():
        table = result.rank_tables[name]
        columns = [*_METRICS, "group", "rho", "p"]
        if table["true_rho"].notna().any():
            columns += ["true_rho", "rho_low", "rho_high"]
            caption += (
                " p tests the measured ρ. The last column estimates the ρ that these systems would "
                "show if their scores had no noise."
            )
        tables.append(_show_columns(table, name, caption, result, columns, "rho"))
    return tables


def show_thresholds(result: ExperimentResult) -> Table:
    table = result.rank_tables["thresholds"]
    is_relative = (table["unit"] == "percent").all()
    unit = "relative gains in percent" if is_relative else "the component metric's units"
    caption = (
        f"Thresholds, in {unit}. A dash means that there is none, and 0 that it is below the "
        "smallest gain observed. p is how often one as low arises when the systems' scores are "
        "shuffled. A resample without a threshold counts as infinite."
    )
    columns = [*_METRICS, "threshold", "p", "pairs_above", "median", "low", "high"]
    return _show_columns(table, "thresholds", caption, result, columns, "threshold", 3)
