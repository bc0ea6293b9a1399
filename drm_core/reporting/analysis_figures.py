"""The figures of a rank correlation and threshold analysis: one chart for each pair of metrics."""

import textwrap
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    RED,
    Chart,
    add_legend_below,
    create_chart,
)
from drm_core.reporting.verdicts import find_row, format_rho, format_threshold
from drm_core.reporting.wording import DEFAULT_WORDING, Wording
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.significance import ALPHA
from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

MAX_GROUPS, MARKERS = 8, "os^Dv<>P"
_MAX_LABELS, _MAX_POINTS = 30, 3000


class Charts(list[Chart]):
    """Charts that a notebook displays one after another."""

    def _ipython_display_(self) -> None:
        display(*self)


def select_drawn(count: int) -> Array:
    """Return the indices of all `count` points, or of a seeded sample if they are too many."""
    return np.sort(create_rng(0, "points").permutation(count)[:_MAX_POINTS])


def describe_sampling(count: int) -> str:
    return f" A random {_MAX_POINTS:,} of them are plotted." * (count > _MAX_POINTS)


def _plot_each_pair(
    name: str,
    analysis: Analysis,
    extrinsics: list[str] | None,
    height: float,
    draw: Callable[[Chart, Axes, Analysis, str, str, Wording], str],
    wording: Wording,
) -> Charts:
    """`draw` returns the caption. The files are named `name`, `name-2` and so on."""
    charts = Charts()
    for y, x in product(extrinsics or analysis.extrinsic, analysis.intrinsic):
        suffix = f"-{len(charts) + 1}" if charts else ""
        with create_chart(name + suffix, "", COLUMN_WIDTH, height) as chart:
            axes = chart.figure.add_subplot()
            chart.caption = draw(chart, axes, analysis, x, y, wording)
            axes.set_xlabel(textwrap.fill(axes.get_xlabel(), 44))
            axes.set_ylabel(textwrap.fill(axes.get_ylabel(), 34))
            add_legend_below(chart, [axes])
        charts.append(chart)
    return charts


def _draw_regression(axes: Axes, x: Array, y: Array) -> None:
    grid, coefficients = np.linspace(x.min(), x.max(), 40), np.polyfit(x, y, 1)
    variance = ((y - np.polyval(coefficients, x)) ** 2).sum() / (len(x) - 2)
    errors = np.sqrt(variance / len(x) * (1 + (grid - x.mean()) ** 2 / x.var()))
    line, margin = np.polyval(coefficients, grid), stdtrit(len(x) - 2, 1 - ALPHA / 2) * errors
    axes.fill_between(grid, line - margin, line + margin, color=GREY, alpha=0.13, linewidth=0)
    axes.plot(grid, line, color=GREY, linewidth=1.2, zorder=1)


def _draw_ranks(
    chart: Chart, axes: Axes, analysis: Analysis, x: str, y: str, wording: Wording
) -> str:
    sample = analysis.select_sample(x, y)
    is_within = analysis.has_groups and analysis.pairs_within_groups
    row = find_row(analysis.partial_correlations if is_within else analysis.correlations, x, y)
    means = pd.DataFrame(np.transpose([scores.means for scores in sample.scores]), sample.indices)
    ranks = means.groupby(sample.groups * is_within).rank()
    caption = "Each point is a system, and rank 1 is the lowest score"
    caption += " of its group." if is_within else "."
    axes.set_title(f"ρ = {format_rho(row)}" if row["p"] >= 0 else "Too few scores differ for ρ")
    if row["p"] >= 0:
        _draw_regression(axes, *ranks.to_numpy().T)
        caption += " The line is the regression of one rank on the other, with its 95 % band."
    groups = sample.groups * (sample.groups.max() < MAX_GROUPS)
    for group, colour in enumerate(sns.color_palette("colorblind", groups.max() + 1)):
        name = str(analysis.groups[sample.indices[groups == group][0]])
        axes.scatter(
            ranks.loc[groups == group, 0],
            ranks.loc[groups == group, 1],
            s=34 if len(ranks) <= _MAX_LABELS else 10,
            color=colour,
            marker=MARKERS[group],
            label=textwrap.fill(name, 30) if groups.max() else None,
        )
    if len(ranks) <= _MAX_LABELS:
        tied = ranks.groupby([0, 1]).groups
        texts = [textwrap.fill(", ".join(map(str, rows + 1)), 16) for rows in tied.values()]
        x_ranks, y_ranks = np.transpose(list(tied))
        chart.add_labels(axes, x_ranks, y_ranks, texts)
        caption += " Numbers are those of the table of systems."
    largest = np.bincount(sample.groups * is_within).max()
    limits = 0.6 - 0.06 * largest, 1.06 * largest + 0.4
    axes.set(xlim=limits, ylim=limits)
    axes.set(xlabel=f"Rank by {wording.get_label(x)}", ylabel=f"Rank by {wording.get_label(y)}")
    for axis in (axes.xaxis, axes.yaxis):
        ticks = MaxNLocator(7, integer=True).tick_values(1, int(largest))
        axis.set_ticks([tick for tick in ticks if 1 <= tick <= largest])
    return caption


