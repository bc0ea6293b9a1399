"""The reordering study's figures."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import MaxNLocator

from drm_core.experiment.metrics import get_label
from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.reordering.curve import CURVE_CONSTANT, CURVE_ORACLE
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.reporting.effect_figures import plot_effect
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
from drm_core.reporting.forest_figure import create_forest
from drm_core.statistics.contrasts import estimate_differences
from drm_core.studies.reordering.families import Families
from drm_core.studies.reordering.names import PAIR_TYPE_NAMES


def plot_answer(result: ExperimentResult, headline: ExperimentResult | None) -> Chart:
    """BLEU against the classifier's score, or each system's gain if there is no line."""
    if not headline:
        return plot_gains(result, "answer")
    return plot_effect(headline, {CURVE_CONSTANT: "constant", CURVE_ORACLE: "oracle"}, "answer")


def plot_sentence_lengths(lengths: pd.DataFrame) -> Chart:
    caption = "Each line shows how the sentences of one split are distributed over source lengths."
    with create_chart("sentence-lengths", caption, COLUMN_WIDTH, 2.8) as chart:
        axes = chart.figure.subplots()
        counts = pd.crosstab(lengths["tokens"], lengths["split"])
        counts = counts.reindex(range(counts.index.min(), counts.index.max() + 1), fill_value=0)
        for split, colour in (("train", BLUE), ("tune", ORANGE), ("test", GREEN)):
            percent = 100 * counts[split] / counts[split].sum()
            axes.step(counts.index, percent, where="mid", color=colour, label=split)
        axes.set(xlabel="Source tokens in a sentence", ylabel="Sentences (% of the split)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        add_legend_below(chart, [axes])
    return chart


def plot_paper_classifiers(table: pd.DataFrame) -> Chart | None:
    """`table` is `Study.paper_accuracies`."""
    if table.empty:
        return None
    caption = (
        "Each point is one of the paper's classifiers, and a line joins those with the same "
        "features. A bar is the 95 % interval of its accuracy over test sentences."
    )
    with create_chart("classifiers", caption, COLUMN_WIDTH, 4.6) as chart:
        panels = list(chart.figure.subplots(2, 1, sharex=True))
        for axes, pair_type in zip(panels, PAIR_TYPES, strict=True):
            styles = zip(("lex", "syn", "both"), (BLUE, ORANGE, GREEN), "os^", strict=True)
            for offset, (features, colour, marker) in enumerate(styles, -1):
                rows = table[(table["pair_type"] == pair_type) & (table["features"] == features)]
                x = np.log2(rows["fraction"].to_numpy(float)) + 0.05 * offset
                axes.vlines(x, rows["low"], rows["high"], color=colour, linewidth=1)
                axes.plot(x, 100 * rows["accuracy"], color=colour, marker=marker, label=features)
            axes.set(ylabel="Accuracy (%)", title=PAIR_TYPE_NAMES[pair_type].capitalize())
        panels[-1].set_xticks([-2, -1, 0], ["a quarter", "half", "all"])
        panels[-1].set_xlabel("Training data")
        add_legend_below(chart, panels)
    return chart


def plot_gains(result: ExperimentResult, name: str = "systems") -> Chart:
    bleu = result.scores["bleu"]
    rows = list(zip(result.names, estimate_differences(bleu, 0), strict=True))
    caption = (
        "Each large point is a system's BLEU minus the baseline's, and its bar is the 95 % "
        "interval. A small cross is one tuning run."
    )
    with create_forest(name, caption, rows, "BLEU gain over the baseline") as forest:
        forest.axes.plot(
            bleu.runs - bleu.runs[0], forest.positions, "x", color=GREY, markersize=3.5
        )
    return forest.chart


def plot_metric_agreement(agreement: pd.DataFrame) -> Chart:
    caption = (
        "Each cell is the rank correlation ρ of two scores over the 18 systems, within their pair "
        "types. Unlike in the tables, 1 is perfect agreement for every score. The values are "
        "exploratory: each is about as uncertain as the correlations above, and the largest of so "
        "many is partly chance. "
        "Balanced accuracy is the mean recall of the two orders, MCC their correlation with the "
        "truth, and AUC the area under the ROC curve. The Brier score is the squared error of the "
        "probabilities, and RIBES scores word order."
    )
    cells = agreement.pivot_table(
        "partial_rho", "intrinsic", "extrinsic", sort=False, dropna=False
    ).rename(index=get_label, columns=get_label)
    with create_chart("metric-agreement", caption, COLUMN_WIDTH, 3.2) as chart:
        axes = chart.figure.subplots()
        sns.heatmap(cells, vmin=-1, vmax=1, cmap="vlag_r", annot=True, fmt="z.2f", ax=axes)
        axes.set(xlabel="", ylabel="")
        axes.grid(False)
    return chart


def plot_ladder(ladder: pd.DataFrame) -> Chart:
    caption = (
        "Each point is one classifier: its BLEU minus that of constant probabilities, against its "
        "macro-F1. A bar is the 95 % interval."
    )
    with create_chart("ladder", caption, COLUMN_WIDTH, 3.4) as chart:
        axes, x, y = chart.figure.subplots(), 100 * ladder["macro_f1"], ladder["gain_over_constant"]
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.vlines(x, ladder["gain_low"], ladder["gain_high"], color=BLUE, linewidth=1.2)
        axes.scatter(x, y, color=BLUE)
        axes.set(xlabel="Macro-F1 on head-dep pairs (%)", ylabel="BLEU gain over constant")
        axes.margins(0.12)
        chart.add_labels(axes, x, y, ladder["system"])
    return chart


def plot_user_systems(
    result: ExperimentResult, families: Families, table: pd.DataFrame
) -> list[Chart]:
    """Plot the rows of own_classifiers.csv on the line of each pair type that has one."""
    charts = []
    for pair_type, rows in table[table["residual"].notna()].groupby("pair_type", sort=False):
        fitted = families[pair_type].effects.systems.tolist()
        family = result.select(fitted, [*rows["system"], BASELINE], [*families[pair_type].scores])
        chart = plot_effect(family, {}, f"own-classifiers-{pair_type.replace('+', '-')}")
        chart.caption = chart.caption.replace("are controls", "are your classifiers")
        charts.append(chart)
    return charts
