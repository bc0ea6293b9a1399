"""What an experiment detects with 80 % power: an extrinsic difference, and the intrinsic gain over
the best system that gives it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq, nnls
from scipy.special import chdtri, ndtri

from drm_core.statistics.contrasts import Estimate, subtract_scaled
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import Scores, centre_groups, estimate_run_variance
from drm_core.statistics.samples import Sample, combine_codes, select_pairs
from drm_core.statistics.significance import ALPHA
from drm_core.utils.arrays import Array

POWER = 0.8
TEST_SIZES = (1000, 3000, 10_000)
RUN_COUNTS = (3, 5, 10)
_MAX_PAIRS = 500  # for the fit of the paired variance
_POWER_QUANTILE = float(ndtri(POWER))


class PairedTest(NamedTuple):
    """A test of two systems. Its variance is `base_variance + variance_per_gain * gain`."""

    base_variance: float
    variance_per_gain: float = 0.0
    scatter_variance: float = 0.0  # of the true difference about the line; the test ignores it
    critical_value: float = float(ndtri(1 - ALPHA / 2))
    degrees_of_freedom: float = np.inf  # of the estimated variances
    slope_variance: float = 0.0  # between runs; further scatter, which grows with the gain
    scatter_bounds: Sequence[float] = ()  # of `scatter_variance`, if it is estimated separately

    def estimate_min_gain(self, slope: Estimate) -> Array:
        """Return the gain that has the power `POWER`, and the bounds of its 95 % interval.

        The uncertainties of `slope` and of the variances add in quadrature, on a log scale.
        """
        gain, *bounds = map(self.solve_min_gain, (slope.value, slope.high, slope.low))
        if not 0 < gain < np.inf:
            gains = np.array([gain if np.isfinite(gain) else np.nan, *bounds])
            return gains if np.isfinite(bounds[0]) else np.full(3, np.nan)
        df = min(self.degrees_of_freedom, 1e6)
        # Multiplying the variances by a factor equals dividing the slope by its square root.
        slopes = slope.value * np.sqrt(chdtri(df, [ALPHA / 2, 1 - ALPHA / 2]) / df)
        sources = [bounds, list(map(self.solve_min_gain, slopes))]
        if len(self.scatter_bounds):
            tests = (self._replace(scatter_variance=bound) for bound in self.scatter_bounds)
            sources.append([test.solve_min_gain(slope.value) for test in tests])
        deviations = np.hypot.reduce(np.log(np.maximum(np.array(sources) / gain, 1e-9)))
        return gain * np.exp([0, *deviations * [-1, 1]])

    def compute_min_difference(self, gain: float) -> float:
        """Return the extrinsic difference with the power `POWER`, for systems `gain` apart."""
        variance = self.base_variance + self.variance_per_gain * gain
        spread = np.sqrt(variance + self.scatter_variance + self.slope_variance * gain**2)
        return float(self.critical_value * np.sqrt(variance) + _POWER_QUANTILE * spread)

    def solve_min_gain(self, slope: float) -> float:
        """Return the gain that has the power `POWER`; infinite if no gain has."""

        def compute_margin(gain: float) -> float:
            return slope * gain - self.compute_min_difference(gain)

        safe_slope = slope - _POWER_QUANTILE * np.sqrt(self.slope_variance)
        if not safe_slope > 0:
            return np.inf
        # An upper bound: the closed-form solution if the test counted the scatter too.
        scale = ((self.critical_value + _POWER_QUANTILE) / safe_slope) ** 2
        half = scale * self.variance_per_gain / 2
        bound = half + np.sqrt(half**2 + scale * (self.base_variance + self.scatter_variance))
        if compute_margin(bound * 1e-9) >= 0:
            return 0.0
        return float(brentq(compute_margin, bound * 1e-9, bound * 1.001, xtol=bound * 1e-9))


def _compute_pair_moments(scores: Scores, pairs: Array) -> tuple[Array, Array]:
    """For one run of each of two systems: the squared difference, and its bootstrap variance."""
    assert scores.resampled is not None
    # Each system's runs are repeated cyclically, so that a missing run leaves no gap.
    finite_first = np.argsort(np.isnan(scores.runs), axis=1, kind="stable")
    cycle = np.arange(min(scores.runs.shape[1], 5)) % scores.run_counts[:, None]
    runs = np.take_along_axis(finite_first, cycle, axis=1)
    first, second = ((side[:, None], runs[side]) for side in pairs)
    differences = scores.resampled[:, *first] - scores.resampled[:, *second]
    squares = (scores.runs[first] - scores.runs[second]) ** 2
    return squares.mean(axis=1), differences.var(axis=0).mean(axis=1)


def fit_segment_tests(sample: Sample, slope: float, sizes: Sequence[int]) -> list[PairedTest]:
    """Model the paired test of one run of each of two systems, on test sets of `sizes` segments.

    Systems that are further apart differ on more segments, so the variance is fitted as a linear
    function of the intrinsic gain over pairs of systems.
    """
    intrinsic, extrinsic = sample.scores
    pairs = select_pairs(sample, _MAX_PAIRS)
    gains = abs(intrinsic.means[pairs[0]] - intrinsic.means[pairs[1]])
    variances = _compute_pair_moments(extrinsic, pairs)[1] * extrinsic.segment_count
    base, per_gain = nnls(np.column_stack([np.ones_like(gains), gains]), variances)[0]
    squares, noise = _compute_pair_moments(subtract_scaled(extrinsic, intrinsic, slope), pairs)
    scatter, slope_variance = nnls(
        np.column_stack([np.ones_like(gains), gains**2]), squares - noise
    )[0]
    # The scatter is the small excess of a mean square that rests on few systems.
    unit_count = sample.clusters[0].max() + 1 if sample.clusters else len(sample.groups)
    scatter_df = max(unit_count - sample.groups.max() - 2, 1)
    factors = scatter_df / chdtri(scatter_df, [ALPHA / 2, 1 - ALPHA / 2])
    test = PairedTest(
        base,
        scatter_variance=scatter,
        degrees_of_freedom=extrinsic.segment_count - 1,
        slope_variance=slope_variance,
        scatter_bounds=np.maximum(scatter + (factors - 1) * squares.mean(), 0).tolist(),
    )
    return [test._replace(base_variance=base / n, variance_per_gain=per_gain / n) for n in sizes]


def fit_run_tests(sample: Sample, slope: float, counts: Sequence[int]) -> list[PairedTest]:
    """Model Student's test of two systems with `counts` independent runs of each.

    Without repeated runs, all the scatter about the line is taken as the noise of a run.
    """
    import pingouin  # imported late, because it loads the plotting libraries

    intrinsic, extrinsic = sample.scores
    residuals = centre_groups(extrinsic.means - slope * intrinsic.means, sample.groups)
    degrees_of_freedom = len(residuals) - sample.groups.max() - 2
    variance = residuals @ residuals / degrees_of_freedom if degrees_of_freedom > 0 else np.nan
    scatter = 0.0
    if extrinsic.run_counts.max() > 1:
        run_variance = estimate_run_variance(extrinsic)
        scatter = float(np.fmax(variance - run_variance * np.mean(1 / extrinsic.run_counts), 0))
        variance = run_variance
        degrees_of_freedom = degrees_of_freedom if scatter else (extrinsic.run_counts - 1).sum()
    elif sample.clusters:
        degrees_of_freedom = sample.clusters[0].max()
        cells = combine_codes(sample.groups, sample.clusters[-1])  # a system at a step
        if len(sample.clusters) > 1 and (within_count := len(cells) - cells.max() - 1):
            run_variance = (centre_groups(extrinsic.means, cells) ** 2).sum() / within_count
            variance, scatter = run_variance, float(np.fmax(variance - run_variance, 0))
    tests = []
    for count in counts:
        effect_size = pingouin.power_ttest(n=count, power=POWER, alpha=ALPHA)
        critical_value = effect_size * np.sqrt(count / 2) - _POWER_QUANTILE
        tests.append(
            PairedTest(2 * variance / count, 0.0, 2 * scatter, critical_value, degrees_of_freedom)
        )
    return tests


def _compute_max_gain(effects: Effects, x: str, best_score: float) -> float:
    """Return the distance from the best system to `best_score`, on the scale of the fit."""
    sign = effects.get_sign(x)
    best_observed = sign * np.nanmax(sign * effects.intrinsic[x].means)
    if effects.is_logarithmic(x):
        return abs(np.log2(best_score / best_observed)) if best_score else np.inf
    return sign * (best_score - best_observed)


def _list_rows(
    effects: Effects,
    x: str,
    y: str,
    best_score: float,
    test_sizes: Sequence[int],
    run_counts: Sequence[int],
) -> Iterator[dict[str, Any]]:
    max_gain, is_log = _compute_max_gain(effects, x, best_score), effects.is_logarithmic(x)
    effects = effects.select_answer_range(x, y)
    sample, benefit = effects.select_sample(x, y), effects.estimate_signed_slope(x, y)
    has_segments = sample.scores[1].resampled is not None
    designs = (
        [(size, 1) for size in test_sizes] if has_segments else [(None, n) for n in run_counts]
    )
    slope, span = effects.fit_line(x, y).slope.value, effects.compute_span(x, y)
    tests: Sequence[PairedTest | None] = [None] * len(designs)
    if not np.isnan(benefit.p):
        tests = (
            fit_segment_tests(sample, slope, test_sizes)
            if has_segments
            else fit_run_tests(sample, slope, run_counts)
        )
    for (size, count), test in zip(designs, tests, strict=True):
        gain, low, high = test.estimate_min_gain(benefit) if test else np.full(3, np.nan)
        # Without a certain slope, the systems compared are as far apart as those measured.
        distance = np.fmin(gain, max_gain) if np.isfinite(high) else span
        # One run's scatter includes its training noise. A test over runs has counted that already.
        if test and not has_segments:
            test = test._replace(scatter_variance=0.0)
        yield {
            "intrinsic": x,
            "extrinsic": y,
            "test_size": size,
            "run_count": count,
            "min_difference": test.compute_min_difference(distance) if test else np.nan,
            "min_gain": np.nan if gain > max_gain else gain,
            "min_gain_low": np.nan if low > max_gain else low,
            "min_gain_high": np.nan if low > max_gain else np.inf if high > max_gain else high,
            "scale": "log" if is_log else "linear",
            "room": max_gain,
            "exceeds_room": None if np.isnan(gain + max_gain) else gain > max_gain,
            "exceeds_span": None if np.isnan(gain) else gain > span,
        }


def compute_power_table(
    effects: Effects,
    best_scores: Mapping[str, float] | None = None,
    test_sizes: Sequence[int] = TEST_SIZES,
    run_counts: Sequence[int] = RUN_COUNTS,
) -> pd.DataFrame:
    """Return power.csv: a row for each test size or, without segments, for each number of runs.

    `best_scores` maps an intrinsic metric to its limit, such as 100 for accuracy in points; `room`
    is the distance from the best system to it. A gain beyond that is out of reach, and `min_gain`
    is then NaN. `min_gain_high` is infinite if it is out of reach, or if the slope may be zero.
    """
    rows = [
        row
        for x, y in product(effects.intrinsic, effects.extrinsic)
        for row in _list_rows(
            effects, x, y, (best_scores or {}).get(x, np.nan), test_sizes, run_counts
        )
    ]
    types = {"test_size": "Int64", "exceeds_room": "boolean", "exceeds_span": "boolean"}
    return pd.DataFrame(rows).astype(types)