def _format_gain_label(analysis: Analysis, metric: str, wording: Wording) -> str:
    label = wording.get_label(metric)
    if analysis.is_relative:
        return f"Relative gain in {label} (%)"
    unit = wording.units.get(metric)
    return f"Gain in {label} ({unit})" if unit else f"Gain in {label}"


def _mark_threshold(axes: Axes, analysis: Analysis, x: str, y: str, wording: Wording) -> str:
    """Return the caption's sentence about the mark."""
    row = find_row(analysis.thresholds, x, y)
    axes.set(xlabel=_format_gain_label(analysis, x, wording))
    if np.isnan(row["threshold"]):
        return " There is no threshold: even the largest gain did not always help."
    axes.axvline(row["threshold"], color=RED, linestyle="--", linewidth=1.2)
    value = f", {format_threshold(row)}" if row["threshold"] else ""
    doubt = ", which chance alone could well give" * bool(row["p"] >= ALPHA)
    return f" The dashed line is the measured threshold{value}{doubt}."


def _draw_gains(
    group: str, chart: Chart, axes: Axes, analysis: Analysis, x: str, y: str, wording: Wording
) -> str:
    gains, row = analysis.compute_gains(x, y), find_row(analysis.thresholds, x, y)
    plotted = select_drawn(len(gains.a))
    is_across = analysis.groups[gains.a[plotted]] != analysis.groups[gains.b[plotted]]
    kinds = [(~is_across, BLUE, f"same {group}"), (is_across, "0.65", f"different {group}s")]
    for mask, colour, name in kinds[: 1 + is_across.any()]:
        points = gains.cl_imp[plotted[mask]], gains.mt_imp[plotted[mask]]
        label = name if is_across.any() else None
        size = 14 if len(plotted) < 300 else 4
        axes.scatter(*points, s=size, color=colour, linewidths=0, label=label, zorder=2)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(ylabel=_format_gain_label(analysis, y, wording))
    caption = (
        "Each point is a pair of systems, and shows the gains of the one with the better "
        f"{wording.get_label(x)}. Above zero, its {wording.get_label(y)} is better too."
    )
    caption += describe_sampling(len(gains.a)) + _mark_threshold(axes, analysis, x, y, wording)
    if np.isfinite(row.get("low", np.nan)) and row["high"] > row["low"]:
        left, right = axes.get_xlim()
        axes.axvspan(row["low"], min(row["high"], right), color=RED, alpha=0.08, linewidth=0)
        axes.set_xlim(left, right)
        caption += " The shading spans the thresholds of 95 % of the resampled experiments"
        caption += ", some of which have none." if np.isinf(row["high"]) else "."
    return caption


def _draw_probability(
    chart: Chart, axes: Axes, analysis: Analysis, x: str, y: str, wording: Wording
) -> str:
    curve, gains = analysis.compute_improvement_curve(x, y), analysis.compute_gains(x, y)
    axes.plot(curve["cl_imp"], curve["probability"], color=BLUE)
    caption = (
        f"Each tick is a pair of systems: at 1 if the one with the better {wording.get_label(x)} "
        f"has the better {wording.get_label(y)}, and otherwise at 0."
        f"{describe_sampling(len(gains.a))} The curve is a logistic fit to the ticks, and its band "
        "holds 95 % of the curves of resampled experiments."
    )
    axes.fill_between(*curve[["cl_imp", "low", "high"]].to_numpy().T, color=BLUE, alpha=0.15)
    plotted = select_drawn(len(gains.a))
    axes.plot(gains.cl_imp[plotted], gains.mt_imp[plotted] > 0, "|", color=GREY, alpha=0.5)
    axes.set(ylim=(-0.05, 1.05), ylabel=f"Probability that {wording.get_label(y)} improves")
    return caption + _mark_threshold(axes, analysis, x, y, wording)


def plot_rank_correlation(
    analysis: Analysis, extrinsics: list[str] | None = None, wording: Wording = DEFAULT_WORDING
) -> Charts:
    """The paper's Figures 2 to 9. Points are numbered in the systems' order."""
    return _plot_each_pair("correlation", analysis, extrinsics, 4.3, _draw_ranks, wording)


def plot_improvement_threshold(
    analysis: Analysis,
    extrinsics: list[str] | None = None,
    group: str = "pair type",
    wording: Wording = DEFAULT_WORDING,
) -> Charts:
    """The paper's Figures 10 to 12. `group` names a group, if pairs are formed across groups."""
    return _plot_each_pair(
        "threshold", analysis, extrinsics, 3.5, partial(_draw_gains, group), wording
    )


def plot_improvement_probability(
    analysis: Analysis, extrinsics: list[str] | None = None, wording: Wording = DEFAULT_WORDING
) -> Charts:
    return _plot_each_pair(
        "improvement-chance", analysis, extrinsics, 3.1, _draw_probability, wording
    )
