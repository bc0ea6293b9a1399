"""The rank correlation and threshold analysis of Kazemi et al. (2017), with its uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from drm_core.statistics.correlation import (
    compute_partial_rho,
    compute_sampling_interval,
    compute_spearman,
)
from drm_core.statistics.reliability import Reliability, estimate_reliability
from drm_core.statistics.resampling import Scores, compute_interval, resample_means
from drm_core.statistics.samples import Sample, select_sample
from drm_core.statistics.threshold import Comparison, Gains
from drm_core.statistics.true_scores import draw_true_scores
from drm_core.statistics.win_rates import (
    CURVE_RESAMPLES,
    MAX_CURVE_PAIRS,
    draw_pair_weights,
    fit_win_curve,
)
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng

Row = dict[str, Any]
THESE_SYSTEMS, POPULATION = "these systems", "population"  # what an interval for rho covers
MAX_IMPROVEMENT_ROWS = 300_000


def describe_missing_directions(names: list[str]) -> str:
    return (
        f"Whether higher or lower is better is unknown for {', '.join(names)}. Declare it with "
        "--higher-is-better or --lower-is-better."
    )


@dataclass
class Analysis:
    """Each pair of metrics is analysed on the systems that have both scores."""

    systems: Array  # names
    groups: Array  # each system's group; all equal if there are none
    intrinsic: dict[str, Scores]
    extrinsic: dict[str, Scores]
    lower_is_better: frozenset[str] = frozenset()
    absolute: bool = False
    pairs_within_groups: bool = False  # systems are paired and ranked only within their group
    seed: int = 1
    unknown_direction: frozenset[str] = frozenset()  # these have correlations, but no gains
    _resampled_means: dict[str, Array] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def points(self) -> pd.DataFrame:
        """Each system's means."""
        means = {name: scores.means for name, scores in (self.intrinsic | self.extrinsic).items()}
        return pd.DataFrame(means, index=pd.Index(self.systems, name="system"))

    @property
    def has_groups(self) -> bool:
        return len(set(self.groups)) > 1

    def select_sample(self, *metrics: str) -> Sample:
        scores = self.intrinsic | self.extrinsic
        return select_sample([scores[metric] for metric in metrics], self.groups)

    def collect_tables(self) -> dict[str, pd.DataFrame]:
        """`improvements` is omitted if it would exceed MAX_IMPROVEMENT_ROWS."""
        tables = {"correlations": self.correlations, "noise_ceilings": self.noise_ceilings}
        if self.has_groups:
            tables["partial_correlations"] = self.partial_correlations
            tables["group_correlations"] = self.group_correlations
        if directed := self.directed:
            tables |= {"thresholds": directed.thresholds, "slopes": directed.slopes}
            if directed.thresholds["pairs"].sum() <= MAX_IMPROVEMENT_ROWS:
                tables["improvements"] = directed.improvements
        return tables

    @cached_property
    def directed(self) -> Analysis | None:
        """The analysis of the metrics whose direction is known; None if they form no pair."""
        if not self.unknown_direction:
            return self
        intrinsic, extrinsic = (
            {name: scores for name, scores in side.items() if name not in self.unknown_direction}
            for side in (self.intrinsic, self.extrinsic)
        )
        if not (intrinsic and extrinsic):
            return None
        return replace(
            self, intrinsic=intrinsic, extrinsic=extrinsic, unknown_direction=frozenset()
        )

    def _build_table(self, list_rows: Callable[[str, str], list[Row]]) -> pd.DataFrame:
        return pd.DataFrame(
            {"intrinsic": intrinsic, "extrinsic": extrinsic} | row
            for intrinsic, extrinsic in product(self.intrinsic, self.extrinsic)
            for row in list_rows(intrinsic, extrinsic)
        )

    # Correlation

    @cached_property
    def _true_scores(self) -> dict[tuple[str, str], Array | None]:
        samples = {
            pair: self.select_sample(*pair) for pair in product(self.intrinsic, self.extrinsic)
        }
        with threadpool_limits(1):  # faster for small matrices, and the same on any machine
            return {
                pair: draw_true_scores(sample.scores[0], sample.scores[1], sample.groups, self.seed)
                for pair, sample in samples.items()
            }

    def _correlate(self, x: str, y: str, is_partial: bool = False, group: Any = None) -> Row:
        """`rho` and `p` are about the measured scores; `true_rho` is what the interval covers."""
        sample, within = self.select_sample(x, y), self.pairs_within_groups
        members = slice(None) if group is None else self.groups[sample.indices] == group
        groups = sample.groups[members] * is_partial
        intrinsic, extrinsic = (scores.means[members] for scores in sample.scores)
        rho, p = compute_spearman(intrinsic, extrinsic, groups, within)
        true_rho, draws = np.nan, self._true_scores[x, y]
        low, high = compute_sampling_interval(rho, len(groups) - len(set(groups)) - 1)
        if draws is not None and not np.isnan(rho):
            samples = compute_partial_rho(
                draws[0][:, members], draws[1][:, members], groups, within
            )
            low, high = np.nanpercentile(samples, [2.5, 97.5])
            true_rho = np.clip(np.nanmean(samples), low, high)
        interval: dict[str, float | str] = {"rho_low": low, "rho_high": high}
        interval["interval_for"] = POPULATION if draws is None else THESE_SYSTEMS
        return {"rho": rho, "p": p, **interval, "systems": len(groups), "true_rho": true_rho}

    @cached_property
    def correlations(self) -> pd.DataFrame:
        return self._build_table(lambda x, y: [self._correlate(x, y)])

    @cached_property
    def partial_correlations(self) -> pd.DataFrame:
        """Over all systems, controlling for their group."""
        return self._build_table(lambda x, y: [self._correlate(x, y, is_partial=True)])

    @cached_property
    def group_correlations(self) -> pd.DataFrame:
        return self._build_table(
            lambda x, y: [
                {"group": group} | self._correlate(x, y, group=group)
                for group in dict.fromkeys(self.groups)
            ]
        )

    def estimate_reliability(self, extrinsic: str) -> Reliability | None:
        sample = self.select_sample(extrinsic)
        return estimate_reliability(sample.scores[0], sample.groups)

    @cached_property
    def noise_ceilings(self) -> pd.DataFrame:
        estimates = {name: self.estimate_reliability(name) for name in self.extrinsic}
        rows = [
            (name, estimate.ceiling, estimate.can_rank) if estimate else (name, None, None)
            for name, estimate in estimates.items()
        ]
        return pd.DataFrame(rows, columns=["extrinsic", "ceiling", "can_rank"])

    # Threshold

    @property
    def is_relative(self) -> bool:
        """A percentage of a score that is zero or negative has no meaning."""
        return not self.absolute and not (self.points <= 0).any(axis=None)

    @property
    def unit(self) -> str:
        return "percent" if self.is_relative else "absolute"

    def _prepare_comparison(self, x: str, y: str) -> tuple[Sample, Comparison, Array]:
        """Also return the means [2, systems], signed so that higher is better."""
        if names := [name for name in (x, y) if name in self.unknown_direction]:
            raise InputError(describe_missing_directions(names))
        sample = self.select_sample(x, y)
        signs = np.array([[-1 if metric in self.lower_is_better else 1] for metric in (x, y)])
        comparison = Comparison(sample.groups * self.pairs_within_groups, self.is_relative)
        return sample, comparison, signs * np.array([scores.means for scores in sample.scores])

    def _resample(self, sample: Sample, *metrics: str) -> list[Array] | None:
        """For each metric, the signed means [resamples, systems]; None without any noise."""
        if all(
            scores.resampled is None and scores.run_counts.max() < 2 for scores in sample.scores
        ):
            return None
        for metric in set(metrics) - self._resampled_means.keys():
            means = resample_means((self.intrinsic | self.extrinsic)[metric], self.seed)
            self._resampled_means[metric] = -means if metric in self.lower_is_better else means
        return [self._resampled_means[metric][:, sample.indices] for metric in metrics]

    def compute_gains(self, x: str, y: str) -> Gains:
        sample, comparison, means = self._prepare_comparison(x, y)
        gains = comparison.compute_gains(*means)
        return gains._replace(a=sample.indices[gains.a], b=sample.indices[gains.b])

    @cached_property
    def improvements(self) -> pd.DataFrame:
        tables = []
        for x, y in product(self.intrinsic, self.extrinsic):
            a, b, cl_imp, mt_imp = self.compute_gains(x, y)
            names = {"system_a": self.systems[a], "system_b": self.systems[b]}
            gains = {"cl_imp": cl_imp, "mt_imp": mt_imp, "unit": self.unit}
            tables.append(pd.DataFrame({"intrinsic": x, "extrinsic": y} | names | gains))
        return pd.concat(tables, ignore_index=True)

    def _list_threshold_rows(self, x: str, y: str) -> list[Row]:
        sample, comparison, means = self._prepare_comparison(x, y)
        gains, value = comparison.compute_gains(*means), float(comparison.find_threshold(*means))
        is_above = gains.cl_imp > value
        row = {
            "threshold": value if np.isfinite(value) else np.nan,
            "unit": self.unit,
            "pairs": len(is_above),
            "pairs_above": int(is_above.sum()),
            "systems_above": len(np.union1d(gains.a[is_above], gains.b[is_above])),
            "p": comparison.compute_permutation_p(means[0], means[1], sample.groups, self.seed),
        }
        if (resampled := self._resample(sample, x, y)) is not None:
            thresholds = comparison.find_threshold(*resampled)
            quantiles = np.percentile(thresholds, [2.5, 50, 97.5], method="inverted_cdf")
            row |= zip(("low", "median", "high"), quantiles, strict=True)
            row["none_percent"] = 100 * np.isinf(thresholds).mean()
        return [row]

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """With the spread over resamples, in which a missing threshold counts as infinite."""
        return self._build_table(self._list_threshold_rows)

    def _list_slope_rows(self, x: str, y: str) -> list[Row]:
        sample, comparison, means = self._prepare_comparison(x, y)
        low = high = np.nan
        if (resampled := self._resample(sample, x, y)) is not None:
            low, high = compute_interval(comparison.fit_slope(*resampled))
        slope = float(comparison.fit_slope(*means))
        return [{"slope": slope, "low": low, "high": high, "unit": self.unit}]

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """The system's gain for each unit of the component's, with a 95 % interval if any."""
        return self._build_table(self._list_slope_rows)

    def compute_improvement_curve(self, x: str, y: str) -> pd.DataFrame:
        """The probability of a better system for each intrinsic gain, and its 95 % band.

        The band resamples segments and runs or, if their noise is unknown, the systems.
        """
        sample, comparison, means = self._prepare_comparison(x, y)
        gains = comparison.compute_gains(*means)
        grid = np.linspace(0, gains.cl_imp.max(), 60)
        chosen = create_rng(self.seed, "pairs").permutation(len(gains.a))[:MAX_CURVE_PAIRS]
        steepness = fit_win_curve(gains.cl_imp[chosen], gains.mt_imp[chosen] > 0)
        curve = pd.DataFrame({"cl_imp": grid, "probability": expit(steepness * grid)})
        pairs = gains.a[chosen], gains.b[chosen]
        if (resampled := self._resample(sample, x, y)) is None:
            weights = draw_pair_weights(np.arange(len(sample.indices)), np.array(pairs))
            steepness = fit_win_curve(gains.cl_imp[chosen], gains.mt_imp[chosen] > 0, weights)
        else:
            intrinsic, extrinsic = (means[:CURVE_RESAMPLES] for means in resampled)
            samples = comparison.compute_gains(intrinsic, extrinsic, pairs)
            steepness = fit_win_curve(samples.cl_imp, samples.mt_imp > 0)
        curve["low"], curve["high"] = compute_interval(expit(np.outer(steepness, grid)))
        return curve
