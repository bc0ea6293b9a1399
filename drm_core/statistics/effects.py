"""The extrinsic gain for each unit of intrinsic gain, and which intrinsic metric predicts best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drm_core.statistics.contrasts import (
    TOLERANCE,
    Estimate,
    VarianceComponent,
    combine_components,
    compute_segment_noise,
    create_estimate,
    estimate_contrasts,
    subtract_scaled,
)
from drm_core.statistics.correlation import compute_partial_rho
from drm_core.statistics.regression import Design, estimate_coefficient_variance
from drm_core.statistics.reliability import estimate_reliability
from drm_core.statistics.resampling import Scores, average_runs, centre_groups, remove_seed_effects
from drm_core.statistics.samples import Sample, select_sample
from drm_core.statistics.significance import adjust_holm
from drm_core.utils.arrays import Array

_MIN_RELIABILITY = 0.5  # bounds the correction for noise in the intrinsic scores


class Line(NamedTuple):
    slope: Estimate  # NaN if the intrinsic scores are constant
    r_squared: float = np.nan  # within groups
    lack_of_fit_p: float = np.nan  # small if the points deviate from the line by more than noise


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


def fit_line(sample: Sample) -> Line:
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
    if components:
        p = max(plain.p, corrected.p) if plain.value * corrected.value > 0 else 1.0
        low, high = min(plain.low, corrected.low), max(plain.high, corrected.high)
        plain = Estimate(plain.value, float(low), float(high), p)
    r_squared = 1 - residuals @ residuals / (y @ y) if abs(y).max() > TOLERANCE else np.nan
    return Line(plain, float(r_squared), lack_of_fit_p)


def compare_correlations(sample: Sample) -> Estimate:
    """Estimate |r| of the first metric of `sample` with the third, minus |r| of the second.

    The difference is linear in the third metric, so its variance is a regression coefficient's.
    With one score for each system this is Williams's test.
    """
    centred = np.array([centre_groups(scores.means, sample.groups) for scores in sample.scores])
    norms = np.linalg.norm(centred, axis=1)
    if norms.min() < TOLERANCE:
        return Estimate(np.nan)
    *predictors, y = centred / norms[:, None]
    signs = [1 if x @ y >= 0 else -1 for x in predictors]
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


@dataclass
class Effects:
    """Straight lines of each extrinsic metric on each intrinsic one, over the same systems."""

    systems: Array  # names
    intrinsic: dict[str, Scores]
    extrinsic: dict[str, Scores]
    lower_is_better: frozenset[str] = frozenset()
    groups: Array | None = None  # each group gets its own intercept
    # For checkpoints, each point's run and then its system. Every level is nested in the groups.
    clusters: Sequence[Array] = ()
    has_shared_seeds: bool = False  # in a table, run r of every system has the same seed
    top_systems: Sequence[str] = ()  # the best systems, if the design fixes them beforehand
    scales: Mapping[str, str] = field(default_factory=dict)
    steps: Array | None = None
    unknown_direction: frozenset[str] = frozenset()
    _samples: dict[tuple[str, ...], Sample] = field(default_factory=dict, init=False, repr=False)
    _lines: dict[tuple[str, str], Line] = field(default_factory=dict, init=False, repr=False)

    def get_sign(self, metric: str) -> int:
        """Return 1 if higher values of `metric` are better, else -1."""
        return -1 if metric in self.lower_is_better else 1

    def select_sample(self, *metrics: str) -> Sample:
        if metrics not in self._samples:
            scores = [(self.intrinsic | self.extrinsic)[metric] for metric in metrics]
            groups = np.zeros(len(self.systems), int) if self.groups is None else self.groups
            self._samples[metrics] = select_sample(scores, groups, self.clusters)
        return self._samples[metrics]

    def fit_line(self, intrinsic: str, extrinsic: str) -> Line:
        if (key := (intrinsic, extrinsic)) not in self._lines:
            sample = self.select_sample(*key)
            if self.has_shared_seeds:
                sample = sample._replace(scores=list(map(remove_seed_effects, sample.scores)))
            self._lines[key] = fit_line(sample)
        return self._lines[key]

    def select_top(self, intrinsic: str) -> Effects:
        """Return the best systems' `Effects`: those of `top_systems`, or else all."""
        if not len(self.top_systems):
            return self
        rows = np.flatnonzero(np.isin(self.systems, self.top_systems))
        return Effects(
            self.systems[rows],
            {name: scores.select_systems(rows) for name, scores in self.intrinsic.items()},
            {name: scores.select_systems(rows) for name, scores in self.extrinsic.items()},
            self.lower_is_better,
        )

    def is_logarithmic(self, intrinsic: str) -> bool:
        return False

    def select_answer_range(self, intrinsic: str, extrinsic: str) -> Effects:
        return self.select_top(intrinsic)

    def estimate_benefit(self, intrinsic: str, extrinsic: str) -> Estimate:
        """The slope, signed so that it is positive if a better component gives a better system."""
        sign = self.get_sign(intrinsic) * self.get_sign(extrinsic)
        return self.fit_line(intrinsic, extrinsic).slope.scale(sign)

    def compute_span(self, intrinsic: str, extrinsic: str) -> float:
        """The widest range of `intrinsic` within a group."""
        sample = self.select_sample(intrinsic, extrinsic)
        grouped = pd.Series(sample.scores[0].means).groupby(sample.groups)
        return float((grouped.max() - grouped.min()).max())

    def _build_row(self, intrinsic: str, extrinsic: str) -> dict[str, Any]:
        sample, line = self.select_sample(intrinsic, extrinsic), self.fit_line(intrinsic, extrinsic)
        x, y = sample.scores
        reliability = None if self.clusters else estimate_reliability(y, sample.groups)
        return {
            "intrinsic": intrinsic,
            "extrinsic": extrinsic,
            "rho": float(compute_partial_rho(x.means, y.means, sample.groups, within_groups=True)),
            **dict(zip(("slope", "slope_low", "slope_high", "p"), line.slope, strict=True)),
            "noise_ceiling": reliability.ceiling if reliability else np.nan,
            "r_squared": line.r_squared,
            "lack_of_fit_p": line.lack_of_fit_p,
            "points": len(sample.indices),
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """effects.csv. `slope` is in the metrics' own units and directions; `p` tests it."""
        pairs = product(self.intrinsic, self.extrinsic)
        return pd.DataFrame(self._build_row(*pair) for pair in pairs)

    @cached_property
    def predictors(self) -> pd.DataFrame:
        """For each extrinsic metric, the intrinsic ones by falling |r|, tested against the best.

        `r_gap` is the best |r| minus this one. Holm's correction counts every pair of predictors,
        because the best is chosen from the data.
        """
        rows, count = [], len(self.intrinsic)
        for y in self.extrinsic:
            fits = pd.Series({x: self.fit_line(x, y).r_squared for x in self.intrinsic})
            best, *others = fits.sort_values(ascending=False, kind="stable").index
            gaps = [compare_correlations(self.select_sample(best, x, y)) for x in others]
            untested = [1.0] * ((count - 1) * (count - 2) // 2)
            adjusted = adjust_holm(np.array([gap.p for gap in gaps] + untested))
            tests = zip([Estimate(np.nan), *gaps], [np.nan, *adjusted], strict=False)
            for x, (gap, p_holm) in zip([best, *others], tests, strict=True):
                r = np.sign(self.fit_line(x, y).slope.value) * np.sqrt(max(fits[x], 0))
                rows.append((y, x, r, *gap, p_holm))
        columns = ["extrinsic", "intrinsic", "pearson_r", "r_gap", "r_gap_low", "r_gap_high"]
        return pd.DataFrame(rows, columns=[*columns, "p", "p_holm"])


def estimate_residuals(intrinsic: Scores, extrinsic: Scores, fitted: Array) -> list[Estimate]:
    """Estimate each system's extrinsic score minus the line's prediction for it.

    The line goes through the systems that `fitted` selects, by index or by mask. The intervals
    cover segments and runs, and the line's own uncertainty.
    """
    is_fitted = np.zeros(len(intrinsic.runs), bool)
    is_fitted[fitted] = True
    x = intrinsic.means - intrinsic.means[is_fitted].mean()
    if abs(x[is_fitted]).max() < TOLERANCE:
        return [Estimate(np.nan)] * len(x)
    slope_weights = x * is_fitted / (x[is_fitted] ** 2).sum()
    weights = np.eye(len(x)) - is_fitted / is_fitted.sum() - np.outer(x, slope_weights)
    slope = float(slope_weights @ extrinsic.means)
    return estimate_contrasts(subtract_scaled(extrinsic, intrinsic, slope), weights)
