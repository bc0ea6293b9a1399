"""How well predictions match labels, with intervals from a bootstrap or from a jackknife."""

from typing import NamedTuple

import numpy as np

from drm_core.statistics.resampling import Scorer
from drm_core.utils.arrays import Array

RESAMPLES = 4000


class Predictions(NamedTuple):
    """Several systems' predictions of the same labels, to score by "rmse" or "pearson_r".

    Alone, `values` give the noise of the test set. In cross-validation the units are the folds,
    and `jackknife` has the predictions after refitting without each fold, which add the noise of
    the training set.
    """

    values: Array  # [systems, segments]
    labels: Array
    units: Array  # [segments]: consecutive indices of the units that are resampled whole
    jackknife: Array | None = None  # [systems, folds, segments]

    def compute_statistics(self, metric: str) -> Array:
        """Return [systems, 1, units, statistics], for `select_scorer`."""
        moments = _sum_moments(self.values, self.labels, self.units)
        if self.jackknife is None:
            return moments
        scorer = select_scorer(metric, has_jackknife=False)
        replicates = scorer(_sum_retained_moments(self.jackknife, self.labels, self.units))
        return _compute_pseudovalues(scorer(moments.sum(axis=2)), replicates)

    def estimate_biases(self, metric: str) -> Array:
        if self.jackknife is None or metric != "pearson_r":
            return np.zeros(len(self.values))
        return _estimate_pooling_bias(self.values, self.labels, self.units)


def select_scorer(metric: str, has_jackknife: bool) -> Scorer:
    if has_jackknife:
        return _compute_mean
    return {"rmse": _compute_rmse, "pearson_r": _compute_r}[metric]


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
