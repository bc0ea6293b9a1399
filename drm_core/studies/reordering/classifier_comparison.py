"""The user's classifiers against the baseline, the best built-in one and the learning curve."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.metrics.registry import METRICS
from drm_core.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.reordering.curve import BOTH_PAIR_TYPES, CURVE
from drm_core.reporting.effect_figures import Controls, plot_effect
from drm_core.reporting.figure_style import Chart
from drm_core.reporting.labels import get_label
from drm_core.reporting.tables import Column, Table, show_table
from drm_core.reporting.wording import format_estimate
from drm_core.statistics.contrasts import Estimate, estimate_difference
from drm_core.statistics.effects import estimate_residuals
from drm_core.studies.reordering.effect_tables import select_effects
from drm_core.studies.reordering.tasks.predictors import EXTRA
from drm_core.studies.reordering.tasks.selection import load_tuning_bleu
from drm_core.studies.reordering.translation_systems import check_system

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study

_LINE_NAMES = {
    BOTH_PAIR_TYPES: "the top of the learning curve",
    "hd": "the line through the paper's head-dep classifiers",
    "dd": "the line through the paper's dep-dep classifiers",
}
_ESTIMATES = {
    "bleu_gain": "BLEU gain over the baseline",
    "gain_over_best": "BLEU gain over the best built-in",
    "residual": "BLEU minus the prediction",
}
COLUMNS: dict[str, Column | str] = {
    "system": "System",
    "pair_type": "Pair type",
    "accuracy": Column("Accuracy (%)", decimals=1, scale=100),
    "best_built_in": "Best built-in",
    "predicted_bleu": Column(
        "Predicted BLEU (95 % prediction interval)",
        interval=("predicted_bleu_low", "predicted_bleu_high"),
    ),
    "bleu": "BLEU",
}
COLUMNS |= {
    name: Column(
        f"{heading} (95 % interval)", signed=True, interval=(f"{name}_low", f"{name}_high")
    )
    for name, heading in _ESTIMATES.items()
}


def list_user_systems(study: Study) -> list[str]:
    """Return the systems that the user added, `neural` among them."""
    predictors = study.plan.predictors
    return [name for name, each in predictors.items() if each.kind == EXTRA and name != RICH]


def choose_best_built_in(study: Study) -> str | None:
    """Return the built-in classifier with the highest tuning BLEU, of those in the study."""
    # The curve's others are the same classifier on less data, and could lead only by chance.
    curve = [name for name in CURVE if name in study.plan.predictors]
    names = [*TABLE_4, RICH, *([] if study.has_systems([RICH]) else curve[-1:])]
    scores = load_tuning_bleu(study.plan, study.runner).filter(names)
    return str(scores.idxmax()) if len(scores) else None


def compare_systems(study: Study, first: str, second: str) -> pd.DataFrame:
    """Return `first` minus `second` in each metric, with intervals over sentences and runs."""
    for name in (first, second):
        check_system(study, name)
    indices = study.plan.names.index(first), study.plan.names.index(second)
    rows = [
        (metric, *scores.means[list(indices)], *estimate_difference(scores, *indices))
        for metric, scores in study.scores.items()
        if metric not in METRICS or not METRICS[metric].is_exploratory
    ]
    columns = ["metric", "first", "second", "difference", "low", "high", "p"]
    return pd.DataFrame(rows, columns=columns)


def _estimate_residual(study: Study, system: str, pair_type: str) -> Estimate:
    """Accuracies on different pairs are not comparable, so the line is that of `pair_type`."""
    if pair_type not in study.family_effects:
        return Estimate(np.nan)
    family = list(study.family_effects[pair_type].top_systems)
    effects = select_effects(study, [*family, system])
    scores = effects.intrinsic[study.intrinsic], effects.extrinsic["bleu"]
    return estimate_residuals(*scores, np.arange(len(family)))[-1]


def build_comparison_table(study: Study) -> pd.DataFrame:
    """Return a row for each of the user's systems."""
    systems, bleu, find_index = (
        list_user_systems(study),
        study.scores["bleu"],
        study.plan.names.index,
    )
    best, rows = choose_best_built_in(study) if systems else None, []
    for name in systems:
        index, scores = find_index(name), study.classifiers.set_index("system").loc[name]
        residual = _estimate_residual(study, name, scores["pair_type"])
        rows.append(
            (
                name,
                *scores[["pair_type", "accuracy", "macro_f1"]],
                bleu.means[index],
                best,
                *(bleu.means[index] - np.array([residual.value, residual.high, residual.low])),
                *estimate_difference(bleu, index, find_index(BASELINE)),
                *(estimate_difference(bleu, index, find_index(best)) if best else Estimate(np.nan)),
                *residual,
            )
        )
    columns = ["system", "pair_type", "accuracy", "macro_f1", "bleu", "best_built_in"]
    columns += ["predicted_bleu", "predicted_bleu_low", "predicted_bleu_high"]
    columns += [name + suffix for name in _ESTIMATES for suffix in ("", "_low", "_high", "_p")]
    return pd.DataFrame(rows, columns=columns)


def _get_estimate(row: pd.Series, name: str) -> Estimate:
    return Estimate(*(row[name + suffix] for suffix in ("", "_low", "_high", "_p")))


