"""Scores on resamples of the test set, from each segment's sufficient statistics."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

RESAMPLES = 1000
HALF_SPLITS = 50
_MAX_DRAWN_RUNS = 100
_MIN_BLOCKED_SYSTEMS = 5
_BLOCK_SIZE = 2048  # segments per matrix product, which bounds the memory

Scorer = Callable[[Array], Array]  # from summed statistics [..., statistics] to scores [...]


class Scores(NamedTuple):
    """One metric of several systems. Without per-segment statistics, only `runs` is set."""

    runs: Array  # [systems, runs], NaN where a system has no such run
    resampled: Array | None = None  # [resamples, systems, runs]: on bootstrap samples of segments
    halves: Array | None = None  # [splits, 2, systems, runs]: on disjoint halves of the segments
    segment_count: int = 0
    independent_runs: bool = False  # each system has its own seeds, as in a results table
    biases: Array | None = None  # [systems]: of the means, if known; they widen the intervals

    @property
    def means(self) -> Array:
        """Each system's mean over its runs, rounded so that equal means tie exactly."""
        return average_runs(self.runs).round(12)

    @property
    def run_counts(self) -> Array:
        return np.isfinite(self.runs).sum(axis=1)

    @property
    def has_blocks(self) -> bool:
        """Whether run r of every system shares its randomness, as a study's tuning runs do."""
        return self.resampled is not None and not self.independent_runs

    def select_systems(self, rows: slice | list[int] | Array) -> Scores:
        arrays = (None if field is None else field[..., rows, :] for field in self[:3])
        biases = None if self.biases is None else self.biases[rows]
        return Scores._make((*arrays, *self[3:-1], biases))

    @classmethod
    def join(cls, parts: list[Scores]) -> Scores:
        """Concatenate the systems of `parts`, which were resampled with the same seed."""
        *fields, biases = zip(*parts, strict=True)
        arrays = (None if f[0] is None else np.concatenate(f, axis=-2) for f in fields[:3])
        joined_biases = None if biases[0] is None else np.concatenate(biases)
        return cls._make((*arrays, *parts[0][3:-1], joined_biases))

    def map_values(self, function: Callable[[Array], Array]) -> Scores:
        """Apply `function` to the scores on the test set and on each of its samples."""
        arrays = (None if field is None else function(field) for field in self[:3])
        return Scores._make((*arrays, *self[3:]))


def average_runs(values: Array) -> Array:
    """Average over the last axis, ignoring NaN. The result is NaN where all values are."""
    is_finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=-1, where=is_finite) / is_finite.sum(axis=-1)


def compute_interval(resampled: Array) -> Array:
    """Return the bounds of the central 95 % of `resampled`, along its first axis."""
    return np.percentile(resampled, [2.5, 97.5], axis=0)


