"""The scale on which a relation is straight, and where it bends.

Each default depends on the intrinsic scores alone, and only a strict test overrides it, so the
choice adds few false findings.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import skew

from drm_core.statistics.contrasts import TOLERANCE, Estimate, create_estimate, subtract_scaled
from drm_core.statistics.regression import Design, estimate_coefficient_variance
from drm_core.statistics.resampling import Scores, centre_groups
from drm_core.statistics.samples import Sample
from drm_core.utils.arrays import Array

MIN_PART_SIZE = 3  # systems in the top or the lower part of a curve
_SCALE_ALPHA = 0.01
_MIN_LOG_RATIO, _DEFAULT_LOG_RATIO = 2, 10  # of the largest intrinsic score to the smallest
_MIN_SKEW_REDUCTION = 0.5
_MAX_KNOTS = 40


def convert_to_log(scores: Scores) -> Scores:
    """Return log2 of the positive `scores`. Samples are bounded below, because one may be zero."""
    floor = np.nanmin(scores.runs, initial=np.inf) / 4
    return scores.map_values(lambda values: np.log2(np.maximum(values, floor)))


def compute_span(values: Array, groups: Array) -> float:
    """Return the widest range of `values` within one of `groups`."""
    minima = np.full(len(groups), np.inf)
    np.minimum.at(minima, groups, values)
    return float((values - minima[groups]).max(initial=0))


def estimate_added_term(sample: Sample, term: Array, covariates: Sequence[Array] = ()) -> Estimate:
    """Estimate the coefficient of `term` in a regression on it, `covariates` and the first metric.

    The coefficient is for `term`'s standardised residual, so only its sign and p are meaningful.
    """
    intrinsic, extrinsic = sample.scores
    columns = centre_groups(np.array([intrinsic.means, *covariates, term]), sample.groups)
    norms = np.linalg.norm(columns, axis=1)
    if len(sample.groups) - sample.groups.max() - 1 <= len(columns) or norms.min() < TOLERANCE:
        return Estimate(np.nan)
    basis, triangle = np.linalg.qr(columns.T / norms)
    if abs(triangle.diagonal()).min() < 1e-6:  # the columns are collinear
        return Estimate(np.nan)
    design = Design((basis * np.sign(triangle.diagonal())).T[::-1], sample.groups, sample.clusters)
    response = subtract_scaled(extrinsic, intrinsic, columns[0] @ extrinsic.means / norms[0] ** 2)
    value = float(design.weights @ extrinsic.means)
    if abs(value) < 1e-9 * np.linalg.norm(extrinsic.means):  # rounding error of an exact fit
        return Estimate(0.0, 0.0, 0.0, 1.0)
    return create_estimate(value, estimate_coefficient_variance(design, response).components)


def should_use_log(sample: Sample) -> bool:
    """Return whether to fit the second metric of `sample` on the log of its positive first one."""
    x, y = sample.scores
    log_x = convert_to_log(x)
    ratio = 2 ** compute_span(log_x.means, sample.groups)
    if ratio < _MIN_LOG_RATIO:
        return False
    linear_skew, log_skew = (skew(centre_groups(part.means, sample.groups)) for part in (x, log_x))
    is_log = ratio >= _DEFAULT_LOG_RATIO and linear_skew - abs(log_skew) > _MIN_SKEW_REDUCTION
    default, other = (log_x, x) if is_log else (x, log_x)
    # Davidson and MacKinnon's test: the other scale must add to the default, and not vice versa.
    gain, loss = (
        estimate_added_term(sample._replace(scores=[first, y]), second.means)
        for first, second in [(default, other), (other, default)]
    )
    return bool(is_log) != (gain.p < _SCALE_ALPHA and not loss.is_significant)


def find_top_boundaries(values: Array, groups: Array) -> Array:
    """Return, for each point, the lowest of `values` in the higher half of its group."""

    boundaries = np.full(len(values), np.nan)
    for group in np.unique(groups[np.isfinite(values)]):
        ordered = np.sort(values[(groups == group) & np.isfinite(values)])
        index = max(min(len(ordered) // 2, len(ordered) - MIN_PART_SIZE), 0)
        boundaries[groups == group] = ordered[index]
    return boundaries


def estimate_bend(sample: Sample, values: Array, boundaries: Array | float) -> Estimate:
    """Estimate the change of slope where the signed intrinsic means `values` pass `boundaries`."""
    return estimate_added_term(sample, np.maximum(values - boundaries, 0))


def estimate_upper_bend(sample: Sample, values: Array) -> Estimate:
    """Estimate the change of slope at the upper quartile of `values`.

    A second bend at the lower quartile is allowed for, so that an S-shaped curve is not scatter.
    """
    lower, upper = np.quantile(values, [0.25, 0.75], method="lower")
    return estimate_added_term(sample, np.maximum(values, upper), [np.maximum(values, lower)])


def find_knot(sample: Sample, values: Array) -> float:
    """Return the one of `values` above which a constant fits best; NaN if they are too few."""
    candidates = np.unique(values)[MIN_PART_SIZE - 1 : 1 - MIN_PART_SIZE]
    if not len(candidates):
        return np.nan
    candidates = candidates[:: -(-len(candidates) // _MAX_KNOTS)]
    ramps = centre_groups(np.minimum(values, candidates[:, None]), sample.groups)
    explained = (ramps @ sample.scores[1].means) ** 2 / np.maximum((ramps**2).sum(axis=1), 1e-300)
    return float(candidates[explained.argmax()])
