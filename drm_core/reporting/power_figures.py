"""The figure of detectable gains."""

import textwrap

import numpy as np

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    Chart,
    create_chart,
)
from drm_core.reporting.formats import (
    format_number,
)
from drm_core.reporting.power_findings import OUT_OF_REACH
from drm_core.reporting.rank_findings import select_rows


def plot_power(result: ExperimentResult) -> Chart:
    """Plot the smallest detectable gain for each test size or number of runs."""
    x, y = result.primary
    rows = select_rows(result.power, x, y)
    has_sizes = rows["test_size"].notna().all()
    gains, low, high = rows[["min_gain", "min_gain_low", "min_gain_high"]].to_numpy(float).T
    max_gain, positions = rows["room"].iloc[0], np.arange(len(rows))
    label, is_beyond = result.get_label(x), rows["exceeds_room"].fillna(False).to_numpy(bool)
    caption = (
        f"Each point is the smallest gain in {label} over the best {result.terms.component} that "
        f"gives a significant gain in {result.get_label(y)} in 80 % of experiments of that size. "
        "A bar is its 95 % interval."
    )
    if (is_open := np.isinf(high)).any():
        caption += " An arrow means that no gain may be enough."
    if not (is_beyond.any() or max_gain <= 2 * np.nanmax([*gains, *high[~is_open], 0])):
        max_gain = np.nan  # so distant a line would squeeze the points together
    if np.isfinite(max_gain):
        caption += f" The dashed line is what the best {result.terms.component} could still gain."
    with create_chart("power", caption, COLUMN_WIDTH, 2.4) as chart:
        axes = chart.figure.add_subplot()
        extent = np.array([*low, *gains, *high, max_gain])
        limit = 1.15 * extent.max(where=np.isfinite(extent), initial=0) or 1.0
        end = np.fmin(0.97 * limit, max_gain)
        axes.hlines(positions, low, np.minimum(high, end), color=BLUE, linewidth=1.4)
        axes.scatter(np.full(is_open.sum(), end), positions[is_open], marker=">", color=BLUE)
        axes.scatter(gains, positions, color=BLUE, zorder=3)
        for position in positions[is_beyond]:
            axes.text(0.02 * limit, position - 0.12, OUT_OF_REACH, color=GREY)
        if np.isfinite(max_gain):
            axes.axvline(max_gain, color=GREY, linestyle="--", linewidth=1.1)
        if np.isnan(low).all() and not is_beyond.any():
            axes.set_title("No positive effect was measured")
        sizes = rows["test_size" if has_sizes else "run_count"]
        axes.set_yticks(positions, [f"{size:,}" for size in sizes])
        axes.locator_params(axis="x", nbins=5)
        axes.set(xlim=(0, limit), ylim=(len(rows) - 0.4, -0.7))
        axes.set_ylabel(
            (
                result.terms.segments if has_sizes else f"{result.terms.runs} of each system"
            ).capitalize()
        )
        unit = "points" if result.metrics[x].in_points else result.metrics[x].unit
        unit = "doublings" if rows["scale"].iloc[0] == "log" else unit
        title = f"Smallest detectable gain in {label}" + (f" ({unit})" if unit else "")
        axes.set_xlabel(textwrap.fill(title, 40))
        has_gain = np.isfinite(gains)
        texts = map(format_number, gains[has_gain])
        chart.add_labels(axes, gains[has_gain], positions[has_gain], texts)
    return chart