def centre_groups(values: Array, groups: Array) -> Array:
    """Subtract from each system's value its group's mean. Systems are the last axis."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    values = np.asarray(values, np.float64)
    if not len(codes):
        return values
    ordered = values[..., np.argsort(codes, kind="stable")]
    means = np.add.reduceat(ordered, sizes.cumsum() - sizes, axis=-1) / sizes
    return values - means[..., codes]


@lru_cache(maxsize=1)
def _draw_segment_counts(segment_count: int, seed: int, resample_count: int) -> Array:
    """[segments, samples]: how often each bootstrap sample, then each half, holds a segment."""
    rng = create_rng(seed, "sentences")
    counts = np.empty((resample_count + HALF_SPLITS, segment_count), np.uint8)
    for row in counts[:resample_count]:
        row[:] = np.bincount(rng.integers(segment_count, size=segment_count), None, segment_count)
    for row in counts[resample_count:]:
        row[:] = rng.permutation(segment_count) % 2
    return np.ascontiguousarray(counts.T)


def _sum_weighted(counts: Array, statistics: Array) -> Array:
    """Return `counts.T @ statistics`, skipping the segments whose statistics are all zero."""
    totals = np.zeros((counts.shape[1], statistics.shape[1]))
    nonzero = np.flatnonzero(statistics.any(axis=1))
    for start in range(0, len(nonzero), _BLOCK_SIZE):
        rows = nonzero[start : start + _BLOCK_SIZE]
        totals += counts[rows].astype(np.float64).T @ statistics[rows]
    return totals


def resample_scores(statistics: Array, scorer: Scorer, seed: int, count: int = RESAMPLES) -> Scores:
    """Score `statistics` [systems, runs, segments, statistics] on `count` bootstrap samples.

    The samples depend only on `seed` and the number of segments, so all metrics and systems are
    resampled jointly. Each system is summed as a difference from the previous one, so the time
    follows the number of segments on which adjacent systems differ.
    """
    system_count, run_count, segment_count, width = statistics.shape
    counts = _draw_segment_counts(segment_count, seed, count)
    sampled = np.empty((counts.shape[1], system_count, run_count, width))
    for run in range(run_count):
        previous, running_totals = np.zeros((segment_count, width)), np.zeros(())
        for system in range(system_count):
            current = statistics[system, run].astype(np.float64)
            running_totals = running_totals + _sum_weighted(counts, current - previous)
            sampled[:, system, run], previous = running_totals, current
    totals = statistics.sum(axis=2, dtype=np.float64)
    halves = np.stack([sampled[count:], totals - sampled[count:]], axis=1)
    return Scores(scorer(totals), scorer(sampled[:count]), scorer(halves), segment_count)


def arrange_scores(scores: Scores, shape: tuple[int, int], rows: Array, columns: Array) -> Scores:
    """Put `scores` [outputs, 1] at the cells (`rows`, `columns`) of a grid of NaN."""

    def fill_grid(values: Array) -> Array:
        grid = np.full((*values.shape[:-2], *shape), np.nan)
        grid[..., rows, columns] = values[..., 0]
        return grid

    return scores._replace(halves=None, independent_runs=True).map_values(fill_grid)


def resample_means(scores: Scores, seed: int) -> Array:
    """[resamples, systems]: the systems' means on bootstrap samples of segments and runs.

    Metrics that have the same runs are resampled jointly.
    """
    values = scores.runs[None] if scores.resampled is None else scores.resampled
    means = np.full((RESAMPLES, len(scores.runs)), np.nan)
    for system, is_present in enumerate(np.isfinite(scores.runs)):
        runs, count = values[:, system, is_present], is_present.sum()
        rng = create_rng(seed, "runs", 0 if scores.has_blocks else system)
        if count > _MAX_DRAWN_RUNS:  # the central limit theorem spares the draws
            errors = runs.std(axis=1) / np.sqrt(count) * rng.normal(size=RESAMPLES)
            means[:, system] = runs.mean(axis=1) + errors
        elif count:
            picks = rng.integers(count, size=(RESAMPLES, count))
            means[:, system] = np.take_along_axis(runs, picks, axis=1).mean(axis=1)
    return means.round(12)


def remove_seed_effects(scores: Scores) -> Scores:
    """Subtract what a seed adds to all systems alike, which cannot affect their differences.

    The systems' means stay. Nothing changes if a run is missing, or with too few systems to spare
    the degrees of freedom.
    """
    system_count = len(scores.runs)
    if system_count < _MIN_BLOCKED_SYSTEMS or np.isnan(scores.runs).any():
        return scores

    def adjust_runs(values: Array) -> Array:
        means = values.mean(axis=-1, keepdims=True)
        residuals = values - means - (values - means).mean(axis=-2, keepdims=True)
        return means + residuals * np.sqrt(system_count / (system_count - 1))

    resampled = None if scores.resampled is None else adjust_runs(scores.resampled)
    return scores._replace(runs=adjust_runs(scores.runs), resampled=resampled)


def estimate_run_variance(scores: Scores) -> float:
    """The pooled variance of a run about its system's mean, beyond the segments' sampling noise."""

    def compute_deviations(values: Array) -> Array:
        values = values - average_runs(values)[..., None]
        return values - values.mean(axis=-2, keepdims=True) if scores.has_blocks else values

    degrees_of_freedom = np.maximum(scores.run_counts - 1, 0).sum()
    if scores.has_blocks:
        degrees_of_freedom *= 1 - 1 / len(scores.runs)
    if degrees_of_freedom == 0:
        return 0.0
    excess = np.nansum(compute_deviations(scores.runs) ** 2)
    if scores.resampled is not None:
        excess -= np.nansum(compute_deviations(scores.resampled).var(axis=0))
    return max(float(excess), 0.0) / degrees_of_freedom
