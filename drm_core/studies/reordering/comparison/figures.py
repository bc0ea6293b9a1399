"""The figures that compare finished studies."""

import textwrap

import numpy as np

from drm_core.reordering.catalogue import TABLE_4
from drm_core.reordering.curve import BOTH_PAIR_TYPES, CURVE
from drm_core.reordering.pairs import PAIR_TYPES
from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREEN,
    GREY,
    ORANGE,
    Chart,
    add_legend_below,
    create_chart,
    finish_rows,
)
from drm_core.studies.reordering.comparison.runs import RunComparison

_LABEL_WIDTH = 25  # characters
_STYLES = {
    BOTH_PAIR_TYPES: (BLUE, "o", "learning curve"),
    "hd": (GREEN, "s", PAIR_TYPES["hd"]),
    "dd": (ORANGE, "D", PAIR_TYPES["dd"]),
}
_ROW_OFFSETS = {BOTH_PAIR_TYPES: 0.0, "hd": -0.14, "dd": 0.14}


def _write_slopes_caption(comparison: RunComparison) -> str:
    effects = comparison.effects
    caption = (
        "Each point is the BLEU that one more point of accuracy adds in an experiment, and its bar "
        "is the 95 % interval. A bar that crosses the vertical line cannot be told from zero."
    )
    if (effects["run_count"] > 1).any():
        caption += " Grey ticks are the single seeds of a pooled experiment."
    if (effects["pair_type"] != BOTH_PAIR_TYPES).any():
        caption += (
            " An experiment without a learning curve has a point for each kind of word pair: "
            "a word and its head (head-dep), or two words with one head (dep-dep)."
        )
    if not effects["covers_sentences"].all():
        caption += " A hollow point's bar leaves out the choice of test sentences."
    return caption


def plot_slopes(comparison: RunComparison) -> Chart | None:
    effects, run_effects = comparison.effects, comparison.run_effects
    if effects.empty:
        return None
    experiments = [e for e in comparison.experiments if e.label in set(effects["experiment"])]
    labels = [
        textwrap.fill(e.label, _LABEL_WIDTH, max_lines=5, placeholder="…") for e in experiments
    ]
    row_height = 0.18 + 0.15 * max(2, *(label.count("\n") + 1 for label in labels))
    has_legend = (effects["pair_type"] != BOTH_PAIR_TYPES).any()
    height = max(0.8 + row_height * len(labels), 1.6) + 0.35 * has_legend
    with create_chart("slopes", _write_slopes_caption(comparison), COLUMN_WIDTH, height) as chart:
        axes = chart.figure.subplots()
        for index, (label, runs) in enumerate(experiments):
            seeds = run_effects[run_effects["run"].isin([run.name for run in runs])]
            for row in effects[effects["experiment"] == label].itertuples():
                colour, marker, _ = _STYLES[row.pair_type]
                y = index + _ROW_OFFSETS[row.pair_type]
                axes.hlines(y, row.slope_low, row.slope_high, color=colour)
                fill = colour if row.covers_sentences else "white"
                axes.plot(row.slope, y, marker, color=colour, markerfacecolor=fill, zorder=3)
                if row.run_count > 1:
                    slopes = seeds.loc[seeds["pair_type"] == row.pair_type, "slope"]
                    axes.plot(slopes, np.full(len(slopes), y), "|", color=GREY, markersize=11)
        for pair_type in effects["pair_type"].unique() if has_legend else []:
            colour, marker, name = _STYLES[pair_type]
            axes.plot([], [], marker, color=colour, label=name)
        axes.set_yticks(range(len(labels)), labels, fontsize=9)
        axes.set_ylim(-0.5, len(labels) - 0.5)
        axes.locator_params("x", nbins=4)
        axes.grid(False, axis="y")
        finish_rows(chart, axes, "BLEU per accuracy point")
    return chart


def plot_gains(comparison: RunComparison) -> list[Chart]:
    """Return a chart for each experiment: its learning curve, or else the paper's classifiers."""
    charts, means = [], comparison.system_means.dropna(subset=["accuracy", "bleu_gain"])
    for number, (label, runs) in enumerate(comparison.experiments, 1):
        systems = means[means["run"].isin([run.name for run in runs])]
        has_curve = systems.loc[systems["system"].isin(CURVE), "system"].nunique() > 1
        systems = systems[systems["system"].isin(CURVE if has_curve else TABLE_4)]
        if systems.empty:
            continue
        caption = (
            f"{label}. Each point is one classifier{' under one seed' * (len(runs) > 1)}, and its "
            "bar is the 95 % interval of its gain over the baseline, which has no classifier."
        )
        with create_chart(f"gains-{number}", caption, COLUMN_WIDTH, 3.1) as chart:
            axes = chart.figure.subplots()
            for pair_type, rows in systems.groupby("pair_type", sort=False):
                colour, marker, name = _STYLES[pair_type]
                x = 100 * rows["accuracy"]
                axes.vlines(x, rows["gain_low"], rows["gain_high"], color=colour, linewidth=0.8)
                axes.plot(x, rows["bleu_gain"], marker, color=colour, markersize=4.5, label=name)
            axes.axhline(0, color="black", linewidth=0.8)
            axes.set(xlabel="Classifier's accuracy (%)", ylabel="BLEU gain over the baseline")
            add_legend_below(chart, [axes])
        charts.append(chart)
    return charts
