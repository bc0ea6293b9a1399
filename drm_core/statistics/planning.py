"""The numbers of runs and test segments that detect a difference between two systems.

The planned test is `estimate_contrasts` on two systems with independent runs and one test set.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import nctdtrinc, stdtrit
from scipy.stats import nct

from drm_core.statistics.contrasts import (
    VarianceComponent,
    combine_components,
    compute_segment_noise,
    list_run_components,
)
from drm_core.statistics.power import POWER
from drm_core.statistics.resampling import Scores, centre_groups
from drm_core.statistics.significance import ALPHA
from drm_core.utils.arrays import Array

MIN_RUN_COUNT, MIN_TEST_SIZE = 3, 10  # below these, an estimated variance is unreliable
_MAX_FACTOR = 10_000  # of the measured design's size
_MAX_NONCENTRALITY = 100

_MAX_TEST_SIZE = 10**9


class Design(NamedTuple):
    run_count: int  # of each system; 1 if the variance between runs is unknown
    test_size: int  # 0 if the variance between segments is unknown


class NoiseModel(NamedTuple):
    """The variance of a difference of two systems' means, with k runs each on n segments, is
    `segment_variance / n + run_variance / k + residual_variance / (k * n)`.
    """

    segment_variance: float
    run_variance: float
    residual_variance: float
    measured: Design

    def _compute_test(self, design: Design) -> tuple[float, float, float]:
        """Return the standard error, the degrees of freedom and the critical value."""
        (run_count, test_size), components = design, []
        residual = self.residual_variance / (run_count * max(test_size, 1))
        if test_size:
            variance = self.segment_variance / test_size + residual
            components.append(VarianceComponent(variance, 0.0, test_size - 1))
        if run_count > 1:
            variance = self.run_variance / run_count + residual
            components.append(VarianceComponent(variance, residual, 2 * (run_count - 1)))
        variance, degrees_of_freedom = combine_components(components)
        return variance**0.5, degrees_of_freedom, stdtrit(degrees_of_freedom, 1 - ALPHA / 2)

    def compute_power(self, gain: float, design: Design) -> float:
        """Return the probability that a true `gain` is significant, with the right sign."""
        error, degrees_of_freedom, critical_value = self._compute_test(design)
        noncentrality = min(gain / error, _MAX_NONCENTRALITY)
        return float(nct.sf(critical_value, degrees_of_freedom, noncentrality))

    def solve_min_gain(self, design: Design) -> float:
        """Return the gain that has the power `POWER`."""
        error, degrees_of_freedom, critical_value = self._compute_test(design)
        return float(error * nctdtrinc(degrees_of_freedom, 1 - POWER, critical_value))

    def _search(self, gain: float, sizes: range, create: Callable[[int], Design]) -> Design | None:
        index = bisect_left(sizes, POWER, key=lambda size: self.compute_power(gain, create(size)))
        return create(sizes[index]) if index < len(sizes) else None

    def find_run_count(self, gain: float) -> Design | None:
        """Return the fewest runs that detect `gain` on the measured test size, if any do."""
        run_count, test_size = self.measured
        sizes = range(MIN_RUN_COUNT, _MAX_FACTOR * run_count if run_count > 1 else 0)
        return self._search(gain, sizes, lambda size: Design(size, test_size))

    def find_test_size(self, gain: float) -> Design | None:
        """Return the fewest segments that detect `gain` with the measured run count, if any do."""
        run_count, test_size = self.measured
        sizes = range(MIN_TEST_SIZE, _MAX_FACTOR * test_size)
        return self._search(gain, sizes, lambda size: Design(run_count, size))

    def find_scaled_design(self, gain: float) -> Design | None:
        """Return the smallest design in the measured proportions that detects `gain`."""
        run_count, test_size = self.measured
        sizes = range(run_count, _MAX_FACTOR * run_count if run_count > 1 else 0)
        return self._search(gain, sizes, lambda size: Design(size, test_size * size // run_count))


def fit_noise_model(scores: Scores, groups: Array) -> NoiseModel | None:
    """Average the variances over the pairs of systems in a group. None if no noise is measured."""
    counts, test_size = scores.run_counts, scores.segment_count
    # A contrast that weights one system by the root of its run count has one run's variance.
    weights = np.eye(1, len(counts)) * np.sqrt(2 * counts)
    segment_variance = run_variance = residual_variance = 0.0
    if components := list_run_components(scores, weights)[0]:
        run_variance, residual_variance = components[0].excess, components[0].explained * test_size
    noise, contrast_count = compute_segment_noise(scores), len(groups) - len(set(groups))
    if noise is not None and contrast_count:
        total = 2 * (centre_groups(noise, groups) ** 2).sum(axis=1).mean() / contrast_count
        segment_variance = max(total * test_size - residual_variance * np.mean(1 / counts), 0)
    elif noise is not None:
        return None
    if segment_variance + run_variance + residual_variance < 1e-20:
        return None
    run_count = max(int(np.median(counts)), 2) if components else 1
    return NoiseModel(
        float(segment_variance), run_variance, residual_variance, Design(run_count, test_size)
    )


def choose_test_size(pilot: Scores, max_width: float) -> int:
    """Return the pilot's size, doubled until the choice of segments adds at most `max_width` to
    the 95 % interval of its two systems' difference. The difference itself plays no part.
    """
    noise = compute_segment_noise(pilot)
    assert noise is not None, "the pilot has segments"
    pilot_width, size = 2 * 1.96 * np.std(noise[:, 0] - noise[:, -1]), pilot.segment_count
    # With no noise at all, the pilot may only have missed the rare segments that differ.
    while (
        size < _MAX_TEST_SIZE
        and not 0 < pilot_width * np.sqrt(pilot.segment_count / size) <= max_width
    ):
        size *= 2
    return size
