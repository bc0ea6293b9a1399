"""MultEval's statistics (Clark et al. 2011), and Holm's correction."""

import numpy as np

from drm_core.statistics.resampling import Scorer, Scores, average_runs
from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

ALPHA = 0.05
TRIALS = 10_000
_BATCH_SIZE = 1000  # trials per matrix product
_EXACT_SEGMENTS = 400


def compute_spreads(scores: Scores) -> tuple[Array, Array]:
    """Return each system's s_sel, over samples of segments, and s_opt, over its runs."""
    assert scores.resampled is not None
    s_opt = np.ma.masked_invalid(scores.runs).std(axis=1, ddof=1).filled(np.nan)
    return average_runs(scores.resampled.std(axis=0, ddof=1)), s_opt


def _draw_swapped_totals(differences: Array, seed: int) -> Array:
    """[TRIALS, k]: sums of random subsets of the rows of `differences` [segments, k].

    The `_EXACT_SEGMENTS` largest rows are drawn one by one. The sum over the others is drawn from
    the normal distribution with its exact mean and covariance, so the cost does not grow with them.
    """
    rng = create_rng(seed, "randomisation")
    differences = differences[differences.any(axis=1)]
    order = np.argsort(-(differences**2).sum(axis=1), kind="stable")
    largest, others = np.split(differences[order], [_EXACT_SEGMENTS])
    shape = _BATCH_SIZE, len(largest)
    totals = np.concatenate(
        [
            rng.integers(2, size=shape, dtype=bool).astype(np.float64) @ largest
            for _ in range(TRIALS // _BATCH_SIZE)
        ]
    )
    if len(others):
        root = np.linalg.qr(others, mode="r")  # root.T @ root == others.T @ others
        totals += (others.sum(axis=0) + rng.normal(size=(TRIALS, len(root))) @ root) / 2
    return totals


def compute_randomisation_p(systems: Array, baseline: Array, scorer: Scorer, seed: int) -> Array:
    """Two-sided p of each of `systems` [systems, runs, segments, k] against `baseline`.

    `baseline` is [runs, segments, k]. A segment is swapped with all its runs, because they share
    its sampling noise. Ties count against significance, so identical systems get p = 1.
    """
    baseline_sums = baseline.sum(axis=0, dtype=np.float64)
    baseline_totals, p_values = baseline_sums.sum(axis=0), []
    for system in systems:
        sums = system.sum(axis=0, dtype=np.float64)
        swapped = _draw_swapped_totals(sums - baseline_sums, seed)
        swapped = np.vstack([np.zeros_like(baseline_totals), swapped])  # row 0 is the observation
        differences = abs(scorer(sums.sum(axis=0) - swapped) - scorer(baseline_totals + swapped))
        p_values.append(np.mean(differences >= differences[0] - 1e-9))
    return np.array(p_values)


def adjust_holm(p_values: Array) -> Array:
    """Apply Holm's step-down correction to one family of tests. NaN stays NaN."""
    p_values = np.asarray(p_values, np.float64)
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
