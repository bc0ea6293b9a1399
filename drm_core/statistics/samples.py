"""The systems that a statistic is computed on, and their pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.statistics.resampling import Scores
from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng


class Sample(NamedTuple):
    """The systems that have a score in each of some metrics."""

    indices: Array  # among all systems
    scores: list[Scores]  # one for each metric
    groups: Array  # integer codes
    clusters: list[Array]  # likewise, for each level

    def select_points(self, mask: Array) -> Sample:
        """Return the points where `mask` is true, with consecutive codes."""
        rows = np.flatnonzero(mask)
        groups, *clusters = (
            pd.factorize(level[rows])[0] for level in (self.groups, *self.clusters)
        )
        scores = self.scores if mask.all() else [part.select_systems(rows) for part in self.scores]
        return Sample(self.indices[rows], scores, groups, clusters)


def select_sample(scores: list[Scores], groups: Array, clusters: Sequence[Array] = ()) -> Sample:
    sample = Sample(
        np.arange(len(groups)), scores, np.asarray(groups), list(map(np.asarray, clusters))
    )
    return sample.select_points(np.all([part.run_counts > 0 for part in scores], axis=0))


def combine_codes(first: Array, second: Array) -> Array:
    """Return an integer code for each distinct pair of the codes `first` and `second`."""
    return pd.factorize(first * (second.max(initial=0) + 1) + second)[0]


def select_pairs(sample: Sample, max_count: int) -> Array:
    """[2, pairs]: all pairs of points in one group, or a seeded sample of `max_count` of them.

    Pairs within one cluster of the finest level, such as checkpoints of one run, are left out.
    """
    groups, rng = sample.groups, create_rng(0, "pairs")
    sizes, order = np.bincount(groups), np.argsort(groups, kind="stable")
    # Number the pairs consecutively: each point in `order` pairs with the rest of its group.
    ends = np.cumsum(np.cumsum(sizes)[groups[order]] - np.arange(len(groups)) - 1)
    chosen = np.sort(rng.choice(ends[-1], min(ends[-1], max_count), replace=False))
    first = np.searchsorted(ends, chosen, side="right")
    pairs = order[np.array([first, first + ends[first] - chosen])]
    return pairs[:, np.not_equal(*sample.clusters[0][pairs])] if sample.clusters else pairs
