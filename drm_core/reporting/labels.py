"""How metrics and numbers are written."""

import math

from drm_core.nlp.metrics import registry

METRICS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "balanced_accuracy": "balanced accuracy",
    "mcc": "MCC",
    "auc": "AUC",
    "log_loss": "log-loss",
    "brier": "Brier score",
    **{name: metric.label for name, metric in registry.METRICS.items()},
    "sacrebleu": "sacreBLEU",
    "f1": "F1",
    "rmse": "RMSE",
    "pearson_r": "Pearson's r",
}


def find_translation_metric(column: str) -> registry.Metric | None:
    """Return the translation metric that `column` names, in any letter case."""
    return registry.METRICS.get(column.lower())


def get_label(metric: str) -> str:
    """A user's own column keeps its name."""
    return METRICS.get(metric, metric)


def capitalise_label(metric: str) -> str:
    name = get_label(metric)
    return name if metric == "chrf" else name[:1].upper() + name[1:]


def format_p_value(p: float) -> str:
    return "p undefined" if math.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
