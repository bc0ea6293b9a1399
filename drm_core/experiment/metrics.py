"""What statistics and reports need to know about a metric."""

import math
from typing import Literal, NamedTuple

from drm_core.nlp.metrics import registry

LABELS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "balanced_accuracy": "balanced accuracy",
    "mcc": "MCC",
    "auc": "AUC",
    "log_loss": "log-loss",
    "brier": "Brier score",
    **{name: metric.label for name, metric in registry.METRICS.items()},
    "sacrebleu": "sacreBLEU",
    "bertscore": "BERTScore",
    "f1": "F1",
    "rmse": "RMSE",
    "pearson_r": "Pearson's r",
}


class MetricSpec(NamedTuple):
    lower_is_better: bool | None = False  # None if the direction is unknown
    best_score: float = math.nan  # a perfect score, after `factor`
    scale: Literal["auto", "linear", "log"] = "linear"  # of an intrinsic metric in a fitted line
    factor: float = 1.0  # converts a score to the unit of slopes: 100 for a fraction
    in_points: bool = False  # that unit is a point from 0 to 100
    unit: str = ""  # any other unit, such as "ms"
    label: str = ""  # by default, that of `get_label`


def get_label(metric: str) -> str:
    """Return the name of a known metric in a report. Any other metric keeps its own."""
    return LABELS.get(metric, metric)


def capitalise_label(metric: str) -> str:
    name = get_label(metric)
    return name if metric == "chrf" else name[:1].upper() + name[1:]


def find_translation_metric(column: str) -> registry.Metric | None:
    """Return the translation metric that `column` names, in any letter case."""
    return registry.METRICS.get(column.lower())
