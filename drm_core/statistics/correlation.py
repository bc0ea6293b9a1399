"""Rank correlations between a component's scores and its system's."""

import math
from functools import cache

import numpy as np
from scipy.special import betainc
from scipy.stats import rankdata

from drm_core.statistics.resampling import centre_groups
from drm_core.utils.arrays import Array

MAX_EXACT_PERMUTATIONS = math.factorial(9)


def rank_scores(values: Array, groups: Array, within_groups: bool = False) -> Array:
    """Rank along the last axis, over all systems or within each group, and centre each group."""
    if not within_groups:
        return centre_groups(rankdata(values, axis=-1), groups).round(9)
    ranks = np.empty(values.shape)
    for group in np.unique(groups):
        members = groups == group
        ranks[..., members] = rankdata(values[..., members], axis=-1) - (members.sum() + 1) / 2
    return ranks


def _correlate(x: Array, y: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return (x * y).sum(axis=-1) / np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))


def compute_partial_rho(
    intrinsic: Array, extrinsic: Array, groups: Array, within_groups: bool = False
) -> Array:
    """Spearman's rho along the last axis, controlling for `groups`."""
    return _correlate(*(rank_scores(v, groups, within_groups) for v in (intrinsic, extrinsic)))


@cache
def _list_permutations(size: int) -> Array:
    if size == 1:
        return np.zeros((1, 1), np.int8)
    shorter = _list_permutations(size - 1)
    return np.vstack([np.insert(shorter, index, size - 1, axis=1) for index in range(size)])


def compute_spearman(
    intrinsic: Array, extrinsic: Array, groups: Array | None = None, within_groups: bool = False
) -> tuple[float, float]:
    """Return rho and its two-sided p; both NaN for constant scores or too few systems.

    p is exact if there are at most MAX_EXACT_PERMUTATIONS permutations within `groups`. Otherwise
    it comes from Student's t, as in SciPy.
    """
    groups = np.zeros(len(intrinsic)) if groups is None else groups
    members = [groups == group for group in np.unique(groups)]
    degrees_of_freedom = len(groups) - len(members) - 1
    if degrees_of_freedom < 1:
        return np.nan, np.nan
    x, y = (rank_scores(values, groups, within_groups) for values in (intrinsic, extrinsic))
    rho = float(np.clip(_correlate(x, y), -1, 1))
    sizes = [int(mask.sum()) for mask in members]
    if np.isnan(rho) or math.prod(map(math.factorial, sizes)) > MAX_EXACT_PERMUTATIONS:
        return rho, float(betainc(degrees_of_freedom / 2, 0.5, 1 - rho**2))
    products = np.zeros(1)
    for mask, size in zip(members, sizes, strict=True):
        products = np.add.outer(products, y[mask][_list_permutations(size)] @ x[mask]).ravel()
    return rho, float(np.mean(abs(products) >= abs(x @ y) - 1e-6))


def compute_sampling_interval(rho: float, degrees_of_freedom: int) -> tuple[float, float]:
    """The 95 % interval for the population that the systems sample (Bonett and Wright 2000)."""
    if degrees_of_freedom < 2 or not abs(rho) < 1 - 1e-9:
        return np.nan, np.nan
    margin = 1.96 * np.sqrt((1 + rho**2 / 2) / (degrees_of_freedom - 1))
    return np.tanh(np.arctanh(rho) - margin), np.tanh(np.arctanh(rho) + margin)
