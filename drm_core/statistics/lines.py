"""The straight line of one metric on another, and the comparison of two lines' correlations."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainccinv

from drm_core.statistics.contrasts import (
    TOLERANCE,
    Estimate,
    VarianceComponent,
    combine_components,
    compute_segment_noise,
    create_estimate,
    subtract_scaled,
)
from drm_core.statistics.regression import Design, compute_leverages, estimate_coefficient_variance
from drm_core.statistics.resampling import Scores, average_runs, centre_groups
from drm_core.statistics.samples import Sample
from drm_core.statistics.significance import ALPHA
from drm_core.utils.arrays import Array

_MIN_RELIABILITY = 0.5  # bounds the correction for noise in the intrinsic scores
_HIGH_LEVERAGE, _MIN_OUTLIER_LEVERAGE = 1 / 3, 1 / 4  # fractions of the intrinsic sum of squares
_FEW_CLUSTERS = range(5, 10)  # with fewer, the others alone could seldom show any slope


class Line(NamedTuple):
    slope: Estimate  # NaN if the intrinsic scores are constant
    r_squared: float = np.nan  # within groups
    lack_of_fit_p: float = np.nan  # small if the points deviate from the line by more than noise
    distant_indices: tuple[int, ...] = ()  # the points of the system of high leverage, if any
    slope_without_distant: Estimate = Estimate(np.nan)
    is_decided_by_distant: bool = False  # the slope is significant only with that system

    @property
    def is_established(self) -> bool:
        return self.slope.is_significant and not self.is_decided_by_distant


def _estimate_noise_products(first: Scores, second: Scores, groups: Array) -> float:
    """The noise's expected contribution to the sum of products of the group-centred means."""
    total = 0.0
    first_noise, second_noise = compute_segment_noise(first), compute_segment_noise(second)
    if first_noise is not None and second_noise is not None:
        total += (centre_groups(first_noise, groups) * second_noise).sum(axis=1).mean()
    if first.has_blocks or first.runs.shape != second.runs.shape or first.runs.shape[1] == 1:
        return total

    def pool_products(one: Array, other: Array) -> float:
        products = (one - average_runs(one)[..., None]) * (other - average_runs(other)[..., None])
        degrees_of_freedom = np.maximum(np.isfinite(products).sum(axis=-1) - 1, 0).sum()
        return np.nansum(products) / max(degrees_of_freedom, 1)

    covariance = pool_products(first.runs, second.runs)
    if first.resampled is not None and second.resampled is not None:
        covariance -= pool_products(first.resampled - first.runs, second.resampled - second.runs)
    counts = np.maximum(first.run_counts, second.run_counts)
    return total + covariance * ((1 - 1 / np.bincount(groups)[groups]) / counts).sum()


def _merge_estimates(first: Estimate, second: Estimate) -> Estimate:
    """Return the value of `first` with an interval that spans both, and the larger p."""
    if np.isnan(first.p + second.p):
        return first
    p = max(first.p, second.p) if first.value * second.value > 0 else 1.0
    return Estimate(first.value, min(first.low, second.low), max(first.high, second.high), p)


def fit_least_squares(sample: Sample) -> Line:
    """Regress the second metric of `sample` on the first, within groups."""
    (intrinsic, extrinsic), groups = sample.scores, sample.groups
    x, y = (centre_groups(scores.means, groups) for scores in sample.scores)
    if abs(x).max(initial=0) < TOLERANCE:
        return Line(Estimate(np.nan))
    squares, design = x @ x, Design(x[None], groups, sample.clusters)
    slope = x @ y / squares
    residuals, noise = y - slope * x, compute_segment_noise(intrinsic)
    components, lack_of_fit_p = estimate_coefficient_variance(
        design,
        subtract_scaled(extrinsic, intrinsic, slope),
        0.0 if noise is None else noise @ residuals / squares,
    )
    plain = create_estimate(slope, components)
    # Noise in the intrinsic scores biases least squares, so the interval also spans that of the
    # method-of-moments correction, and p is the larger of the two.
    noise_squares = _estimate_noise_products(intrinsic, intrinsic, groups)
    corrected = create_estimate(
        slope - _estimate_noise_products(intrinsic, extrinsic, groups) / squares, components
    ).scale(1 / np.clip(1 - noise_squares / squares, _MIN_RELIABILITY, 1))
    r_squared = 1 - residuals @ residuals / (y @ y) if abs(y).max() > TOLERANCE else np.nan
    return Line(_merge_estimates(plain, corrected), float(r_squared), lack_of_fit_p)


