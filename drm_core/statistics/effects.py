"""The extrinsic gain for each unit of intrinsic gain, and which intrinsic metric predicts best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from drm_core.statistics import shapes
from drm_core.statistics.contrasts import (
    TOLERANCE,
    Estimate,
    compute_segment_noise,
    estimate_contrasts,
    subtract_scaled,
)
from drm_core.statistics.correlation import compute_partial_rho
from drm_core.statistics.lines import Line, compare_correlations, fit_line
from drm_core.statistics.regression import Design, estimate_scatter
from drm_core.statistics.reliability import estimate_reliability
from drm_core.statistics.resampling import Scores, centre_groups, remove_seed_effects
from drm_core.statistics.samples import Sample, combine_codes, select_sample
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

Scale = Literal["auto", "linear", "log"]


class Shape(NamedTuple):
    """How the slope among the best systems compares with that among the others."""

    kind: Literal["straight", "steeper", "flatter", "plateau"]
    parts: tuple[Effects, ...] = ()  # the lower part and the top, if they are fitted separately
    knot: float = np.nan  # the intrinsic score at which a plateau starts


@dataclass
class Effects:
    """Lines of each extrinsic metric on each intrinsic one, over the same systems.

    On a log scale, samples, slopes and spans are in doublings of the intrinsic metric.
    """

    systems: Array  # names
    intrinsic: dict[str, Scores]
    extrinsic: dict[str, Scores]
    lower_is_better: frozenset[str] = frozenset()
    groups: Array | None = None  # each group gets its own intercept
    # For checkpoints, each point's run and then its system. Every level is nested in the groups.
    clusters: Sequence[Array] = ()
    has_shared_seeds: bool = False  # in a table, run r of every system has the same seed
    top_systems: Sequence[str] = ()  # the best systems, if the design fixes them beforehand
    scales: Mapping[str, Scale] = field(default_factory=dict)  # by metric; "linear" if absent
    steps: Array | None = None  # of checkpoints; each step of a group gets its own intercept
    unknown_direction: frozenset[str] = frozenset()  # signed as if higher were better
    _cache: dict[tuple[str, ...], Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.rows = np.arange(len(self.systems))  # in a subset, the indices among all systems
        for name, scores in self.intrinsic.items():
            if self.scales.get(name) == "log" and (scores.runs <= 0).any():
                raise InputError(
                    f"--scale log needs positive scores, but {name!r} has "
                    f"{np.nanmin(scores.runs):g}. Use --scale linear, or exclude those rows."
                )
        if self.clusters and len(np.unique(self.clusters[0])) == len(self.systems):
            self.steps = None  # no run has two checkpoints, so there is no trend

    def get_sign(self, metric: str) -> int:
        """Return 1 if higher values of `metric` are better, else -1."""
        return -1 if metric in self.lower_is_better else 1

    @property
    def group_codes(self) -> Array:
        is_grouped = self.groups is not None
        return pd.factorize(self.groups)[0] if is_grouped else np.zeros(len(self.systems), int)

    # Scale

    @cached_property
    def _logarithmic(self) -> frozenset[str]:
        """An automatic scale is chosen on the first extrinsic metric, and holds for all."""
        y = next(iter(self.extrinsic))

        def should_use_log(x: str) -> bool:
            if (scale := self.scales.get(x)) != "auto" or (self.intrinsic[x].runs <= 0).any():
                return scale == "log"
            sample = self._build_sample([self.intrinsic[x], self.extrinsic[y]])
            return shapes.should_use_log(sample)

        return frozenset(filter(should_use_log, self.intrinsic))

    def is_logarithmic(self, intrinsic: str) -> bool:
        return intrinsic in self._logarithmic

    @cached_property
    def _scaled(self) -> dict[str, Scores]:
        logs = {name: shapes.convert_to_log(self.intrinsic[name]) for name in self._logarithmic}
        return self.intrinsic | self.extrinsic | logs

    # Samples

    @cached_property
    def _strata(self) -> Array:
        """A code for each step of each group."""
        return combine_codes(self.group_codes, pd.factorize(self.steps)[0])

    def find_bounded_points(self, extrinsic: Scores) -> Array:
        """Mark the steps at which all runs tie at an extreme score, such as untrained models at 0.

        The score is at its bound there, so it cannot respond to the component.
        """
        means, is_bounded = extrinsic.means, np.zeros(len(self.systems), bool)
        if self.steps is None or np.isnan(means).all():
            return is_bounded
        counts = np.bincount(self._strata, np.isfinite(means))
        for bound in np.nanmin(means), np.nanmax(means):
            is_tied = (np.bincount(self._strata, means == bound) == counts) & (counts > 1)
            is_bounded |= is_tied[self._strata]
        return is_bounded & (len(np.unique(means[~is_bounded])) > 1)

    def _build_sample(self, scores: list[Scores]) -> Sample:
        sample = select_sample(scores, self.group_codes, self.clusters)
        return sample.select_points(~self.find_bounded_points(scores[-1])[sample.indices])

    def select_pooled_sample(self, *metrics: str) -> Sample:
        """Return the sample of `metrics`, the last one extrinsic, grouped without the steps."""
        if (key := ("pooled", *metrics)) not in self._cache:
            self._cache[key] = self._build_sample([self._scaled[name] for name in metrics])
        return self._cache[key]

    def is_trend_only(self, *metrics: str) -> bool:
        """Return whether there are steps, but no two runs differ in `metrics[0]` at any of them."""
        if self.steps is None:
            return False
        sample = self.select_pooled_sample(*metrics)
        differences = centre_groups(sample.scores[0].means, self._strata[sample.indices])
        return bool(abs(differences).max(initial=0) < TOLERANCE)

    def select_sample(self, *metrics: str) -> Sample:
        """Return the sample of `metrics`, grouped by step too if runs can be compared there."""
        sample = self.select_pooled_sample(*metrics)
        if self.steps is None or self.is_trend_only(*metrics):
            return sample
        return sample._replace(groups=pd.factorize(self._strata[sample.indices])[0])

    def _select_fitted_sample(self, intrinsic: str, extrinsic: str) -> Sample:
        sample = self.select_sample(intrinsic, extrinsic)
        if self.has_shared_seeds:
            return sample._replace(scores=list(map(remove_seed_effects, sample.scores)))
        return sample

    def _select_systems(self, mask: Array) -> Effects:
        rows = np.flatnonzero(mask)
        part = replace(
            self,
            systems=self.systems[rows],
            intrinsic={name: part.select_systems(rows) for name, part in self.intrinsic.items()},
            extrinsic={name: part.select_systems(rows) for name, part in self.extrinsic.items()},
            groups=None if self.groups is None else self.groups[rows],
            clusters=[level[rows] for level in self.clusters],
            scales=dict.fromkeys(self._logarithmic, "log"),
            steps=None if self.steps is None else self.steps[rows],
        )
        part.rows = self.rows[rows]
        return part

    # Lines

    def fit_line(self, intrinsic: str, extrinsic: str) -> Line:
        if (key := ("line", intrinsic, extrinsic)) not in self._cache:
            self._cache[key] = fit_line(self._select_fitted_sample(intrinsic, extrinsic))
        return self._cache[key]

    def fit_trend(self, intrinsic: str, extrinsic: str) -> Line:
        """Fit the line through all checkpoints, which includes their trend over training."""
        return fit_line(self.select_pooled_sample(intrinsic, extrinsic))

    def estimate_signed_slope(self, intrinsic: str, extrinsic: str) -> Estimate:
        """The slope, signed so that it is positive if a better component gives a better system."""
        sign = self.get_sign(intrinsic) * self.get_sign(extrinsic)
        return self.fit_line(intrinsic, extrinsic).slope.scale(sign)

    def compute_span(self, intrinsic: str, extrinsic: str) -> float:
        """The widest range of `intrinsic` within a group, or within a step."""
        sample = self.select_sample(intrinsic, extrinsic)
        return shapes.compute_span(sample.scores[0].means, sample.groups)

    # Shape

    def _get_signed_means(self, intrinsic: str) -> Array:
        return self.get_sign(intrinsic) * self._scaled[intrinsic].means

    def select_top(self, intrinsic: str) -> Effects:
        """Return the `Effects` of `top_systems`, or else of the better half of each group."""
        if (key := ("top", intrinsic)) not in self._cache:
            is_top = np.isin(self.systems, self.top_systems)
            if not is_top.any():
                values = self._get_signed_means(intrinsic)
                is_top = values >= shapes.find_top_boundaries(values, self.group_codes)
            self._cache[key] = self if is_top.all() else self._select_systems(is_top)
        return self._cache[key]

    def _estimate_part_slope(self, part: Effects, x: str, y: str) -> Estimate:
        """Return the slope of `part`; NaN if it lacks the comparison at equal step of `self`."""
        is_comparable = part.is_trend_only(x, y) == self.is_trend_only(x, y)
        is_comparable &= (part.steps is None) == (self.steps is None)
        return part.fit_line(x, y).slope if is_comparable else Estimate(np.nan)

    def _find_bend(self, x: str, y: str, boundaries: Array) -> float:
        """Return the sign of a significant change in the slope on the signed `x`, or else 0."""
        line, sample = self.fit_line(x, y), self._select_fitted_sample(x, y)
        samples = [sample]
        if line.distant_indices:
            samples.append(sample.select_points(~np.isin(sample.indices, line.distant_indices)))
        values = self._get_signed_means(x)
        tests = [
            [shapes.estimate_bend(s, values[s.indices], boundaries[s.indices]) for s in samples]
        ]
        alpha = ALPHA
        if not len(self.top_systems):
            tests.append([shapes.estimate_upper_bend(s, values[s.indices]) for s in samples])
            # Here a bend changes the answer's systems, which is a second chance of a false finding.
            alpha = ALPHA / (2 if line.is_established else 20)
        for bends in tests:
            if all(bend.p < alpha and bend.value * bends[0].value > 0 for bend in bends):
                return np.sign(bends[0].value)
        return 0

    def _find_plateau(self, x: str, y: str, bend: float) -> Shape | None:
        sample, values = self.select_sample(x, y), self._get_signed_means(x)
        if np.isnan(knot := shapes.find_knot(sample, values[sample.indices])):
            return None
        parts = self._select_systems(values <= knot), self._select_systems(values >= knot)
        lower, top = (self._estimate_part_slope(part, x, y) for part in parts)
        is_flat = top.p >= ALPHA and abs(top.value) < abs(lower.value) / 2
        if not (is_flat and lower.is_significant and self.get_sign(x) * lower.value * bend < 0):
            return None
        knot *= self.get_sign(x)
        return Shape("plateau", parts, 2**knot if self.is_logarithmic(x) else knot)

    def _fit_shape(self, x: str, y: str) -> Shape:
        values, is_top = self._get_signed_means(x), np.isin(self.systems, self.top_systems)
        if is_fixed := is_top.any():
            boundaries, is_lower = np.full(len(values), values[is_top].min()), ~is_top
        else:
            boundaries = shapes.find_top_boundaries(values, self.group_codes)
            is_lower = values <= boundaries
        lower_count = len(self.systems) - len(self.select_top(x).systems)
        if lower_count < shapes.MIN_PART_SIZE or np.isnan(self.fit_line(x, y).slope.p):
            return Shape("straight")
        bend = self._find_bend(x, y, boundaries)
        if not (bend or is_fixed):
            return Shape("straight")
        if not is_fixed and (plateau := self._find_plateau(x, y, bend)):
            return plateau
        parts = self._select_systems(is_lower), self.select_top(x)
        lower, top = (self._estimate_part_slope(part, x, y) for part in parts)
        is_bent = np.isfinite(top.p) and self.get_sign(x) * (top.value - lower.value) * bend > 0
        # The hinge misses a bend that lies between the two parts' systems.
        if is_bent or top.low > lower.high or top.high < lower.low:
            return Shape("steeper" if abs(top.value) > abs(lower.value) else "flatter", parts)
        return Shape("straight", parts if is_fixed else ())

    def fit_shape(self, intrinsic: str, extrinsic: str) -> Shape:
        if (key := ("shape", intrinsic, extrinsic)) not in self._cache:
            self._cache[key] = self._fit_shape(intrinsic, extrinsic)
        return self._cache[key]

    def select_answer_range(self, intrinsic: str, extrinsic: str) -> Effects:
        """Return the systems of the answer: the best if fixed or if the curve bends, else all."""
        if len(self.top_systems):
            return self.select_top(intrinsic)
        parts = self.fit_shape(intrinsic, extrinsic).parts
        return parts[-1] if parts else self

    # Tables

    def _build_row(self, x: str, y: str) -> dict[str, Any]:
        sample, line = self.select_pooled_sample(x, y), self.fit_line(x, y)
        means = [scores.means for scores in sample.scores]
        reliability = None
        if not self.clusters:
            reliability = estimate_reliability(sample.scores[1], sample.groups)
        top = self._estimate_part_slope(self.select_top(x), x, y)
        row = {
            "intrinsic": x,
            "extrinsic": y,
            "rho": float(compute_partial_rho(means[0], means[1], sample.groups, True)),
            **line.slope.name_columns("slope"),
            "p": line.slope.p,
            "noise_ceiling": reliability.ceiling if reliability else np.nan,
            "r_squared": line.r_squared,
            "lack_of_fit_p": line.lack_of_fit_p,
            "points": len(sample.indices),
            **top.name_columns("top_slope"),
            "top_p": top.p,
            "scale": "log" if self.is_logarithmic(x) else "linear",
            "shape": self.fit_shape(x, y).kind,
        }
        if self.steps is not None:
            row["at_equal_step"] = not self.is_trend_only(x, y)
            row |= self.fit_trend(x, y).slope.name_columns("trend_slope")
        return row

    @cached_property
    def table(self) -> pd.DataFrame:
        """effects.csv. `slope` is in the metrics' own units and directions; `p` tests it."""
        pairs = product(self.intrinsic, self.extrinsic)
        table = pd.DataFrame(self._build_row(*pair) for pair in pairs)
        return table.assign(p_holm=adjust_holm(table["p"].to_numpy()))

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


