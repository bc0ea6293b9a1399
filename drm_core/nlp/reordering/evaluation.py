"""Scores of a classifier's probabilities, on the pairs whose words are both aligned."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.orientation import SWAPPED, UNDEFINED
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

_MIN_MINORITY_FRACTION = 0.2


class ClassifierScores(NamedTuple):
    scores: dict[str, float]
    confusions: Array  # [sentences, 4], at 2 * true + predicted, where a swap is 1
    log_losses: Array  # [sentences], summed over each sentence's labelled pairs


def choose_intrinsic(monotone_count: int, swap_count: int) -> str:
    """Return the classifier score that an answer is about, from the training set's pairs.

    Where swaps are rare, even a good classifier is hardly more accurate than never predicting one.
    """
    total = monotone_count + swap_count
    is_rare = min(monotone_count, swap_count) < _MIN_MINORITY_FRACTION * total
    return "macro_f1" if is_rare else "accuracy"


def score_confusions(confusions: Array) -> dict[str, Array]:
    """Compute each score from summed `confusions` [..., 4], for any number of resamples."""

    def divide(numerator: Array, denominator: Array) -> Array:
        return np.divide(
            numerator, denominator, out=np.zeros(denominator.shape), where=denominator > 0
        )

    matrix = confusions.reshape(*confusions.shape[:-1], 2, 2).astype(np.float64)
    correct, true, predicted = matrix.diagonal(axis1=-2, axis2=-1), matrix.sum(-1), matrix.sum(-2)
    precision, recall = divide(correct, predicted), divide(correct, true)
    covariance = correct.prod(-1) - matrix[..., 0, 1] * matrix[..., 1, 0]
    return {
        "accuracy": divide(correct.sum(-1), true.sum(-1)),
        "macro_f1": divide(2 * correct, true + predicted).mean(-1),
        "balanced_accuracy": recall.mean(-1),
        "mcc": divide(covariance, np.sqrt(true.prod(-1) * predicted.prod(-1))),
        "monotone_precision": precision[..., 0],
        "monotone_recall": recall[..., 0],
        "swap_precision": precision[..., 1],
        "swap_recall": recall[..., 1],
        "majority_accuracy": divide(true.max(-1), true.sum(-1)),
    }


class ClassifierStatistics(NamedTuple):
    """The statistics of `log_loss`, or of a confusion score from 0 to 1, by test sentence."""

    scores: list[list[ClassifierScores]]  # [classifiers][replicates]
    metric: str

    def gather(self, variants: slice | list[int]) -> Array:
        rows = [
            [np.column_stack([each.confusions, each.log_losses]) for each in replicates]
            for replicates in self.scores
        ]
        return np.array(rows)[variants]

    def score(self, totals: Array) -> Array:
        if self.metric == "log_loss":
            return totals[..., -1] / np.maximum(totals[..., :-1].sum(axis=-1), 1)
        return score_confusions(totals[..., :-1].round())[self.metric]


def _compute_auc(truth: Array, swap: Array) -> float:
    """The area under the ROC curve is Mann and Whitney's U, divided by its maximum."""
    swap_count, monotone_count = int(truth.sum()), int((~truth).sum())
    rank_sum = pd.Series(swap).rank().to_numpy()[truth].sum()
    return float((rank_sum - swap_count * (swap_count + 1) / 2) / (swap_count * monotone_count))


def evaluate_classifier(
    tables: list[pd.DataFrame], swaps: list[Array], labels: list[Array], lines: Array
) -> ClassifierScores:
    """Score a classifier. `tables`, `swaps` and `labels` have an item for each pair type."""
    is_labelled = np.concatenate(labels) != UNDEFINED
    if not is_labelled.any():
        raise InputError(
            "A held-out set has no aligned pair of one type. Raise `test_size` or `tune_size`."
        )
    truth, swap = np.concatenate(labels)[is_labelled] == SWAPPED, np.concatenate(swaps)[is_labelled]
    sentence = np.concatenate([table["sentence"] for table in tables])[is_labelled]
    cells = 4 * sentence + 2 * truth + (swap > 0.5)
    confusions = np.bincount(cells, minlength=4 * len(lines)).reshape(-1, 4)
    epsilon = np.finfo(np.float64).eps  # scikit-learn's bound, for a probability of 0
    losses = -np.log(np.clip(np.where(truth, swap, 1 - swap), epsilon, 1 - epsilon))
    scores = {name: float(value) for name, value in score_confusions(confusions.sum(0)).items()}
    scores |= {
        "auc": _compute_auc(truth, swap) if 0 < truth.mean() < 1 else np.nan,
        "log_loss": float(losses.mean()),
        "brier": float(np.mean((truth - swap) ** 2)),
        "test_pairs": len(truth),
    }
    return ClassifierScores(scores, confusions, np.bincount(sentence, losses, len(lines)))