def fit_line(sample: Sample) -> Line:
    """Fit by least squares, and check whether the system of highest leverage decides the slope.

    Least squares assumes that all systems are equally noisy, which is untestable for a system far
    from the others. A jackknife over few runs is likewise sensitive to one of them.
    """
    line = fit_least_squares(sample)
    if np.isnan(line.slope.p):
        return line
    x = centre_groups(sample.scores[0].means, sample.groups)
    units = sample.clusters[-1] if sample.clusters else np.arange(len(x))
    leverages = compute_leverages(Design(x[None], sample.groups), units)
    count, leverage = len(leverages), leverages.max()
    df = count - 2 if sample.clusters else count - sample.groups.max() - 2
    if df < 1:
        return line
    # Grubbs's test on the intrinsic scores.
    is_outlier = leverage > max(betainccinv(0.5, df / 2, ALPHA / count), _MIN_OUTLIER_LEVERAGE)
    # The ends of an evenly spaced design have the leverage 3 / (count + 1).
    is_high = leverage > max(_HIGH_LEVERAGE, 4 / (count + 1))
    if not (is_outlier or is_high or (sample.clusters and count in _FEW_CLUSTERS)):
        return line
    is_deleted = units == leverages.argmax()
    others = fit_least_squares(sample.select_points(~is_deleted)).slope
    # The test of its externally studentised residual: the system is off the others' line.
    max_shift = (others.high - others.low) / 2 * np.sqrt(leverage)
    shift = line.slope.value - others.value
    is_outlier |= is_high and abs(shift) > max_shift
    # Paired replicates on one test set measure each system's own noise, so leverage alone is safe.
    extrinsic = sample.scores[1]
    if extrinsic.has_blocks and extrinsic.run_counts.min() > 1 and abs(shift) <= max_shift:
        return line
    is_decisive = (
        line.slope.is_significant and not _merge_estimates(others, line.slope).is_significant
    )
    return line._replace(
        slope=_merge_estimates(line.slope, others) if is_outlier else line.slope,
        distant_indices=tuple(sample.indices[is_deleted].tolist()),
        slope_without_distant=others,
        is_decided_by_distant=is_decisive,
    )


def compare_correlations(sample: Sample, is_signed: bool = False) -> Estimate:
    """Estimate |r| of the first metric of `sample` with the third, minus |r| of the second.

    The difference is linear in the third metric, so its variance is a regression coefficient's.
    With one score for each system this is Williams's test. `is_signed` compares r in place of |r|.
    """
    centred = np.array([centre_groups(scores.means, sample.groups) for scores in sample.scores])
    norms = np.linalg.norm(centred, axis=1)
    if norms.min() < TOLERANCE:
        return Estimate(np.nan)
    *predictors, y = centred / norms[:, None]
    signs = [1 if is_signed or x @ y >= 0 else -1 for x in predictors]
    first, second = (sign * x for sign, x in zip(signs, predictors, strict=True))
    regressors = np.array([first - second, first + second])
    squares, between = (regressors**2).sum(axis=1), first @ second
    if squares.min() < 1e-16:  # the predictors are collinear
        return Estimate(0.0, 0.0, 0.0, 1.0)
    # With this scale, the first coefficient is the difference of the correlations.
    design = Design(regressors * norms[2] / squares[0], sample.groups, sample.clusters)
    if design.degrees_of_freedom < 1:
        return Estimate(regressors[0] @ y)
    regressor_noise: Array | float = 0.0
    for index, (x, side) in enumerate([(first, signs[0]), (second, -signs[1])]):
        if (noise := compute_segment_noise(sample.scores[index])) is not None:
            regressor_noise = regressor_noise + side * noise @ (y - (x @ y) * x) / norms[index]
    components = estimate_coefficient_variance(design, sample.scores[2], regressor_noise).components
    if components:
        count = sample.clusters[0].max() if sample.clusters else design.degrees_of_freedom + 2
        williams = (regressors[1] @ y / 2) ** 2 * (1 - between) ** 3 / (count * (1 + between))
        variance, df = combine_components(components)
        components = [VarianceComponent(variance + williams, 0.0, df)]
    return create_estimate(regressors[0] @ y, components)
