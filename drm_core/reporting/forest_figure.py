"""A forest plot: one row for each estimate, with its interval."""

import textwrap
from collections.abc import Sequence

import numpy as np

from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    Chart,
    create_chart,
    finish_rows,
)
from drm_core.statistics.contrasts import Estimate

MAX_FOREST_ROWS = 40
_LABEL_WIDTH = 26  # characters on a line


def plot_forest(
    labels: Sequence[str], estimates: Sequence[Estimate], axis_label: str, caption: str, name: str
) -> Chart:
    """Plot `estimates` from the top down. A point is filled if its estimate is significant.

    Of more than `MAX_FOREST_ROWS` estimates, the first and the last are plotted, so sort them.
    """
    rows, half = np.arange(len(labels)), MAX_FOREST_ROWS // 2
    if len(rows) > MAX_FOREST_ROWS:
        caption += f" Of {len(rows):,} rows, the first {half} and the last {half} are plotted."
        rows = np.concatenate([rows[:half], rows[-half:]])
    texts = [textwrap.fill(labels[row], _LABEL_WIDTH, max_lines=4) for row in rows.tolist()]
    heights = np.array([0.1 + 0.16 * (text.count("\n") + 1) for text in texts])  # in inches
    positions = np.cumsum(heights) - heights / 2
    values, lows, highs, _ = np.array(estimates)[rows].T
    is_filled = np.array([estimates[row].is_significant for row in rows.tolist()])
    with create_chart(name, caption, COLUMN_WIDTH, 1.0 + heights.sum()) as chart:
        axes = chart.figure.add_subplot()
        colours = [BLUE if flag else GREY for flag in is_filled]
        fills = [BLUE if flag else (1, 1, 1) for flag in is_filled]
        axes.hlines(positions, lows, highs, colors=colours, linewidth=1.4)
        axes.scatter(values, positions, s=30, facecolors=fills, edgecolors=colours, zorder=3)
        axes.set_yticks(positions, texts)
        axes.set_ylim(-0.05, heights.sum() + 0.05)
        axes.locator_params(axis="x", nbins=3 if max(map(len, texts)) > 12 else 5)
        finish_rows(chart, axes, textwrap.fill(axis_label, 30))
    return chart
