"""The figure of detectable gains."""

import textwrap

import numpy as np
import pandas as pd

from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    Chart,
    create_chart,
)
from drm_core.reporting.labels import get_label
from drm_core.reporting.verdicts import select_rows
from drm_core.reporting.wording import DEFAULT_WORDING, Wording, format_number


def plot_power(
    power: pd.DataFrame, x: str, y: str, wording: Wording = DEFAULT_WORDING, name: str = "power"
) -> Chart:
    """Plot the smallest detectable gain in `x` for each test size or number of runs."""
    rows = select_rows(power, x, y)
    has_sizes = rows["test_size"].notna().all()
    gains, low, high = rows[["min_gain", "min_gain_low", "min_gain_high"]].to_numpy(float).T
    room, positions = rows["room"].iloc[0], np.arange(len(rows))
    caption = (
        f"Each point is the smallest gain in {get_label(x)} that gives a significant gain in "
        f"{get_label(y)} in 80 % of experiments of that size. A bar is its 95 % interval."
    )
    if is_open := np.isinf(high).any():
        caption += " An arrow means that it has no upper end, because the effect may be zero."
        gains = np.full_like(gains, np.nan) if np.isnan(gains).any() else gains
    if np.isfinite(room):
        caption += f" The dashed line is what the best {wording.component} could still gain."
    with create_chart(name, caption, COLUMN_WIDTH, 2.4) as chart:
        axes = chart.figure.add_subplot()
        extent = np.array([*low, *gains, *high, room])
        limit = 1.15 * extent.max(where=np.isfinite(extent), initial=0) or 1.0
        axes.hlines(positions, low, np.minimum(high, 0.97 * limit), color=BLUE, linewidth=1.4)
        if is_open:
            axes.scatter(np.full(len(rows), 0.97 * limit), positions, marker=">", color=BLUE)
        axes.scatter(gains, positions, color=BLUE, zorder=3)
        if np.isfinite(room):
            axes.axvline(room, color=GREY, linestyle="--", linewidth=1.1)
        if np.isnan(low).all():
            axes.set_title("No positive effect was measured")
        sizes = rows["test_size" if has_sizes else "run_count"]
        axes.set_yticks(positions, [f"{size:,}" for size in sizes])
        axes.locator_params(axis="x", nbins=5)
        axes.set(xlim=(0, limit), ylim=(len(rows) - 0.4, -0.7))
        axes.set_ylabel(
            (wording.segments if has_sizes else f"{wording.runs} of each system").capitalize()
        )
        unit = " (points)" * (x in wording.in_points)
        axes.set_xlabel(textwrap.fill(f"Smallest detectable gain in {get_label(x)}{unit}", 40))
        chart.add_labels(axes, gains, positions, map(format_number, gains))
    return chart