def _describe_difference(estimate: Estimate, other: str) -> str:
    if estimate.is_significant:
        verdict, size = (
            ("better", estimate) if estimate.value > 0 else ("worse", estimate.scale(-1))
        )
        return f"translates {verdict} than {other}, by {format_estimate(size, 'BLEU')}"
    return (
        f"does not translate measurably better or worse than {other}: the difference is "
        f"{format_estimate(estimate, 'BLEU')}"
    )


def _describe_prediction(study: Study, row: pd.Series) -> str:
    """Say whether the line predicts the system's BLEU and, if it does not, what may be why."""
    residual, metric = _get_estimate(row, "residual"), study.intrinsic
    line, label = _LINE_NAMES[row["pair_type"]], get_label(metric)
    if not np.isfinite(residual.value):
        group = "curve" if row["pair_type"] == BOTH_PAIR_TYPES else "paper"
        return f"To compare it with {line}, add `{group}` to `systems`."
    text = (
        f"From its {label}, {line} predicts {row['predicted_bleu']:.2f} BLEU (95 % prediction "
        f"interval {row['predicted_bleu_low']:.2f} to {row['predicted_bleu_high']:.2f}); its "
        f"{row['bleu']:.2f} lies"
    )
    if not residual.is_significant:
        return f"{text} within that."
    text += " above that." if residual.value > 0 else " below that."
    classifiers = study.classifiers.set_index("system")
    fitted = classifiers.loc[list(study.family_effects[row["pair_type"]].top_systems)]
    own = classifiers.loc[row["system"]]
    if not fitted[metric].min() <= own[metric] <= fitted[metric].max():
        text += f" Its {label} is outside the range of that line, where the curve may bend."
    nearest = (fitted[metric] - own[metric]).abs().idxmin()
    return (
        f"{text} The decoder reads probabilities, which {label} does not score: its log-loss is "
        f"{own['log_loss']:.3f}, against {fitted.loc[nearest, 'log_loss']:.3f} for `{nearest}`, "
        f"the nearest in {label}."
    )


def describe_user_systems(study: Study) -> list[str]:
    """Return a finding for each of the user's systems."""
    findings = []
    for _, row in study.own_classifiers.iterrows():
        against_baseline = _describe_difference(_get_estimate(row, "bleu_gain"), "the baseline")
        text = f"`{row['system']}` has an accuracy of {100 * row['accuracy']:.1f} %, and "
        text += f"{against_baseline}."
        if pd.notna(best := row["best_built_in"]):
            other = f"`{best}`, the best built-in classifier on the tuning set"
            text += f" It {_describe_difference(_get_estimate(row, 'gain_over_best'), other)}."
        findings.append(f"{text} {_describe_prediction(study, row)}")
    return findings


def plot_user_systems(study: Study, table: pd.DataFrame) -> list[Chart]:
    """Plot the rows of `build_comparison_table` on the line of each pair type that has one."""
    charts = []
    for pair_type, rows in table[table["residual"].notna()].groupby("pair_type", sort=False):
        names = [*rows["system"], BASELINE]
        scores = study.select_scores(names, ["bleu"])["bleu"]
        chart = plot_effect(
            study.family_effects[pair_type],
            study.intrinsic,
            "bleu",
            controls=Controls(names, np.append(100 * rows[study.intrinsic], np.nan), scores),
            labels={},
            name=f"own-classifiers-{pair_type.replace('+', '-')}",
        )
        chart.caption = chart.caption.replace("are controls", "are your classifiers")
        charts.append(chart)
    return charts


def _select_columns(table: pd.DataFrame, columns: list[str], estimates: list[str]) -> pd.DataFrame:
    return table[columns + [name + end for name in estimates for end in ("", "_low", "_high")]]


def show_gains(table: pd.DataFrame) -> Table:
    """Display the gains of `build_comparison_table`. A run saves them as own_classifiers.tex."""
    caption = "BLEU of the added classifiers' systems, and their gains over the baseline"
    estimates = ["bleu_gain"]
    if pd.notna(best := table["best_built_in"].iloc[0]):
        caption += f" and over `{best}`, the best built-in classifier on the tuning set"
        estimates.append("gain_over_best")
    caption += ". Intervals are paired, and cover test sentences and tuning runs."
    selected = _select_columns(table, ["system", "pair_type", "accuracy", "bleu"], estimates)
    return show_table(selected, "own_classifiers", caption, columns=COLUMNS)


def show_residuals(table: pd.DataFrame) -> Table:
    caption = "BLEU against the prediction of the line through the built-in classifiers."
    if table["residual"].isna().any():
        caption += " A dash means that `systems` leaves out the classifiers of that line."
    selected = _select_columns(table, ["system", "bleu"], ["predicted_bleu", "residual"])
    return show_table(selected, "own_classifiers_residuals", caption, columns=COLUMNS)


def add_example_classifier(study: Study) -> Study:
    """Give a study without added classifiers one, so that the notebook has something to show."""
    if list_user_systems(study):
        return study
    from sklearn.ensemble import HistGradientBoostingClassifier

    return study.with_classifier("example", HistGradientBoostingClassifier(), RICH, BOTH_PAIR_TYPES)
