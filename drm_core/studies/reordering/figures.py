"""The reordering study's figures."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import MaxNLocator

from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.reordering.curve import CURVE_CONSTANT, CURVE_ORACLE
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.reporting.effect_figures import Controls, plot_effect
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
from drm_core.reporting.labels import get_label
from drm_core.reporting.power_figures import plot_power
from drm_core.statistics.resampling import compute_interval
from drm_core.studies.reordering.findings import PAIR_TYPE_NAMES, select_headline
from drm_core.studies.reordering.study import Study
from drm_core.studies.reordering.tasks.predictors import PAPER

_CONTROL_LABELS = {BASELINE: BASELINE, CURVE_CONSTANT: "constant", CURVE_ORACLE: "oracle"}


def plot_answer(study: Study) -> Chart:
    """BLEU against the classifier's score, or each system's gain if there is no line."""
    if not (headline := select_headline(study)):
        return plot_gains(study, name="answer")
    effects, _, intrinsic = headline
    names = [name for name in _CONTROL_LABELS if name in study.plan.names]
    points = 100 * study.system_means.set_index("system").loc[names, intrinsic]
    controls = Controls(
        [_CONTROL_LABELS[name] for name in names],
        points.to_numpy(float),
        study.select_scores(names, ["bleu"])["bleu"],
    )
    return plot_effect(effects, intrinsic, "bleu", controls=controls, labels={}, name="answer")


def plot_detectable_gains(study: Study) -> Chart | None:
    headline = select_headline(study)
    return plot_power(headline[1], headline[2], "bleu") if headline else None


def plot_sentence_lengths(study: Study) -> Chart:
    caption = "Each line shows how the sentences of one split are distributed over source lengths."
    with create_chart("sentence-lengths", caption, COLUMN_WIDTH, 2.8) as chart:
        axes = chart.figure.subplots()
        counts = pd.crosstab(*(study.sentence_lengths[name] for name in ("tokens", "split")))
        counts = counts.reindex(range(counts.index.min(), counts.index.max() + 1), fill_value=0)
        for split, colour in (("train", BLUE), ("tune", ORANGE), ("test", GREEN)):
            percent = 100 * counts[split] / counts[split].sum()
            axes.step(counts.index, percent, where="mid", color=colour, label=split)
        axes.set(xlabel="Source tokens in a sentence", ylabel="Sentences (% of the split)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        add_legend_below(chart, [axes])
    return chart


def plot_paper_classifiers(study: Study) -> Chart | None:
    table = study.classifiers[study.classifiers["kind"] == PAPER]
    if table.empty:
        return None
    scores = study.resample_classifiers(table["system"].tolist(), ["accuracy"])["accuracy"]
    assert scores.resampled is not None
    low, high = compute_interval(100 * scores.resampled.mean(axis=-1))
    table = table.assign(low=low, high=high)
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


def plot_gains(study: Study, name: str = "systems") -> Chart:
    means = study.system_means
    runs = study.scores["bleu"].runs - study.scores["bleu"].runs[0]
    caption = (
        "Each large point is a system's BLEU minus the baseline's, and its bar is the 95 % "
        "interval. A small cross is one tuning run."
    )
    with create_chart(name, caption, COLUMN_WIDTH, 1.1 + 0.19 * len(means)) as chart:
        axes, rows = chart.figure.subplots(), np.arange(len(means))
        axes.hlines(rows, means["gain_low"], means["gain_high"], color=BLUE, linewidth=1.2)
        axes.plot(runs, rows, "x", color=GREY, markersize=3.5)
        axes.plot(means["bleu_gain"], rows, "o", color=BLUE, markersize=5)
        axes.set_yticks(rows, means["system"], fontsize=9)
        axes.set_ylim(-0.7, len(means) - 0.3)
        finish_rows(chart, axes, "BLEU gain over the baseline")
    return chart


def plot_metric_agreement(study: Study) -> Chart:
    caption = (
        "Each cell is the rank correlation ρ of two scores over the 18 systems, within their pair "
        "types. Unlike in the tables, 1 is perfect agreement for every score. The values are "
        "exploratory: each is about as uncertain as the correlations above, and the largest of so "
        "many is partly chance. "
        "Balanced accuracy is the mean recall of the two orders, MCC their correlation with the "
        "truth, and AUC the area under the ROC curve. The Brier score is the squared error of the "
        "probabilities, and RIBES scores word order."
    )
    cells = study.metric_agreement.pivot_table(
        "partial_rho", "intrinsic", "extrinsic", sort=False, dropna=False
    ).rename(index=get_label, columns=get_label)
    with create_chart("metric-agreement", caption, COLUMN_WIDTH, 3.2) as chart:
        axes = chart.figure.subplots()
        sns.heatmap(cells, vmin=-1, vmax=1, cmap="vlag_r", annot=True, fmt="z.2f", ax=axes)
        axes.set(xlabel="", ylabel="")
        axes.grid(False)
    return chart


def plot_ladder(study: Study) -> Chart:
    rungs = study.ladder
    caption = (
        "Each point is one rung: its BLEU minus that of constant probabilities, against its "
        "macro-F1. A bar is the 95 % interval."
    )
    with create_chart("ladder", caption, COLUMN_WIDTH, 3.4) as chart:
        axes, x, y = chart.figure.subplots(), 100 * rungs["macro_f1"], rungs["gain_over_constant"]
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.vlines(x, rungs["gain_low"], rungs["gain_high"], color=BLUE, linewidth=1.2)
        axes.scatter(x, y, color=BLUE)
        axes.set(xlabel="Macro-F1 on head-dep pairs (%)", ylabel="BLEU gain over constant")
        axes.margins(0.12)
        chart.add_labels(axes, x, y, rungs["system"])
    return chart
