"""Resampling groups of test items whole, such as documents, and leaving items out."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from drm_core.utils.arrays import Array


class Grouping(NamedTuple):
    test_sets: Collection[str]  # the identities under which evaluations have these items
    groups: Any  # a TaskOutput of each item's group index, or -1 to leave the item out
    name: str  # of the groups, for the report


class GroupedStatistics(NamedTuple):
    """An ItemStatistics whose items are the groups of another's."""

    statistics: Any
    groups: Array

    def gather(self, variants: slice | list[int]) -> Array:
        order = np.argsort(self.groups, kind="stable")[(self.groups < 0).sum() :]
        _, starts = np.unique(self.groups[order], return_index=True)
        items = self.statistics.gather(variants)[:, :, order]
        return np.add.reduceat(items, starts, axis=2, dtype=np.result_type(items, np.int32))

    def score(self, totals: Array) -> Array:
        return self.statistics.score(totals)


def index_groups(lines: Array, documents: Array | None, is_excluded: Array | None = None) -> Array:
    """Group the test sentences at `lines` by `documents`, which has a value for every line."""
    groups = np.arange(len(lines)) if documents is None else documents[lines]
    return groups if is_excluded is None else np.where(is_excluded, -1, groups)
