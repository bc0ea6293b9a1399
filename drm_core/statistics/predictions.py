"""How well predictions match labels, with intervals from a bootstrap or from a jackknife."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from drm_core.statistics.resampling import resample_scores
from drm_core.utils.arrays import Array

RESAMPLES = 4000


class StudentEstimate(NamedTuple):
    value: float
    standard_error: float
    degrees_of_freedom: int

    def compute_interval(self, percent: float = 95) -> tuple[float, float]:
        margin = stdtrit(self.degrees_of_freedom, 0.5 + percent / 200) * self.standard_error
        return self.value - margin, self.value + margin

    def _compute_upper_tail(self, distance: float) -> float:
        if self.standard_error < 1e-12:
            return float(distance < 1e-12)
        return float(stdtr(self.degrees_of_freedom, -distance / self.standard_error))

    def compute_difference_p(self) -> float:
        """Test, on both sides, the hypothesis that the true value is zero."""
        return min(2 * self._compute_upper_tail(abs(self.value)), 1.0)

    def compute_equivalence_p(self, margin: float) -> float:
        """Test, by two one-sided tests, the hypothesis that it is at least `margin` from zero."""
        return self._compute_upper_tail(margin - abs(self.value))


class PredictionScores:
    """RMSE and Pearson's r of several systems on the same bootstrap samples of whole units."""

    def __init__(
        self,
        predictions: Array,
        labels: Array,
        units: Array,
        seed: int,
        resample_count: int = RESAMPLES,
        jackknife: Array | None = None,
    ) -> None:
        """`predictions` is [systems, segments]. Alone, they give the noise of the test set.

        In cross-validation the units are the folds, and `jackknife` [systems, folds, segments] has
        the predictions after refitting without each fold, which add the noise of the training set.
        """
        unit_indices = np.unique(units, return_inverse=True)[1]
        self._unit_count = int(unit_indices.max()) + 1
        moments = _sum_moments(predictions, labels, unit_indices)
        self.scores = {}
        for metric, scorer in (("rmse", _compute_rmse), ("pearson_r", _compute_r)):
            statistics = moments
            if jackknife is not None:
                replicates = scorer(_sum_retained_moments(jackknife, labels, unit_indices))
                statistics = _compute_pseudovalues(scorer(moments.sum(axis=2)), replicates)
                scorer = _compute_mean
            self.scores[metric] = resample_scores(statistics, scorer, seed, resample_count)
        self._biases = {metric: np.zeros(len(predictions)) for metric in self.scores}
        if jackknife is not None:
            self._biases["pearson_r"] = _estimate_pooling_bias(predictions, labels, unit_indices)

    def estimate_contrast(self, metric: str, weights: Array) -> StudentEstimate:
        """Estimate the sum of the systems' scores times `weights` [systems]."""
        scores, degrees_of_freedom = self.scores[metric], self._unit_count - 1
        assert scores.resampled is not None
        variance = (scores.resampled[..., 0] @ weights).var()
        bias = self._biases[metric] @ weights
        error = np.sqrt(variance * self._unit_count / degrees_of_freedom + bias**2)
        return StudentEstimate(float(scores.means @ weights), float(error), degrees_of_freedom)


def _sum_moments(predictions: Array, labels: Array, unit_indices: Array) -> Array:
    """Return [systems, 1, units, 6]: the sums of 1, x, y, xx, yy and xy in each unit."""
    y = labels - labels.mean()
    moments = [
        [np.bincount(unit_indices, terms) for terms in (None, x, y, x * x, y * y, x * y)]
        for x in predictions - labels.mean()
    ]
    return np.array(moments).swapaxes(1, 2)[:, None]


def _estimate_pooling_bias(predictions: Array, labels: Array, folds: Array) -> Array:
    """Return what the differences between the folds' mean training labels add to each system's r.

    A fold with high labels leaves a low mean to train on, so a useless system's r is negative.
    """
    training_means = (labels.sum() - np.bincount(folds, labels)) / (len(folds) - np.bincount(folds))
    pooled, recentred = (
        _compute_r(_sum_moments(values, labels, folds).sum(axis=(1, 2)))
        for values in (predictions, predictions - training_means[folds] + labels.mean())
    )
    return pooled - recentred


def _sum_retained_moments(jackknife: Array, labels: Array, unit_indices: Array) -> Array:
    """Return [systems, 1, units, 6]: each jackknife replicate's sums over the other units."""
    totals = []
    for unit in range(jackknife.shape[1]):
        rows = unit_indices != unit
        totals.append(_sum_moments(jackknife[:, unit, rows], labels[rows], unit_indices[rows]))
    return np.stack([moments.sum(axis=2) for moments in totals], axis=2)


def _compute_pseudovalues(scores: Array, replicates: Array) -> Array:
    """Return [systems, 1, units, 2]: 1, and a jackknife pseudovalue centred on the system's score.

    The variance of their mean is the jackknife's, so they can be resampled as any segments are.
    """
    deviations = replicates.mean(axis=2, keepdims=True) - replicates
    values = scores[..., None] + (replicates.shape[2] - 1) * deviations
    return np.stack([np.ones_like(values), values], axis=-1)


def _compute_mean(totals: Array) -> Array:
    return totals[..., 1] / totals[..., 0]


def _compute_rmse(totals: Array) -> Array:
    count, _, _, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return np.sqrt(np.maximum(xx + yy - 2 * xy, 0) / np.maximum(count, 1))


def _compute_r(totals: Array) -> Array:
    """Return 0 where the predictions or the labels are constant."""
    _, x, y, xx, yy, xy = np.moveaxis(totals / np.maximum(totals[..., :1], 1), -1, 0)
    x_variance, y_variance = xx - x * x, yy - y * y
    varies = (x_variance > 1e-9 * (xx + yy)) & (y_variance > 1e-9 * yy)
    return np.where(varies, (xy - x * y) / np.sqrt(np.where(varies, x_variance * y_variance, 1)), 0)
