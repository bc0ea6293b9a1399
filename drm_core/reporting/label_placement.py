"""Point labels that avoid the lines, markers and other labels of their axes."""

from typing import NamedTuple

import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection

from drm_core.utils.arrays import Array

# Wider than a marker, so that a label does not seem to belong to a neighbouring one.
_MARKER_RADIUS_POINTS = 7


class PointLabels(NamedTuple):
    axes: Axes
    points: Array  # (labels, 2), in data coordinates
    texts: list[str]
    font_size: float


def collect_obstacles(axes: Axes) -> tuple[Array, list[Array]]:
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
    for artist in [*axes.texts, *filter(None, [axes.get_legend()])]:
        polylines.append(artist.get_window_extent().corners()[[0, 1, 3, 2, 0, 3]])
    centres = np.concatenate(markers)
    polylines = [line[np.isfinite(line).all(axis=1)] for line in polylines]
    return centres[np.isfinite(centres).all(axis=1)], [line for line in polylines if len(line) > 1]


def place_labels(labels: PointLabels) -> None:
    """Draw each label with a leader line to its point. The figure's layout must be final."""
    axes = labels.axes
    axes.set_autoscale_on(False)
    to_data = axes.transData.inverted().transform
    centres, polylines = collect_obstacles(axes)
    centres, polylines = to_data(centres), list(map(to_data, polylines))
    radius = _MARKER_RADIUS_POINTS * axes.figure.dpi / 72
    textalloc.allocate(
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
        max_distance=0.3,
        linecolor="0.45",
        linewidth=0.6,
        avoid_label_lines_overlap=True,
        avoid_crossing_label_lines=True,
    )
