"""How well predictions match labels, with intervals from a paired bootstrap over documents."""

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
    ) -> None:
        """`predictions` is [systems, segments]."""
        unit_indices = np.unique(units, return_inverse=True)[1]
        self._unit_count = int(unit_indices.max()) + 1
        moments = _sum_moments(predictions, labels, unit_indices)
        self.scores = {
            metric: resample_scores(moments, scorer, seed, resample_count)
            for metric, scorer in (("rmse", _compute_rmse), ("pearson_r", _compute_r))
        }

    def estimate_contrast(self, metric: str, weights: Array) -> StudentEstimate:
        """Estimate the sum of the systems' scores times `weights` [systems]."""
        scores, degrees_of_freedom = self.scores[metric], self._unit_count - 1
        assert scores.resampled is not None
        variance = (scores.resampled[..., 0] @ weights).var()
        error = np.sqrt(variance * self._unit_count / degrees_of_freedom)
        return StudentEstimate(float(scores.means @ weights), float(error), degrees_of_freedom)


def _sum_moments(predictions: Array, labels: Array, unit_indices: Array) -> Array:
    """Return [systems, 1, units, 6]: the sums of 1, x, y, xx, yy and xy in each unit."""
    y = labels - labels.mean()
    moments = [
        [np.bincount(unit_indices, terms) for terms in (None, x, y, x * x, y * y, x * y)]
        for x in predictions - labels.mean()
    ]
    return np.array(moments).swapaxes(1, 2)[:, None]


def _compute_rmse(totals: Array) -> Array:
    count, _, _, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return np.sqrt(np.maximum(xx + yy - 2 * xy, 0) / np.maximum(count, 1))


def _compute_r(totals: Array) -> Array:
    """Return 0 where the predictions or the labels are constant."""
    _, x, y, xx, yy, xy = np.moveaxis(totals / np.maximum(totals[..., :1], 1), -1, 0)
    x_variance, y_variance = xx - x * x, yy - y * y
    varies = (x_variance > 1e-9 * (xx + yy)) & (y_variance > 1e-9 * yy)
    return np.where(varies, (xy - x * y) / np.sqrt(np.where(varies, x_variance * y_variance, 1)), 0)
