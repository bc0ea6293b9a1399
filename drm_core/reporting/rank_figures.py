"""The figures of a rank correlation and threshold analysis: one chart for each pair of metrics."""

import textwrap
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    RED,
    Chart,
    add_legend_below,
    create_chart,
)
from drm_core.reporting.rank_findings import find_row, format_rho, format_threshold, get_analysis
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
    return f" A random {_MAX_POINTS:,} of them are plotted." if count > _MAX_POINTS else ""


def _plot_each_pair(
    name: str,
    result: ExperimentResult,
    analysis: Analysis | None,
    height: float,
    draw: Callable[[Chart, Axes, ExperimentResult, str, str], str],
) -> Charts:
    """Plot the first extrinsic metric of `analysis` against each of its intrinsic ones.

    `draw` returns the caption. The files are named `name`, `name-2` and so on.
    """
    charts = Charts()
    for y, x in product([*analysis.extrinsic][:1], analysis.intrinsic) if analysis else ():
        suffix = f"-{len(charts) + 1}" if charts else ""
        with create_chart(name + suffix, "", COLUMN_WIDTH, height) as chart:
            axes = chart.figure.add_subplot()
            chart.caption = draw(chart, axes, result, x, y)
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


def _draw_ranks(chart: Chart, axes: Axes, result: ExperimentResult, x: str, y: str) -> str:
    analysis = get_analysis(result)
    sample = analysis.select_sample(x, y)
    is_within = analysis.has_groups and analysis.pairs_within_groups
    row = find_row(
        result.rank_tables["partial_correlations" if is_within else "correlations"], x, y
    )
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
    axes.set(xlabel=f"Rank by {result.get_label(x)}", ylabel=f"Rank by {result.get_label(y)}")
    for axis in (axes.xaxis, axes.yaxis):
        ticks = MaxNLocator(7, integer=True).tick_values(1, int(largest))
        axis.set_ticks([tick for tick in ticks if 1 <= tick <= largest])
    return caption


def _get_directed(result: ExperimentResult) -> Analysis:
    return get_analysis(result).directed or get_analysis(result)


def _format_gain_label(result: ExperimentResult, metric: str) -> str:
    label = result.get_label(metric)
    if _get_directed(result).is_relative:
        return f"Relative gain in {label} (%)"
    unit = result.metrics[metric].unit
    return f"Gain in {label} ({unit})" if unit else f"Gain in {label}"


def _mark_threshold(axes: Axes, result: ExperimentResult, x: str, y: str) -> str:
    """Return the caption's sentence about the mark."""
    row = find_row(result.rank_tables["thresholds"], x, y)
    axes.set(xlabel=_format_gain_label(result, x))
    if np.isnan(row["threshold"]):
        return " There is no threshold: even the largest gain did not always help."
    axes.axvline(row["threshold"], color=RED, linestyle="--", linewidth=1.2)
    value = f", {format_threshold(row)}" if row["threshold"] else ""
    doubt = ", which chance alone could well give" if row["p"] >= ALPHA else ""
    return f" The dashed line is the measured threshold{value}{doubt}."


def _draw_gains(chart: Chart, axes: Axes, result: ExperimentResult, x: str, y: str) -> str:
    analysis, group = _get_directed(result), result.terms.group
    gains, row = analysis.compute_gains(x, y), find_row(result.rank_tables["thresholds"], x, y)
    plotted = select_drawn(len(gains.a))
    is_across = analysis.groups[gains.a[plotted]] != analysis.groups[gains.b[plotted]]
    kinds = [(~is_across, BLUE, f"same {group}"), (is_across, "0.65", f"different {group}s")]
    for mask, colour, name in kinds[: 1 + is_across.any()]:
        points = gains.cl_imp[plotted[mask]], gains.mt_imp[plotted[mask]]
        label = name if is_across.any() else None
        size = 14 if len(plotted) < 300 else 4
        axes.scatter(*points, s=size, color=colour, linewidths=0, label=label, zorder=2)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(ylabel=_format_gain_label(result, y))
    caption = (
        "Each point is a pair of systems, and shows the gains of the one with the better "
        f"{result.get_label(x)}. Above zero, its {result.get_label(y)} is better too."
    )
    caption += describe_sampling(len(gains.a)) + _mark_threshold(axes, result, x, y)
    if np.isfinite(row.get("low", np.nan)) and row["high"] > row["low"]:
        left, right = axes.get_xlim()
        axes.axvspan(row["low"], min(row["high"], right), color=RED, alpha=0.08, linewidth=0)
        axes.set_xlim(left, right)
        caption += " The shading spans the thresholds of 95 % of the resampled experiments"
        caption += ", some of which have none." if np.isinf(row["high"]) else "."
    return caption


def _draw_probability(chart: Chart, axes: Axes, result: ExperimentResult, x: str, y: str) -> str:
    analysis = _get_directed(result)
    curve, gains = analysis.compute_improvement_curve(x, y), analysis.compute_gains(x, y)
    axes.plot(curve["cl_imp"], curve["probability"], color=BLUE)
    caption = (
        f"Each tick is a pair of systems: at 1 if the one with the better {result.get_label(x)} "
        f"has the better {result.get_label(y)}, and otherwise at 0."
        f"{describe_sampling(len(gains.a))} The curve is a logistic fit to the ticks, and its band "
        "holds 95 % of the curves of resampled experiments."
    )
    axes.fill_between(*curve[["cl_imp", "low", "high"]].to_numpy().T, color=BLUE, alpha=0.15)
    plotted = select_drawn(len(gains.a))
    axes.plot(gains.cl_imp[plotted], gains.mt_imp[plotted] > 0, "|", color=GREY, alpha=0.5)
    axes.set(ylim=(-0.05, 1.05), ylabel=f"Probability that {result.get_label(y)} improves")
    return caption + _mark_threshold(axes, result, x, y)


def plot_rank_correlation(result: ExperimentResult) -> Charts:
    """The paper's Figures 2 to 9. Points are numbered in the systems' order."""
    return _plot_each_pair("correlation", result, result.analysis, 4.3, _draw_ranks)


def plot_improvement_threshold(result: ExperimentResult) -> Charts:
    """The paper's Figures 10 to 12."""
    return _plot_each_pair("threshold", result, get_analysis(result).directed, 3.5, _draw_gains)


def plot_improvement_probability(result: ExperimentResult) -> Charts:
    directed = get_analysis(result).directed
    return _plot_each_pair("improvement-chance", result, directed, 3.1, _draw_probability)
