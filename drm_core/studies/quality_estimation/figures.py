"""The figures of the quality-estimation study."""

from collections.abc import Mapping

import pandas as pd
import seaborn as sns
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from drm_core.experiment.metrics import capitalise_label
from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.estimation.catalogue import (
    HIGH,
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
)
from drm_core.reporting.forest_figure import create_forest
from drm_core.statistics.contrasts import Estimate
from drm_core.studies.quality_estimation.description import SIDE_NAMES

_ROLE_LABELS = {HIGH: "accurate (high)", LOW: "weak (low)"}


def _list_rows(labels: pd.Series, table: pd.DataFrame, *columns: str) -> list[tuple[str, Estimate]]:
    """`columns` are those of the value and of its bounds."""
    estimates = (Estimate(*row) for row in table[list(columns)].to_numpy(float))
    return list(zip(labels, estimates, strict=True))


def plot_answer(steps: Mapping[str, Estimate]) -> Chart:
    caption = (
        "What each step adds to quality estimation. A point is the change in Pearson's r, and its "
        "bar is the 95 % interval: a bar that crosses the line at 0 shows no clear change. The "
        "first row uses no syntax, and gives the scale."
    )
    rows, colours = list(steps.items()), [GREY, BLUE, BLUE][: len(steps)]
    with create_forest("answer", caption, rows, "Change in Pearson's r", colours) as forest:
        return forest.chart


def plot_labels(segments: pd.DataFrame, label: str) -> Chart:
    caption = "The scores to predict. A bar is the percentage of segments in one range of scores."
    with create_chart("labels", caption, COLUMN_WIDTH, 2.6) as chart:
        axes = chart.figure.subplots()
        sns.histplot(segments, x="label", stat="percent", bins=20, color=BLUE, ax=axes)
        axes.set(xlabel=f"{capitalise_label(label)} of a segment", ylabel="Segments (%)")
    return chart


def plot_learning_curves(parsers: pd.DataFrame, curves: pd.DataFrame) -> list[Chart]:
    """The tables are parsers.csv and qe_curve.csv."""
    return [
        _plot_learning_curve(side, rows, curves[curves["side"] == side])
        for side, rows in parsers.groupby("side", sort=False)
    ]


def _plot_learning_curve(side: str, parsers: pd.DataFrame, curve: pd.DataFrame) -> Chart:
    caption = (
        f"Parsers for the {SIDE_NAMES[side]}. A point is one parser's F1 on the treebank's test "
        "trees, and its bar is the 95 % interval."
    )
    with create_chart(f"learning-curve-{side}", caption, COLUMN_WIDTH, 3.5) as chart:
        axes = chart.figure.subplots()
        bars = abs(curve[["f1_low", "f1_high"]].to_numpy().T - curve["f1"].to_numpy())
        style = {"fmt": "o-", "markersize": 4, "color": BLUE, "label": "this study"}
        axes.errorbar(curve["train_size"], curve["f1"], bars, **style)
        control = parsers[parsers["role"] == ONE_CYCLE]
        axes.plot(control["train_size"], control["f1"], "s", color=ORANGE, label="one cycle")
        if paper := PAPER_CURVES.get(parsers["language"].iloc[0]):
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


def plot_systems(systems: pd.DataFrame, tree_systems: list[str]) -> Chart:
    table = systems[systems["system"] != MEAN]
    caption = (
        "Each system's correlation with the true scores. A point is Pearson's r, and its bar is "
        "the 95 % interval. The systems share their test segments, so differences between them "
        "can be more certain than these bars suggest."
    )
    if has_paper := table["paper_pearson_r"].notna().any():
        caption += " The paper used other segments and treebanks, so its figures are only a guide."
    rows = _list_rows(table["system"], table, "pearson_r", "pearson_r_low", "pearson_r_high")
    colours = [BLUE if name in tree_systems else ORANGE for name in table["system"]]
    with create_forest("qe-systems", caption, rows, "Pearson's r", colours) as (chart, axes, y):
        for colour, label in ((ORANGE, "no trees"), (BLUE, "trees")):
            axes.plot([], [], "o", color=colour, label=label)
        if has_paper:
            axes.plot(table["paper_pearson_r"], y, "x", color=GREY, label="the paper")
    return chart


def plot_parser_effects(
    curves: Mapping[str, ExperimentResult], equivalence: pd.DataFrame
) -> list[Chart]:
    """Return the equivalence tests and each side's curve; nothing without a treebank."""
    charts = [_plot_equivalence(equivalence)] if curves else []
    for side, curve in curves.items():
        charts.append(plot_effect(curve, {}, f"qe-curve-{side}"))
        charts[-1].caption = f"Parsing the {SIDE_NAMES[side]}. {charts[-1].caption}"
    return charts


def _plot_equivalence(table: pd.DataFrame) -> Chart:
    margin, labels = table["margin"].iloc[0], table["system_a"] + " − " + table["system_b"]
    caption = (
        "What the accurate parser adds. A point is the difference in r between two systems, and "
        f"its bar is the 90 % interval. A bar inside the grey band of ±{margin:g} means equivalent."
    )
    rows, axis_label = (
        _list_rows(labels, table, "difference", "low", "high"),
        "Difference in Pearson's r",
    )
    with create_forest("equivalence", caption, rows, axis_label, [BLUE] * len(rows)) as forest:
        forest.axes.axvspan(-margin, margin, color="0.9", zorder=0)
    return forest.chart