def compare_predictors(
    effects: Effects, first: str, second: str, y: str
) -> tuple[list[float], Estimate]:
    """Return the |r| of two intrinsic metrics with `y`, and the first minus the second."""
    sizes = [np.sqrt(max(effects.fit_line(x, y).r_squared, 0)) for x in (first, second)]
    return sizes, compare_correlations(effects.select_sample(first, second, y))


def estimate_residuals(intrinsic: Scores, extrinsic: Scores, fitted: Array) -> list[Estimate]:
    """Estimate each system's extrinsic score minus the line's prediction for it.

    The line goes through the systems that `fitted` selects, by index or by mask. For any other
    system, the interval contains zero exactly if its score is within the 95 % prediction interval,
    which covers segments, runs, the line's uncertainty and the fitted systems' scatter about it.
    """
    is_fitted = np.zeros(len(intrinsic.runs), bool)
    is_fitted[fitted] = True
    x = intrinsic.means - intrinsic.means[is_fitted].mean()
    if abs(x[is_fitted]).max() < TOLERANCE:
        return [Estimate(np.nan)] * len(x)
    slope_weights = x * is_fitted / (x[is_fitted] ** 2).sum()
    weights = np.eye(len(x)) - is_fitted / is_fitted.sum() - np.outer(x, slope_weights)
    residuals = subtract_scaled(extrinsic, intrinsic, float(slope_weights @ extrinsic.means))
    design, scatter = Design(x[None, is_fitted], np.zeros(is_fitted.sum(), int)), None
    if design.degrees_of_freedom > 0:
        response = residuals.select_systems(np.flatnonzero(is_fitted))
        (part,) = estimate_scatter(design, response, compute_segment_noise(response)).components
        scatter = part.scale(1 / float(slope_weights @ slope_weights))
    return estimate_contrasts(residuals, weights, scatter=scatter)
