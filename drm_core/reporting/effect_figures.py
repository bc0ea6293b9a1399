"""The headline figure: extrinsic against intrinsic scores."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes

from drm_core.reporting.analysis_figures import MARKERS, MAX_GROUPS, describe_sampling, select_drawn
from drm_core.reporting.figure_style import (
    COLUMN_WIDTH,
    GREY,
    Chart,
    add_legend_below,
    create_chart,
)
from drm_core.reporting.labels import METRICS, capitalise_label
from drm_core.reporting.wording import DEFAULT_WORDING, Wording
from drm_core.statistics.contrasts import estimate_contrasts
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import Scores, centre_groups
from drm_core.statistics.samples import Sample
from drm_core.utils.arrays import Array

_MAX_ERROR_BARS, _MAX_LABELS = 60, 12


class Controls(NamedTuple):
    """Systems that are drawn beside the fitted ones and stay out of the fit."""

    names: Sequence[str]
    intrinsic: Array  # [controls]; NaN draws a horizontal line, as for a baseline
    extrinsic: Scores  # resampled jointly with the fitted systems'


def format_axis_label(effects: Effects, metric: str, wording: Wording) -> str:
    name = capitalise_label(metric) if metric in METRICS else metric
    notes = ["%"] * (metric in wording.in_points)
    notes += ["lower is better"] * (metric in effects.lower_is_better)
    return textwrap.fill(f"{name} ({', '.join(notes)})" if notes else name, 36)


def _shorten_name(name: str) -> str:
    """Run names often differ only at their end, so the middle is what is cut."""
    return name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}"


def _compute_margins(scores: Scores, groups: Array, control_count: int) -> Array:
    """Half-widths for each system's difference from its group's mean; controls come last."""
    size = len(groups)
    weights = np.eye(size + control_count)
    weights[:size, :size] = centre_groups(np.eye(size), groups)
    weights[size:, :size] = -1 / size
    return np.array([(e.high - e.low) / 2 for e in estimate_contrasts(scores, weights)])


def _draw_group(
    axes: Axes,
    points: Array,
    slopes: Array,
    margins: Array,
    is_drawn: Array,
    style: dict[str, Any],
) -> None:
    """Draw `points` [2, systems], and the lines of `slopes` (estimate, low, high) through them."""
    centre, ends = points.mean(axis=1), np.array([points[0].min(), points[0].max()])
    grid = np.insert(ends, 1, centre[0])
    line, low, high = centre[1] + np.outer(slopes, grid - centre[0])
    axes.fill_between(grid, low, high, color=style["color"], alpha=0.16, linewidth=0)
    axes.plot(grid, line, color=style["color"], linewidth=1.4, zorder=3)
    is_dense = points.shape[1] > _MAX_ERROR_BARS
    if np.isfinite(margins).any():
        axes.vlines(
            points[0], points[1] - margins, points[1] + margins, color=style["color"], linewidth=0.9
        )
    size, alpha = (9, 0.45) if is_dense else (26, 1.0)
    x, y = points[:, is_drawn]
    axes.scatter(x, y, s=size, alpha=alpha, linewidths=0, zorder=2, **style)


def _draw_controls(chart: Chart, axes: Axes, controls: Controls, margins: Array) -> None:
    means, has_point = controls.extrinsic.means, np.isfinite(controls.intrinsic)
    names = np.array(controls.names)
    for name, mean in zip(names[~has_point], means[~has_point], strict=True):
        axes.axhline(mean, color=GREY, linestyle=":", linewidth=1.1, label=name)
    if has_point.any():
        x, y, margins = controls.intrinsic[has_point], means[has_point], margins[has_point]
        axes.vlines(x, y - margins, y + margins, color=GREY, linewidth=0.9)
        axes.scatter(x, y, s=26, marker="D", facecolors="white", edgecolors=[GREY], zorder=3)
        chart.add_labels(axes, x, y, names[has_point])


def _write_caption(
    sample: Sample, wording: Wording, has_bars: bool, is_centred: bool, controls: Controls | None
) -> str:
    extrinsic = sample.scores[1]
    sources = [wording.segments] * (extrinsic.resampled is not None)
    sources += [wording.runs] * bool(extrinsic.run_counts.max() > 1)
    text = f"Each point is one of {len(sample.indices):,} {wording.points}"
    text += f", averaged over its {wording.runs}." if extrinsic.run_counts.max() > 1 else "."
    text += describe_sampling(len(sample.indices))
    if is_centred:
        text += " Both scores are differences from the group's mean."
    text += " The line is the least-squares fit"
    text += ", with one slope for all groups" * bool(sample.groups.max())
    text += ", and the band spans the 95 % interval of its slope."
    if has_bars:
        text += (
            " A bar is the 95 % interval of the point's difference from the average point, over "
            f"{' and '.join(sources)}."
        )
    if controls is not None and np.isfinite(controls.intrinsic).any():
        text += " Hollow points are controls, which are not in the fit."
    if controls is not None and np.isnan(controls.intrinsic).any():
        names = np.array(controls.names)[np.isnan(controls.intrinsic)]
        text += f" The dotted line is the score of the {' and of the '.join(names)}."
    return text


def plot_effect(
    effects: Effects,
    x: str,
    y: str,
    wording: Wording = DEFAULT_WORDING,
    controls: Controls | None = None,
    labels: Mapping[str, str] | None = None,
    name: str = "effect",
) -> Chart:
    """Plot `y` against `x`. `labels` maps the systems to label to their text; by default, all."""
    sample = effects.select_sample(x, y)
    points, groups = np.array([scores.means for scores in sample.scores]), sample.groups
    systems, size = effects.systems[sample.indices], len(groups)
    margins = np.full(size + (len(controls.names) if controls else 0), np.nan)
    if size <= _MAX_ERROR_BARS and not effects.clusters:
        scores = sample.scores[1]
        scores = Scores.join([scores, controls.extrinsic]) if controls else scores
        margins = _compute_margins(scores, groups, len(margins) - size)
    if is_centred := groups.max() >= MAX_GROUPS:
        points, groups = centre_groups(points, groups), np.zeros_like(groups)
    is_drawn = np.isin(np.arange(size), select_drawn(size))
    caption = _write_caption(
        sample, wording, bool(np.isfinite(margins).any()), is_centred, controls
    )
    with create_chart(name, caption, COLUMN_WIDTH, 3.6) as chart:
        axes = chart.figure.add_subplot()
        slopes = np.array(effects.fit_line(x, y).slope[:3])
        for group, colour in enumerate(sns.color_palette("colorblind", groups.max() + 1)):
            members = groups == group
            style: dict[str, Any] = {"color": colour, "marker": MARKERS[group]}
            if effects.groups is not None and groups.max():
                style["label"] = textwrap.fill(str(effects.groups[sample.indices][members][0]), 30)
            _draw_group(
                axes, points[:, members], slopes, margins[:size][members], is_drawn[members], style
            )
        if labels is None:
            is_few = size <= _MAX_LABELS and not effects.clusters
            labels = {system: _shorten_name(str(system)) for system in systems} if is_few else {}
        if labels:
            is_labelled = np.isin(systems, list(labels))
            texts = [labels[system] for system in systems[is_labelled]]
            chart.add_labels(axes, points[0, is_labelled], points[1, is_labelled], texts)
        if controls:
            _draw_controls(chart, axes, controls, margins[size:])
        axes.margins(0.08)
        axes.set_xlabel(format_axis_label(effects, x, wording))
        axes.set_ylabel(format_axis_label(effects, y, wording))
        add_legend_below(chart, [axes])
    return chart
