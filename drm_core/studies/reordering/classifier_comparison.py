"""The user's classifiers against the baseline, the best built-in one and the learning curve."""

import numpy as np
import pandas as pd

from drm_core.experiment.metrics import get_label
from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES
from drm_core.reporting.formats import format_estimate
from drm_core.reporting.tables import Column, Table, show_table
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.effects import estimate_residuals
from drm_core.studies.reordering.families import Families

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
    "accuracy": Column("Accuracy (%)", decimals=1, scale=100),
    "best_built_in": "Best built-in",
    "predicted_bleu": Column(
        "Predicted BLEU (95 % prediction interval)",
        interval=("predicted_bleu_low", "predicted_bleu_high"),
    ),
}
COLUMNS |= {
    name: Column(
        f"{heading} (95 % interval)", signed=True, interval=(f"{name}_low", f"{name}_high")
    )
    for name, heading in _ESTIMATES.items()
}


def _estimate_residual(
    result: ExperimentResult, family: ExperimentResult | None, system: str
) -> Estimate:
    """Accuracies on different pairs are not comparable, so `family` has the system's pair type."""
    if not family:
        return Estimate(np.nan)
    top = family.effects.top_systems
    intrinsic, extrinsic = map(result.select([*top, system]).scale_scores, result.primary)
    return estimate_residuals(intrinsic, extrinsic, np.arange(len(top)))[-1]


def build_comparison_table(
    result: ExperimentResult, families: Families, classifiers: pd.DataFrame, best: str | None
) -> pd.DataFrame:
    """Return a row for each of `classifiers`. `best` is the best built-in one, if there is any."""
    rows = []
    for row in classifiers[["system", "pair_type", "accuracy", "macro_f1"]].itertuples(index=False):
        residual = _estimate_residual(result, families.get(row.pair_type), row.system)
        bleu = result.get_mean("bleu", row.system)
        predicted = bleu - np.array([residual.value, residual.high, residual.low])
        gain, gain_over_best = (
            result.estimate_difference("bleu", row.system, other) if other else Estimate(np.nan)
            for other in (BASELINE, best)
        )
        rows.append((*row, bleu, best, *predicted, *gain, *gain_over_best, *residual))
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


def _describe_prediction(result: ExperimentResult, families: Families, row: pd.Series) -> str:
    """Say whether the line predicts the system's BLEU and, if it does not, what may be why."""
    residual, metric = _get_estimate(row, "residual"), result.primary[0]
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
    classifiers = pd.DataFrame({n: result.scores[n].means for n in result.intrinsic}, result.names)
    fitted = classifiers.loc[list(families[row["pair_type"]].effects.top_systems)]
    own = classifiers.loc[row["system"]]
    if not fitted[metric].min() <= own[metric] <= fitted[metric].max():
        text += f" Its {label} is outside the range of that line, where the curve may bend."
    nearest = (fitted[metric] - own[metric]).abs().idxmin()
    return (
        f"{text} The decoder reads probabilities, which {label} does not score: its log-loss is "
        f"{own['log_loss']:.3f}, against {fitted.loc[nearest, 'log_loss']:.3f} for `{nearest}`, "
        f"the nearest in {label}."
    )


def describe_user_systems(
    result: ExperimentResult, families: Families, table: pd.DataFrame
) -> list[str]:
    """Return a finding for each row of `build_comparison_table`."""
    findings = []
    for _, row in table.iterrows():
        against_baseline = _describe_difference(_get_estimate(row, "bleu_gain"), "the baseline")
        text = f"`{row['system']}` has an accuracy of {100 * row['accuracy']:.1f} %, and "
        text += f"{against_baseline}."
        if pd.notna(best := row["best_built_in"]):
            other = f"`{best}`, the best built-in classifier on the tuning set"
            text += f" It {_describe_difference(_get_estimate(row, 'gain_over_best'), other)}."
        findings.append(f"{text} {_describe_prediction(result, families, row)}")
    return findings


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
