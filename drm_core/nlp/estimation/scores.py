"""The fitted systems' predictions of the test segments, as statistics to resample."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.estimation.partition import TEST, Partition
from drm_core.nlp.estimation.validation import Fit
from drm_core.statistics.predictions import Predictions, select_scorer
from drm_core.utils.arrays import Array


class PredictionStatistics(NamedTuple):
    """The statistics of "rmse" or "pearson_r", by unit or, in cross-validation, by fold."""

    fits: list[Fit]
    labels: Array
    partition: Partition
    metric: str

    @property
    def _is_cross_validated(self) -> bool:
        return len(self.partition.splits) > 1

    def _collect_predictions(self) -> Predictions:
        is_test = self.partition.splits == TEST
        rows, units, jackknife = is_test.any(axis=0), self.partition.units, None
        if self._is_cross_validated:
            units = is_test.argmax(axis=0)
            jackknife = np.array([fit.jackknife for fit in self.fits])[..., rows]
        values = np.array([fit.predictions[rows] for fit in self.fits])
        unit_indices = np.unique(units[rows], return_inverse=True)[1]
        return Predictions(values, self.labels[rows], unit_indices, jackknife)

    def gather(self, variants: slice | list[int]) -> Array:
        return self._collect_predictions().compute_statistics(self.metric)[variants]

    def score(self, totals: Array) -> Array:
        return select_scorer(self.metric, self._is_cross_validated)(totals)

    def estimate_biases(self) -> Array:
        return self._collect_predictions().estimate_biases(self.metric)
