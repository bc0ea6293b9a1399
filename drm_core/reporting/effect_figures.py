"""The headline figure: extrinsic against intrinsic scores."""

import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from drm_core.experiment.metrics import LABELS, capitalise_label
from drm_core.experiment.result import CONTROL, ExperimentResult
from drm_core.reporting.figure_style import (
    COLUMN_WIDTH,
    GREY,
    Chart,
    add_legend_below,
    create_chart,
)
from drm_core.reporting.rank_figures import MARKERS, MAX_GROUPS, describe_sampling, select_drawn
from drm_core.statistics.contrasts import Estimate, estimate_contrasts
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import Scores, centre_groups
from drm_core.statistics.samples import Sample
from drm_core.utils.arrays import Array

_MAX_ERROR_BARS, _MAX_LABELS, _MAX_STEP_LINES = 60, 20, 8


class _Controls(NamedTuple):
    names: list[str]
    intrinsic: Array  # [controls]; NaN draws a horizontal line, as for a baseline
    extrinsic: Scores


def _select_controls(result: ExperimentResult, labels: Mapping[str, str]) -> _Controls | None:
    (x, y), rows = result.primary, np.flatnonzero(result.variants["role"] == CONTROL)
    if not len(rows):
        return None
    names = [labels.get(name, name) for name in result.names[rows]]
    return _Controls(
        names, result.scale_scores(x).means[rows], result.scores[y].select_systems(rows)
    )


def _format_axis_label(result: ExperimentResult, metric: str) -> str:
    name = result.metrics[metric].label or (
        capitalise_label(metric) if metric in LABELS else metric
    )
    notes = [
        "%" if result.metrics[metric].in_points else result.metrics[metric].unit,
        "log scale" if result.effects.is_logarithmic(metric) else None,
        "lower is better" if metric in result.lower_is_better else None,
    ]
    return textwrap.fill(f"{name} ({', '.join(filter(None, notes))})" if any(notes) else name, 36)


def _compute_margins(scores: Scores, groups: Array, control_count: int) -> Array:
    """Half-widths for each system's difference from its group's mean; controls come last."""
    size = len(groups)
    weights = np.eye(size + control_count)
    weights[:size, :size] = centre_groups(np.eye(size), groups)
    weights[size:, :size] = -1 / size
    return np.array([(e.high - e.low) / 2 for e in estimate_contrasts(scores, weights)])


def _draw_line(axes: Axes, points: Array, slope: Estimate, colour: Any) -> None:
    """Draw `slope` through the mean of `points` [2, systems], with the band of its interval."""
    centre = points.mean(axis=1)
    grid = np.array([points[0].min(), centre[0], points[0].max()])
    line, low, high = centre[1] + np.outer(slope[:3], grid - centre[0])
    axes.fill_between(grid, low, high, color=colour, alpha=0.16, linewidth=0)
    axes.plot(grid, line, color=colour, linewidth=1.4, zorder=3)


def _list_lines(effects: Effects, x: str, y: str) -> list[tuple[Array, Estimate]]:
    """Return the mask of the points of each fitted part of the curve, and its slope."""
    sample, parts = effects.select_pooled_sample(x, y), effects.fit_shape(x, y).parts or [effects]
    rows = effects.rows[sample.indices]
    return [(np.isin(rows, part.rows), part.fit_line(x, y).slope) for part in parts]


