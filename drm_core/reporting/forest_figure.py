"""A forest plot: one row for each estimate, with its interval."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    Chart,
    add_legend_below,
    create_chart,
)
from drm_core.statistics.contrasts import Estimate
from drm_core.utils.arrays import Array

_LABEL_WIDTH = 26  # characters on a line


class Forest(NamedTuple):
    chart: Chart
    axes: Axes
    positions: Array  # of the rows on the y axis


@contextmanager
def create_forest(
    name: str,
    caption: str,
    rows: Sequence[tuple[str, Estimate]],
    axis_label: str,
    colours: Sequence[Any] | None = None,
) -> Iterator[Forest]:
    """Draw the labelled estimates `rows` from the top down, and yield for further marks.

    Without `colours`, a point is filled if its estimate is significant.
    """
    texts = [
        "\n".join(textwrap.fill(line, _LABEL_WIDTH, max_lines=4) for line in label.split("\n"))
        for label, _ in rows
    ]
    heights = np.array([0.07 + 0.16 * (text.count("\n") + 1) for text in texts])  # in inches
    positions = np.cumsum(heights) - heights / 2
    values, lows, highs, p_values = np.array([estimate for _, estimate in rows], float).T
    fills = colours
    if colours is None:
        colours = [BLUE if estimate.is_significant else GREY for _, estimate in rows]
        fills = [colour if colour == BLUE else (1, 1, 1) for colour in colours]
        if np.isfinite(p_values).any():
            caption += " A filled point differs significantly from zero."
    with create_chart(name, caption, COLUMN_WIDTH, 1.0 + heights.sum()) as chart:
        axes = chart.figure.add_subplot()
        axes.hlines(positions, lows, highs, colors=colours, linewidth=1.4)
        axes.scatter(values, positions, s=26, facecolors=fills, edgecolors=colours, zorder=3)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(positions, texts, fontsize=9)
        axes.set(xlabel=textwrap.fill(axis_label, 30), ylim=(heights.sum() + 0.05, -0.05))
        axes.locator_params(axis="x", nbins=4 if max(map(len, texts)) > 12 else 5)
        yield Forest(chart, axes, positions)
        add_legend_below(chart, [axes])
