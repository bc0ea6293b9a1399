"""The figures of the quality-estimation study."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from drm_core.nlp.estimation.catalogue import (
    HIGH,
    LENGTH,
    LENGTH_AND_WORDS,
    LOW,
    MEAN,
    ONE_CYCLE,
    PAPER_CURVES,
)
from drm_core.reporting.effect_figures import plot_effect
from drm_core.reporting.figure_style import (
    BLUE,
    COLUMN_WIDTH,
    GREY,
    ORANGE,
    Chart,
    add_legend_below,
    create_chart,
    finish_rows,
)
from drm_core.reporting.labels import capitalise_label
from drm_core.studies.quality_estimation.description import SIDE_NAMES
from drm_core.studies.quality_estimation.findings import WORDING, format_r, get_comparison
from drm_core.studies.quality_estimation.study import QualityStudy

_ROLE_LABELS = {HIGH: "accurate (high)", LOW: "weak (low)"}


def _compute_error_bars(table: pd.DataFrame, value: str, low: str, high: str) -> pd.DataFrame:
    return pd.DataFrame([table[value] - table[low], table[high] - table[value]]).clip(lower=0)


def _draw_differences(axes: Axes, table: pd.DataFrame, rows: Any, **style: Any) -> None:
    bars = _compute_error_bars(table, "difference", "low", "high")
    axes.errorbar(table["difference"], rows, xerr=bars, fmt="o", **{"color": BLUE} | style)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def plot_answer(study: QualityStudy) -> Chart:
    catalogue = study.catalogue
    pairs = {
        "Adding words\nto length": (LENGTH_AND_WORDS, LENGTH),
        "Adding syntax trees\nto length and words": catalogue.syntax_pair,
    }
    if catalogue.parser_pairs:
        pairs["An accurate parser\nin place of a weak one"] = catalogue.parser_pairs[0]
    table = pd.DataFrame([get_comparison(study, pair) for pair in pairs.values()]).astype(float)
    names = [
        f"{name}\n(r: {format_r(study, before)} → {format_r(study, after)})"
        for name, (after, before) in pairs.items()
    ]
    caption = (
        "What each step adds to quality estimation. A point is the change in Pearson's r, and its "
        "bar is the 95 % interval: a bar that crosses the line at 0 shows no clear change. The "
        "first row uses no syntax, and gives the scale."
    )
    with create_chart("answer", caption, COLUMN_WIDTH, 0.7 + 0.7 * len(pairs)) as chart:
        axes = chart.figure.subplots()
        _draw_differences(axes, table[:1], names[:1], color=GREY, capsize=3)
        _draw_differences(axes, table[1:], names[1:], capsize=3)
        axes.margins(y=0.25)
        finish_rows(chart, axes, "Change in Pearson's r")
    return chart


def plot_labels(study: QualityStudy) -> Chart:
    caption = "The scores to predict. A bar is the percentage of segments in one range of scores."
    with create_chart("labels", caption, COLUMN_WIDTH, 2.6) as chart:
        axes = chart.figure.subplots()
        sns.histplot(study.segments, x="label", stat="percent", bins=20, color=BLUE, ax=axes)
        axes.set(xlabel=f"{capitalise_label(study.label)} of a segment", ylabel="Segments (%)")
    return chart


def plot_learning_curves(study: QualityStudy) -> list[Chart]:
    return [_plot_learning_curve(study, side) for side in study.inputs.trained_sides]


def _plot_learning_curve(study: QualityStudy, side: str) -> Chart:
    parsers = study.parsers[study.parsers["side"] == side]
    curve = study.qe_curve[study.qe_curve["side"] == side]
    caption = (
        f"Parsers for the {SIDE_NAMES[side]}. A point is one parser's F1 on the treebank's test "
        "trees, and its bar is the 95 % interval."
    )
    with create_chart(f"learning-curve-{side}", caption, COLUMN_WIDTH, 3.5) as chart:
        axes = chart.figure.subplots()
        bars = _compute_error_bars(curve, "f1", "f1_low", "f1_high")
        style = {"fmt": "o-", "markersize": 4, "color": BLUE, "label": "this study"}
        axes.errorbar(curve["train_size"], curve["f1"], bars, **style)
        control = parsers[parsers["role"] == ONE_CYCLE]
        axes.plot(control["train_size"], control["f1"], "s", color=ORANGE, label="one cycle")
        if paper := PAPER_CURVES.get(study.inputs.languages[side]):
            axes.plot(list(paper), list(paper.values()), "x:", color=GREY, label="the paper")
        chosen = parsers[parsers["role"].isin(_ROLE_LABELS)]
        axes.plot(chosen["train_size"], chosen["f1"], "o", color="black", fillstyle="none", ms=9)
        chart.add_labels(axes, chosen["train_size"], chosen["f1"], chosen["role"].map(_ROLE_LABELS))
        axes.set(xscale="log", xlabel="Training trees", ylabel="Parser F1")
        axes.margins(0.12, 0.22)
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        add_legend_below(chart, [axes])
    return chart


def plot_systems(study: QualityStudy) -> Chart:
    table = study.qe_systems[study.qe_systems["system"] != MEAN]
    specs = study.catalogue.specs
    has_trees = np.array([name in specs and bool(specs[name].trees) for name in table["system"]])
    caption = (
        "Each system's correlation with the true scores. A point is Pearson's r, and its bar is "
        "the 95 % interval. The systems share their test segments, so differences between them "
        "can be more certain than these bars suggest."
    )
    if has_paper := table["paper_pearson_r"].notna().any():
        caption += " The paper used other segments and treebanks, so its figures are only a guide."
    with create_chart("qe-systems", caption, COLUMN_WIDTH, 1.1 + 0.21 * len(table)) as chart:
        axes, rows = chart.figure.subplots(), np.arange(len(table))
        for mask, colour, label in ((~has_trees, ORANGE, "no trees"), (has_trees, BLUE, "trees")):
            bars = _compute_error_bars(table[mask], "pearson_r", "pearson_r_low", "pearson_r_high")
            style = {"fmt": "o", "markersize": 4, "color": colour, "label": label}
            axes.errorbar(table["pearson_r"][mask], rows[mask], xerr=bars, **style)
        if has_paper:
            axes.plot(table["paper_pearson_r"], rows, "x", color=GREY, label="the paper")
        axes.set_yticks(rows, table["system"], fontsize=9)
        axes.margins(y=0.03)
        finish_rows(chart, axes, "Pearson's r")
    return chart


def plot_parser_effects(study: QualityStudy) -> list[Chart]:
    """Return the equivalence tests and each side's curve; nothing without a treebank."""
    charts = [_plot_equivalence(study)] if study.curves else []
    for side, curve in study.curves.items():
        chart = plot_effect(curve.effects, "f1", "pearson_r", WORDING, None, {}, f"qe-curve-{side}")
        chart.caption = f"Parsing the {SIDE_NAMES[side]}. {chart.caption}"
        charts.append(chart)
    return charts


def _plot_equivalence(study: QualityStudy) -> Chart:
    table, margin = study.equivalence, study.settings.equivalence_margin
    caption = (
        "What the accurate parser adds. A point is the difference in r between two systems, and "
        f"its bar is the 90 % interval. A bar inside the grey band of ±{margin:g} means equivalent."
    )
    with create_chart("equivalence", caption, COLUMN_WIDTH, 1 + 0.3 * len(table)) as chart:
        axes = chart.figure.subplots()
        axes.axvspan(-margin, margin, color="0.9", zorder=0)
        _draw_differences(axes, table, table["system_a"] + " − " + table["system_b"])
        axes.tick_params(labelsize=9)
        axes.margins(0.1)
        finish_rows(chart, axes, "Difference in Pearson's r")
    return chart