def _split_steps(members: Array, strata: Array) -> list[Array]:
    """Split the mask `members` into at most _MAX_STEP_LINES masks, each of one of `strata`."""
    codes = np.unique(strata[members])
    return [
        members & (strata == code) for code in codes[:: max(-(-len(codes) // _MAX_STEP_LINES), 1)]
    ]


def _draw_points(
    axes: Axes, points: Array, margins: Array, is_drawn: Array, style: dict[str, Any]
) -> None:
    if np.isfinite(margins).any():
        axes.vlines(
            points[0], points[1] - margins, points[1] + margins, color=style["color"], linewidth=0.9
        )
    size, alpha = (9, 0.45) if points.shape[1] > _MAX_ERROR_BARS else (26, 1.0)
    x, y = points[:, is_drawn]
    axes.scatter(x, y, s=size, alpha=alpha, linewidths=0, zorder=2, **style)


def _label_log_axis(axes: Axes) -> None:
    """The x coordinates are log2 of the scores, so the ticks are labelled with the scores."""
    low, high = np.exp2(axes.get_xlim())
    multiples = (1,) if high > 300 * low else (1, 3) if high > 30 * low else (1, 2, 5)
    ticks = np.array(LogLocator(subs=multiples, numticks=7).tick_values(low, high))
    if high < 10 * low:
        ticks = np.array(MaxNLocator(6).tick_values(low, high))
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    axes.set_xticks(np.log2(ticks), [f"{tick:,g}" for tick in ticks])


def _draw_controls(chart: Chart, axes: Axes, controls: _Controls, margins: Array) -> None:
    means, has_point = controls.extrinsic.means, np.isfinite(controls.intrinsic)
    names = np.array(controls.names)
    for name, mean in zip(names[~has_point], means[~has_point], strict=True):
        axes.axhline(mean, color=GREY, linestyle=":", linewidth=1.1, label=name)
    if has_point.any():
        x, y, margins = controls.intrinsic[has_point], means[has_point], margins[has_point]
        axes.vlines(x, y - margins, y + margins, color=GREY, linewidth=0.9)
        axes.scatter(x, y, s=26, marker="D", facecolors="white", edgecolors=[GREY], zorder=3)
        chart.add_labels(axes, x, y, names[has_point])


def _describe_lines(result: ExperimentResult) -> str:
    effects, (x, y) = result.effects, result.primary
    text = "The line is the least-squares fit"
    is_at_equal_step = effects.steps is not None and not effects.is_trend_only(x, y)
    if parts := effects.fit_shape(x, y).parts:
        text = (
            f"The {len(parts[1].systems):,} {result.terms.points} of the answer and the others are "
            "fitted separately, by least squares"
        )
    if is_at_equal_step:
        text = f"{text}. " if parts else ""
        text += "A short line is the slope at equal step, through the checkpoints of one step"
    if effects.groups is not None:
        text += ", with one slope for all groups"
    return f"{text}, and a band spans the 95 % interval of the slope."


def _write_caption(
    sample: Sample,
    result: ExperimentResult,
    line_text: str,
    has_bars: bool,
    is_centred: bool,
    controls: _Controls | None,
) -> str:
    extrinsic = sample.scores[1]
    sources = [] if extrinsic.resampled is None else [result.terms.segments]
    if extrinsic.run_counts.max() > 1:
        sources.append(result.terms.runs)
    text = f"Each point is one of {len(sample.indices):,} {result.terms.points}"
    text += f", averaged over its {result.terms.runs}." if extrinsic.run_counts.max() > 1 else "."
    text += describe_sampling(len(sample.indices))
    if is_centred:
        text += " Both scores are relative to the group's mean."
    text += f" {line_text}"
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
    result: ExperimentResult, labels: Mapping[str, str] | None = None, name: str = "effect"
) -> Chart:
    """Plot the primary metrics. `labels` maps the systems to label to their text; by default, all.

    Controls are drawn beside the fitted systems, and are always labelled.
    """
    effects, (x, y), controls = (
        result.effects,
        result.primary,
        _select_controls(result, labels or {}),
    )
    sample = effects.select_pooled_sample(x, y)
    points, groups = np.array([scores.means for scores in sample.scores]), sample.groups
    systems, size = effects.systems[sample.indices], len(groups)
    margins = np.full(size + (len(controls.names) if controls else 0), np.nan)
    if size <= _MAX_ERROR_BARS and not effects.clusters:
        scores = sample.scores[1]
        scores = Scores.join([scores, controls.extrinsic]) if controls else scores
        margins = _compute_margins(scores, groups, len(margins) - size)
    if is_centred := groups.max() >= MAX_GROUPS:
        points = centre_groups(points, effects.select_sample(x, y).groups)
        groups = np.zeros_like(groups)
    is_drawn = np.isin(np.arange(size), select_drawn(size))
    line_text, has_bars = _describe_lines(result), bool(np.isfinite(margins).any())
    caption = _write_caption(sample, result, line_text, has_bars, is_centred, controls)
    with create_chart(name, caption, COLUMN_WIDTH, 3.6) as chart:
        axes = chart.figure.add_subplot()
        lines, strata = _list_lines(effects, x, y), effects.select_sample(x, y).groups
        for group, colour in enumerate(sns.color_palette("colorblind", groups.max() + 1)):
            members = groups == group
            style: dict[str, Any] = {"color": colour, "marker": MARKERS[group]}
            if effects.groups is not None and groups.max():
                style["label"] = textwrap.fill(str(effects.groups[sample.indices][members][0]), 30)
            _draw_points(
                axes, points[:, members], margins[:size][members], is_drawn[members], style
            )
            for is_part, slope in lines:
                masks = [members & is_part]
                if effects.steps is not None and not is_centred:
                    masks = _split_steps(masks[0], strata)
                for mask in filter(np.any, masks):
                    _draw_line(axes, points[:, mask], slope, colour)
        if labels is None:
            is_few = size <= _MAX_LABELS and not effects.clusters
            labels = {system: str(system) for system in systems} if is_few else {}
        if labels:
            is_labelled = np.isin(systems, list(labels))
            texts = [labels[system] for system in systems[is_labelled]]
            chart.add_labels(axes, points[0, is_labelled], points[1, is_labelled], texts)
        if controls:
            _draw_controls(chart, axes, controls, margins[size:])
        axes.margins(0.08)
        if effects.is_logarithmic(x):
            _label_log_axis(axes)
        axes.set_xlabel(_format_axis_label(result, x))
        axes.set_ylabel(_format_axis_label(result, y))
        add_legend_below(chart, [axes])
    return chart
