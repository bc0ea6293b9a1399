"""A sentence's dependency tree above its word alignment, as in the paper's Figure 1."""

import numpy as np
from matplotlib.axes import Axes

from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.reporting.figure_style import BLUE, GREY, Chart, create_chart
from drm_core.studies.reordering.data_tables import Example
from drm_core.utils.arrays import Array

_INCHES_PER_LETTER = 0.09
_TARGET_LINE = -2.6


def plot_aligned_tree(example: Example) -> Chart:
    source = [str(word) for word in example.words["lex"]]
    (x, width), (target_x, target_width) = (
        _compute_centres(source),
        _compute_centres(example.target),
    )
    width, target_x = max(width, target_width), target_x + (width - target_width) / 2
    heads = example.words["head"].to_numpy()
    levels = _compute_arc_levels(heads)
    top = max(levels.values(), default=0) + 1.2
    caption = (
        "A source sentence above its translation. An arrow leads from a word to its dependent, and "
        "a line joins two aligned words, so crossing lines are a swap. A grey word is in no pair."
    )
    with create_chart("aligned-tree", caption, width + 0.4, 0.42 * (top + 3.4)) as chart:
        axes = chart.figure.subplots()
        middle = (target_x[0] + target_x[-1] + x[0] + x[-1]) / 4
        axes.set(xlim=(middle - width / 2 - 0.1, middle + width / 2 + 0.1), ylim=(-3.2, top))
        axes.axis("off")
        in_tree = (heads != ROOT) | np.isin(np.arange(len(heads)), heads)
        for position, word, is_in_tree in zip(x, source, in_tree, strict=True):
            axes.text(
                position, 0, word, ha="center", va="center", color="black" if is_in_tree else "0.6"
            )
        for position, word in zip(target_x, example.target, strict=True):
            axes.text(position, _TARGET_LINE, word, ha="center", va="center")
        for i, j in example.links:
            axes.plot([x[i], target_x[j]], [-0.35, _TARGET_LINE + 0.35], color=GREY, linewidth=0.9)
        for row, level in levels.items():
            _draw_arc(axes, x[heads[row]], x[row], level, example.words["relation"].iloc[row])
    return chart


def _compute_centres(words: list[str]) -> tuple[Array, float]:
    widths = np.array([max(len(word) + 2, 8) * _INCHES_PER_LETTER for word in words])
    return np.cumsum(widths) - widths / 2, widths.sum()


def _compute_arc_levels(heads: Array) -> dict[int, int]:
    """Each dependent's arc rises one step above the shorter arcs that it overlaps."""
    spans = {word: sorted((word, head)) for word, head in enumerate(heads) if head != ROOT}
    heights, levels = np.zeros(len(heads), int), {}
    for word in sorted(spans, key=lambda word: spans[word][1] - spans[word][0]):
        span = slice(*spans[word])
        heights[span] = levels[word] = heights[span].max() + 1
    return levels


def _draw_arc(axes: Axes, head: float, dependent: float, level: int, relation: str) -> None:
    colour, height = BLUE, 0.2 + 0.85 * level
    start = head + np.sign(dependent - head) * 0.2 / level**0.7
    axes.plot([start, start, dependent, dependent], [0.35, height, height, 0.5], color=colour, lw=1)
    axes.plot(dependent, 0.48, marker="v", markersize=5, color=colour)
    axes.text((start + dependent) / 2, height + 0.06, relation, ha="center", va="bottom", size=8)
