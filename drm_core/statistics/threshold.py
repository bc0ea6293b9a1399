"""Algorithm 1 of Kazemi et al. (2017), and the intrinsic gain above which every system improved."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

PERMUTATIONS = 1999


class Gains(NamedTuple):
    """For pairs of systems, of which A has the better component."""

    a: Array
    b: Array
    cl_imp: Array
    mt_imp: Array


class Comparison(NamedTuple):
    """Compares every two systems of a group. Scores are signed, so that higher is better.

    Scores are [..., systems]. Only `compute_gains` enumerates the pairs.
    """

    groups: Array
    relative: bool  # gains are in percent of A's score

    def _compute_scale(self, scores: Array) -> Array:
        # Only a resample can bring a relative gain's base to zero.
        return 100 / np.maximum(abs(scores), 1e-12) if self.relative else np.ones_like(scores)

    def _compute_gain(self, a: Array, b: Array) -> Array:
        return ((a - b) * self._compute_scale(a)).round(10)

    def _split_groups(self, intrinsic: Array, extrinsic: Array) -> Iterator[tuple[Array, Array]]:
        intrinsic, extrinsic = np.broadcast_arrays(intrinsic, extrinsic)
        for group in np.unique(self.groups):
            yield intrinsic[..., self.groups == group], extrinsic[..., self.groups == group]

    def compute_gains(
        self, intrinsic: Array, extrinsic: Array, pairs: tuple[Array, ...] | None = None
    ) -> Gains:
        """Compute the gains of `pairs`, two arrays of indices; by default of all pairs."""
        i, j = pairs or np.nonzero(np.triu(self.groups[:, None] == self.groups, 1))
        is_first_better = intrinsic[..., i] > intrinsic[..., j]
        indices = np.where(is_first_better, i, j), np.where(is_first_better, j, i)
        cl_imp, mt_imp = (
            self._compute_gain(*(np.take_along_axis(scores, side, -1) for side in indices))
            for scores in (intrinsic, extrinsic)
        )
        return Gains(*indices, cl_imp, mt_imp)

    def find_threshold(self, intrinsic: Array, extrinsic: Array) -> Array:
        """The largest cl_imp that did not help: 0 if none, infinite if no pair exceeds it."""
        threshold = largest = np.zeros(())
        for x, y in self._split_groups(intrinsic, extrinsic):
            # In falling order of y, the running minimum is the worst component that did as well.
            x = np.take_along_axis(x, np.lexsort((x, -y.round(10)), axis=-1), axis=-1)
            lowest = np.minimum.accumulate(x, axis=-1)
            threshold = np.maximum(threshold, self._compute_gain(x, lowest).max(axis=-1))
            largest = np.maximum(largest, self._compute_gain(x, lowest[..., -1:]).max(axis=-1))
        return np.where(largest > threshold, threshold, np.inf)

    def fit_slope(self, intrinsic: Array, extrinsic: Array) -> Array:
        """mt_imp for each unit of cl_imp, by least squares through the origin over all pairs."""

        def sum_products(u: Array, v: Array) -> Array:
            """Over each system a and the systems b before it: (u[a] - u[b]) * (v[a] - v[b])."""
            weights = self._compute_scale(u) * self._compute_scale(v)
            u, v = u - u[..., :1], v - v[..., :1]
            counts = np.arange(1, u.shape[-1] + 1)
            sums = counts * u * v - u * v.cumsum(-1) - v * u.cumsum(-1) + (u * v).cumsum(-1)
            return (weights * sums).sum(axis=-1)

        products = squares = np.zeros(())
        for x, y in self._split_groups(intrinsic, extrinsic):
            x, y = (np.take_along_axis(v, np.argsort(x, axis=-1), axis=-1) for v in (x, y))
            products, squares = products + sum_products(x, y), squares + sum_products(x, x)
        return products / np.where(squares > 0, squares, np.nan)

    def compute_permutation_p(
        self, intrinsic: Array, extrinsic: Array, strata: Array, seed: int
    ) -> float:
        """How often the threshold is as low when `extrinsic` is permuted within `strata`."""
        observed = self.find_threshold(intrinsic, extrinsic)
        if np.isinf(observed):
            return 1.0
        rng, permuted = create_rng(seed, "permutations"), np.tile(extrinsic, (PERMUTATIONS, 1))
        for stratum in np.unique(strata):
            permuted[:, strata == stratum] = rng.permuted(permuted[:, strata == stratum], axis=1)
        as_low_count = (self.find_threshold(intrinsic, permuted) <= observed).sum()
        return float((as_low_count + 1) / (PERMUTATIONS + 1))
