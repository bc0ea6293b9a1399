"""The figures that compare finished studies."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from drm_core.experiment.metrics import get_label
from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES, CURVE
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREEN,
    GREY,
    ORANGE,
    Chart,
    add_legend_below,
    create_chart,
)
from drm_core.studies.reordering.comparison.slopes import (
    QUANTITY_COLUMNS,
    SLOPE_COLUMNS,
    SLOPE_SCOPES,
    Comparison,
    get_headline_slope,
)

_LABEL_WIDTH = 25  # characters
_STYLES = {
    BOTH_PAIR_TYPES: (BLUE, "o", "learning curve"),
    "hd": (GREEN, "s", PAIR_TYPES["hd"]),
    "dd": (ORANGE, "D", PAIR_TYPES["dd"]),
}
_ROW_OFFSETS = {BOTH_PAIR_TYPES: 0.0, "hd": -0.14, "dd": 0.14}


def _write_slopes_caption(comparison: Comparison) -> str:
    effects = comparison.effects
    caption = (
        "Each point is the BLEU that one more point of the classifier's score adds in an "
        "experiment, and its bar is the 95 % interval. "
        "A bar that crosses the vertical line cannot be told from zero."
    )
    if len(effects.groupby(QUANTITY_COLUMNS)) > 1:
        caption += " The panels show different quantities, which cannot be compared."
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


def _draw_slopes(
    axes: Axes, comparison: Comparison, rows: pd.DataFrame, labels: dict[str, str]
) -> None:
    """Draw `rows` of one quantity. `labels` maps each experiment to its wrapped label."""
    experiments = rows["experiment"].unique()
    for index, experiment in enumerate(experiments):
        for _, row in rows[rows["experiment"] == experiment].iterrows():
            colour, marker, _ = _STYLES[row["pair_type"]]
            y, slope = index + _ROW_OFFSETS[row["pair_type"]], get_headline_slope(row)
            axes.hlines(y, slope.low, slope.high, color=colour)
            fill = colour if row["covers_sentences"] else "white"
            axes.plot(slope.value, y, marker, color=colour, markerfacecolor=fill, zorder=3)
            if row["run_count"] > 1:
                values = comparison.select_seeds(row)[SLOPE_COLUMNS[row["slope_kind"]][0]]
                axes.plot(values, np.full(len(values), y), "|", color=GREY, markersize=11)
    axes.set_yticks(range(len(experiments)), [labels[each] for each in experiments], fontsize=9)
    axes.set_ylim(len(experiments) - 0.5, -0.5)
    axes.locator_params("x", nbins=4)
    axes.grid(False, axis="y")
    axes.axvline(0, color="black", linewidth=0.8)
    intrinsic, kind = rows[QUANTITY_COLUMNS].iloc[0]
    axes.set_xlabel(
        f"BLEU per point of {get_label(intrinsic)},\n{SLOPE_SCOPES[kind]}", fontsize=9.5
    )


def plot_slopes(comparison: Comparison) -> Chart | None:
    """Return a chart with a panel for each intrinsic metric and kind of slope."""
    effects = comparison.effects
    if effects.empty:
        return None
    labels = {
        label: textwrap.fill(label, _LABEL_WIDTH, max_lines=5, placeholder="…")
        for label in effects["experiment"]
    }
    row_height = 0.18 + 0.15 * max(2, *(label.count("\n") + 1 for label in labels.values()))
    groups = [rows for _, rows in effects.groupby(QUANTITY_COLUMNS, sort=False)]
    row_counts = [rows["experiment"].nunique() for rows in groups]
    has_legend = (effects["pair_type"] != BOTH_PAIR_TYPES).any()
    height = 0.8 * len(groups) + row_height * sum(row_counts) + 0.1 + 0.35 * has_legend
    with create_chart("slopes", _write_slopes_caption(comparison), COLUMN_WIDTH, height) as chart:
        panels = chart.figure.subplots(len(groups), squeeze=False, height_ratios=row_counts)[:, 0]
        for axes, rows in zip(panels, groups, strict=True):
            _draw_slopes(axes, comparison, rows, labels)
        for pair_type in effects["pair_type"].unique() if has_legend else []:
            colour, marker, name = _STYLES[pair_type]
            panels[0].plot([], [], marker, color=colour, label=name)
        add_legend_below(chart, list(panels))
    return chart


def plot_gains(comparison: Comparison) -> list[Chart]:
    """Return a chart for each experiment: its learning curve, or else the paper's classifiers."""
    charts, means = [], comparison.system_means.dropna(subset=["accuracy", "bleu_gain"])
    for number, label in enumerate(comparison.labels, 1):
        systems = means[means["experiment"] == label]
        has_curve = systems.loc[systems["system"].isin(CURVE), "system"].nunique() > 1
        systems = systems[systems["system"].isin(CURVE if has_curve else TABLE_4)]
        if systems.empty:
            continue
        intrinsic = systems["intrinsic"].iloc[0]
        scope = " under one seed" if systems["run"].nunique() > 1 else ""
        caption = (
            f"{label}. Each point is one classifier{scope}, and its "
            "bar is the 95 % interval of its gain over the baseline, which has no classifier."
        )
        with create_chart(f"gains-{number}", caption, COLUMN_WIDTH, 3.1) as chart:
            axes = chart.figure.subplots()
            for pair_type, rows in systems.groupby("pair_type", sort=False):
                colour, marker, name = _STYLES[pair_type]
                x = 100 * rows[intrinsic]
                axes.vlines(x, rows["gain_low"], rows["gain_high"], color=colour, linewidth=0.8)
                axes.plot(x, rows["bleu_gain"], marker, color=colour, markersize=4.5, label=name)
            axes.axhline(0, color="black", linewidth=0.8)
            axes.set_xlabel(f"Classifier's {get_label(intrinsic)} (%)")
            axes.set_ylabel("BLEU gain over the baseline")
            add_legend_below(chart, [axes])
        charts.append(chart)
    return charts
