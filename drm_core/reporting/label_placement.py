"""Point labels that avoid the lines, markers and other labels of their axes."""

import io
import textwrap
import unicodedata
from contextlib import redirect_stdout
from itertools import batched
from typing import NamedTuple

import matplotlib
import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure

from drm_core.reporting.fonts import choose_families
from drm_core.utils.arrays import Array

# Wider than a marker, so that a label does not seem to belong to a neighbouring one.
_MARKER_RADIUS_POINTS = 7
_KEY_FONT_SIZE, _KEY_CHARACTER_INCHES = 9, 0.07
_DIGIT_SPACE = "\N{FIGURE SPACE}"


class PointLabels(NamedTuple):
    axes: Axes
    points: Array  # (labels, 2), in data coordinates
    texts: list[str]
    font_size: float


def collect_obstacles(axes: Axes, avoid_lines: bool) -> tuple[Array, list[Array]]:
    """Return the markers' centres (n, 2) and the polylines, in display coordinates."""
    markers, polylines = [np.empty((0, 2))], []
    for line in axes.lines:
        vertices = line.get_transform().transform(line.get_xydata())
        if line.get_marker() not in ("", "None", None):
            markers.append(vertices)
        if line.get_linestyle() != "None":
            polylines.append(vertices)
    for collection in axes.collections:
        if isinstance(collection, LineCollection):
            transform = collection.get_transform().transform
            polylines += [transform(path.vertices) for path in collection.get_paths()]
        elif isinstance(collection, PathCollection):
            offsets = np.ma.filled(collection.get_offsets(), np.nan)
            markers.append(collection.get_offset_transform().transform(offsets))
    if not avoid_lines:
        polylines.clear()
    for artist in [*axes.texts, *filter(None, [axes.get_legend()])]:
        polylines.append(artist.get_window_extent().corners()[[0, 1, 3, 2, 0, 3]])
    centres = np.concatenate(markers)
    polylines = [line[np.isfinite(line).all(axis=1)] for line in polylines]
    return centres[np.isfinite(centres).all(axis=1)], [line for line in polylines if len(line) > 1]


def _draw_labels(labels: PointLabels, avoid_lines: bool, draw_all: bool = False) -> bool:
    """Draw each label with a leader line to its point, or none of them. Return which it was."""
    axes = labels.axes
    axes.set_autoscale_on(False)
    to_data = axes.transData.inverted().transform
    centres, polylines = collect_obstacles(axes, avoid_lines)
    centres, polylines = to_data(centres), list(map(to_data, polylines))
    radius = _MARKER_RADIUS_POINTS * axes.figure.dpi / 72
    families = choose_families("".join(labels.texts))
    # textalloc prints a message if no label fits.
    with matplotlib.rc_context({"font.family": families}), redirect_stdout(io.StringIO()):
        *_, texts, lines = textalloc.allocate(
            axes,
            *labels.points.T,
            labels.texts,
            x_scatter=centres[:, 0],
            y_scatter=centres[:, 1],
            scatter_sizes=np.full(len(centres), radius),
            x_lines=[line[:, 0] for line in polylines] or None,
            y_lines=[line[:, 1] for line in polylines] or None,
            # textalloc needs the limits in display order, which an inverted axis also has.
            xlims=axes.get_xlim(),
            ylims=axes.get_ylim(),
            textsize=labels.font_size,
            va="bottom",
            margin=0.004,
            min_distance=0.022,
            max_distance=0.3 if avoid_lines else 0.6,
            linecolor="0.45",
            linewidth=0.6,
            avoid_label_lines_overlap=True,
            avoid_crossing_label_lines=avoid_lines,
            draw_all=draw_all,
        )
    if None in texts:
        for artist in filter(None, [*texts, *lines]):
            artist.remove()
    return None not in texts


def _add_key(figure: Figure, names: list[str]) -> None:
    """Extend `figure` downwards with a numbered list of `names`. Its layout must be final."""
    width, height = figure.get_size_inches()
    entry_inches = 0.35 + _KEY_CHARACTER_INCHES * max(map(_measure_width, names))
    column_count = max(1, int(width / entry_inches))
    line_length = int((width / column_count - 0.1) / _KEY_CHARACTER_INCHES)
    if any(_measure_width(name) > len(name) for name in names) and entry_inches > width:
        line_length //= 2
    entries = [
        textwrap.fill(
            f"{str(number).rjust(2, _DIGIT_SPACE)}  {name}", line_length, subsequent_indent="    "
        )
        for number, name in enumerate(names, 1)
    ]
    columns = [
        "\n".join(column)
        for column in batched(entries, -(-len(entries) // column_count), strict=False)
    ]
    texts = [
        figure.text(
            0.03 + index / column_count,
            0,
            column,
            va="top",
            fontsize=_KEY_FONT_SIZE,
            fontfamily=choose_families(column),
        )
        for index, column in enumerate(columns)
    ]
    key_height = 0.12 + max(text.get_window_extent().height for text in texts) / figure.dpi
    fraction = key_height / (height + key_height)
    figure.set_figheight(height + key_height)
    for axes in figure.axes:
        left, bottom, axes_width, axes_height = axes.get_position().bounds
        scale = 1 - fraction
        axes.set_position((left, fraction + scale * bottom, axes_width, scale * axes_height))
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, fraction, 1, 1 - fraction))
    for text in texts:
        text.set_y(fraction - 0.05 / (height + key_height))


def _measure_width(text: str) -> int:
    """Return the width of `text` in characters, where an East Asian one counts as two."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def draw_labels(figure: Figure, label_sets: list[PointLabels]) -> None:
    """Draw every label. Names that do not fit become numbers, with a key below the figure."""
    key_names: list[str] = []
    for labels in label_sets:
        if _draw_labels(labels, avoid_lines=True):
            continue
        if any(map(str.isalpha, "".join(labels.texts))):
            numbers = [str(len(key_names) + index + 1) for index in range(len(labels.texts))]
            key_names += labels.texts
            labels = labels._replace(texts=numbers)
            if _draw_labels(labels, avoid_lines=True):
                continue
        _draw_labels(labels, avoid_lines=False, draw_all=True)
    if key_names:
        _add_key(figure, key_names)
