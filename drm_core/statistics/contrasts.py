"""Intervals for weighted sums of the systems' scores, over test segments and runs.

Each source of noise is a variance component. The bootstrap over segments measures the first. The
spread between runs contains some of that noise again, so only its excess is added. The degrees of
freedom are Satterthwaite's, which keeps the coverage when a component rests on three runs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from drm_core.statistics.resampling import Scores, average_runs
from drm_core.statistics.significance import ALPHA
from drm_core.utils.arrays import Array

TOLERANCE = 1e-11  # a difference between scores below this is rounding error


class Estimate(NamedTuple):
    """A value with its 95 % interval, and the two-sided p against zero. NaN means unknown."""

    value: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan

    @property
    def is_significant(self) -> bool:
        return bool(self.p < ALPHA)

    def scale(self, factor: float) -> Estimate:
        low, high = sorted((factor * self.low, factor * self.high))
        return Estimate(factor * self.value, low, high, self.p)

    def name_columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class VarianceComponent(NamedTuple):
    observed: float
    explained: float  # the part of `observed` that other components already count
    degrees_of_freedom: float

    @property
    def excess(self) -> float:
        return max(self.observed - self.explained, 0.0)

    def scale(self, factor: float) -> VarianceComponent:
        return self._replace(observed=factor * self.observed, explained=factor * self.explained)


def combine_components(components: Sequence[VarianceComponent]) -> tuple[float, float]:
    """Return the total variance and its degrees of freedom; both NaN without `components`."""
    if not components:
        return np.nan, np.nan
    variance = sum(component.excess for component in components)
    instability = sum(part.observed**2 / part.degrees_of_freedom for part in components)
    minimum = min(component.degrees_of_freedom for component in components)
    return variance, max(variance**2 / instability, minimum) if instability else np.inf


def create_estimate(
    value: float, components: Sequence[VarianceComponent], alpha: float = ALPHA
) -> Estimate:
    """Return `value` with Student's p and 1 - `alpha` interval for the sum of `components`."""
    value = float(value) if not abs(value) < 1e-14 else 0.0
    variance, degrees_of_freedom = combine_components(components)
    if np.isnan(variance + value):
        return Estimate(value)
    error = np.sqrt(variance)
    if error < 1e-13:
        return Estimate(value, value, value, float(abs(value) < TOLERANCE))
    margin = float(stdtrit(degrees_of_freedom, 1 - alpha / 2) * error)
    p = float(2 * stdtr(degrees_of_freedom, -abs(value) / error))
    return Estimate(value, value - margin, value + margin, p)


def compute_segment_noise(scores: Scores) -> Array | None:
    """[resamples, systems]: the deviations of the systems' means on bootstrap samples."""
    if scores.resampled is None:
        return None
    means, count = average_runs(scores.resampled), scores.segment_count
    # The bootstrap's variance is too small by the factor (count - 1) / count.
    return (means - means.mean(axis=0)) * np.sqrt(count / (count - 1) if count > 1 else 1)


def create_segment_component(noise: Array, scores: Scores) -> VarianceComponent:
    """Summarise `noise` [resamples], an estimate's deviations on the samples of `scores`."""
    degrees_of_freedom = scores.segment_count - 1 if scores.segment_count > 1 else np.inf
    return VarianceComponent(float(np.mean(noise**2)), 0.0, degrees_of_freedom)


def list_run_components(scores: Scores, weights: Array) -> list[list[VarianceComponent]]:
    """For each row of `weights` [contrasts, systems], the run component, or none for one run."""
    counts = scores.run_counts
    if counts.max() < 2:
        return [[] for _ in weights]
    noise = np.zeros((1, *scores.runs.shape))
    if scores.resampled is not None:
        noise = scores.resampled - scores.resampled.mean(axis=0)
    if scores.has_blocks:
        degrees_of_freedom = counts[0] - 1
        observed, explained = (
            (weights @ values).var(axis=2, ddof=1).mean(axis=0) / counts[0]
            for values in (scores.runs[None], noise)
        )
    else:
        degrees_of_freedom = (counts - 1).sum()
        observed, explained = (
            np.nansum((values - average_runs(values)[..., None]) ** 2)
            / (len(values) * degrees_of_freedom)
            * (weights**2 @ (1 / counts))
            for values in (scores.runs[None], noise)
        )
    return [
        [VarianceComponent(float(total), float(part), float(degrees_of_freedom))]
        for total, part in zip(observed, explained, strict=True)
    ]


def _list_contrast_components(scores: Scores, weights: Array) -> list[list[VarianceComponent]]:
    components = list_run_components(scores, weights)
    if (noise := compute_segment_noise(scores)) is not None:
        biases = np.zeros(len(weights)) if scores.biases is None else weights @ scores.biases
        for row, deviations, bias in zip(components, weights @ noise.T, biases, strict=True):
            component = create_segment_component(deviations, scores)
            row.append(component._replace(observed=component.observed + bias**2))
    return components


def estimate_contrasts(
    scores: Scores, weights: Array, alpha: float = ALPHA, scatter: VarianceComponent | None = None
) -> list[Estimate]:
    """Estimate `weights @ scores.means` for each row of `weights` [contrasts, systems].

    `scatter` is a further variance of each system's mean, independent between systems.
    """
    components = _list_contrast_components(scores, weights)
    if scatter:
        for row, squares in zip(components, (weights**2).sum(axis=1), strict=True):
            row.append(scatter.scale(squares))
    values = weights @ scores.means
    return [create_estimate(*row, alpha) for row in zip(values, components, strict=True)]


def compute_equivalence_p(scores: Scores, weights: Array, margin: float) -> float:
    """Test, by two one-sided tests, that `weights @ scores.means` is `margin` or more from zero."""
    (components,) = _list_contrast_components(scores, weights[None])
    distance = create_estimate(margin - abs(weights @ scores.means), components)  # type: ignore[arg-type]
    return distance.p / 2 if distance.value > 0 else 1 - distance.p / 2


def estimate_differences(scores: Scores, reference: int, alpha: float = ALPHA) -> list[Estimate]:
    """Estimate each system's paired difference from the system at index `reference`."""
    identity = np.eye(len(scores.runs))
    return estimate_contrasts(scores, identity - identity[reference], alpha)


def estimate_difference(scores: Scores, first: int, second: int, alpha: float = ALPHA) -> Estimate:
    """Estimate the score of the system at index `first` minus that at index `second`."""
    return estimate_differences(scores, second, alpha)[first]


def subtract_scaled(extrinsic: Scores, intrinsic: Scores, slope: float) -> Scores:
    """Return `extrinsic - slope * intrinsic`, run by run and sample by sample."""
    runs, resampled = intrinsic.runs, intrinsic.resampled
    if runs.shape != extrinsic.runs.shape or (np.isnan(runs) != np.isnan(extrinsic.runs)).any():
        runs = average_runs(runs)[:, None]
        resampled = None if resampled is None else average_runs(resampled)[..., None]
    if extrinsic.resampled is not None:
        resampled = extrinsic.resampled - slope * (runs if resampled is None else resampled)
    else:
        resampled = None
    return extrinsic._replace(runs=extrinsic.runs - slope * runs, resampled=resampled, halves=None)
