"""The noise ceiling: how well even a perfect predictor could correlate with the measured scores."""

from typing import NamedTuple

import numpy as np

from drm_core.statistics.contrasts import compute_segment_noise
from drm_core.statistics.resampling import Scores, centre_groups, estimate_run_variance
from drm_core.utils.arrays import Array

USABLE_CEILING = 0.8
_FACTORS = (2, 3, 5, 10, 20, 50)
_MIN_SIGNAL = 0.1  # a signal below this fraction of the noise cannot be told from none


class Reliability(NamedTuple):
    """The variance between the systems of a group, by its sources, at the experiment's size."""

    signal: float
    runs: float  # shrinks with more runs
    sentences: float = 0.0  # with more sentences
    mixed: float = 0.0  # with more of either

    def compute_noise(self, run_factor: float = 1, sentence_factor: float = 1) -> float:
        return (
            self.runs + self.mixed / sentence_factor
        ) / run_factor + self.sentences / sentence_factor

    @property
    def ceiling(self) -> float:
        return (
            float(np.sqrt(self.signal / (self.signal + self.compute_noise())))
            if self.signal
            else 0.0
        )

    @property
    def can_rank(self) -> bool:
        return self.ceiling >= USABLE_CEILING

    @property
    def is_undetectable(self) -> bool:
        return self.signal <= _MIN_SIGNAL * self.compute_noise()

    def compute_size_factors(self) -> tuple[int, int]:
        """The smallest factors for runs and sentences that rank; a bound if `is_undetectable`."""
        signal = max(self.signal, _MIN_SIGNAL * self.compute_noise())
        options = [(a, b) for a in (1, *_FACTORS) for b in (1, *_FACTORS)][1:]
        allowed = signal * (USABLE_CEILING**-2 - 1)
        sufficient = [option for option in options if self.compute_noise(*option) <= allowed]
        return min(
            sufficient, key=lambda option: (option[0] * option[1], self.compute_noise(*option))
        )


def estimate_reliability(scores: Scores, groups: Array) -> Reliability | None:
    """Return None if the noise is unknown, or if no group has two systems.

    A study needs two tuning runs. A results table needs repeated runs or per-segment scores.
    """
    system_count, runs = scores.runs.shape
    degrees_of_freedom = system_count - len(np.unique(groups))
    has_table_segments = scores.resampled is not None and not scores.has_blocks
    if degrees_of_freedom == 0 or (scores.run_counts.max() < 2 and not has_table_segments):
        return None
    if scores.halves is None or not scores.has_blocks:
        of_runs = estimate_run_variance(scores) * np.mean(1 / scores.run_counts)
        of_segments = 0.0
        if (noise := compute_segment_noise(scores)) is not None:
            of_segments = (centre_groups(noise, groups) ** 2).sum(1).mean() / degrees_of_freedom
        spread = (centre_groups(scores.means, groups).round(12) ** 2).sum() / degrees_of_freedom
        return Reliability(max(spread - of_runs - of_segments, 0), of_runs, of_segments)

    # Different runs on disjoint halves share only the signal. Their correlation, stepped up by
    # Spearman-Brown from half the runs and half the sentences to all, is the ceiling's square.
    values = centre_groups(scores.halves.swapaxes(2, 3), groups).round(12)
    products = np.einsum("shrm,sgqm->hgrq", values, values) / (len(values) * degrees_of_freedom)

    def get_covariance(same_half: bool, same_run: bool) -> float:
        return float(products[np.eye(2) == same_half][:, np.eye(runs) == same_run].mean())

    signal = get_covariance(False, False)
    of_run, of_half = get_covariance(False, True) - signal, get_covariance(True, False) - signal
    mixed = get_covariance(True, True) - signal - of_run - of_half
    return Reliability(*np.maximum([signal, of_run / runs, of_half / 2, mixed / runs], 0).tolist())
