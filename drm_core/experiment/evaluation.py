"""Variants' sufficient statistics on a test set, and the tasks that resample and test them."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from drm_core.statistics.resampling import Scores, resample_scores
from drm_core.statistics.significance import compute_randomisation_p
from drm_core.utils.arrays import Array


class ItemStatistics(Protocol):
    """A NamedTuple that yields each test item's statistics of one metric, from any stored form.

    One that also has `estimate_biases()` gives the `biases` of its Scores.
    """

    def gather(self, variants: slice | list[int]) -> Array:
        """Return [variants, replicates, items, statistics]."""

    def score(self, totals: Array) -> Array:
        """Map statistics [..., statistics] that are summed over items to scores [...]."""


class Evaluation(NamedTuple):
    """The plan of one metric of some variants."""

    metric: str
    variants: list[str]
    test_set: str  # its identity: scores on one test set are resampled jointly, and so are paired
    statistics: Any  # an ItemStatistics whose fields may be TaskOutputs


class ExactScores(NamedTuple):
    """In place of ItemStatistics: scores that have no test items, such as a corpus's size."""

    runs: list[list[float]]  # [variants][replicates]


def resample_statistics(statistics: ItemStatistics | ExactScores, seed: int, count: int) -> Scores:
    if isinstance(statistics, ExactScores):
        return Scores(np.array(statistics.runs, float))
    scores = resample_scores(statistics.gather(slice(None)), statistics.score, seed, count)
    if hasattr(statistics, "estimate_biases"):
        return scores._replace(biases=statistics.estimate_biases())
    return scores


def compute_p_values(
    statistics: ItemStatistics, reference: ItemStatistics, reference_index: int, seed: int
) -> Array:
    """Test each variant of `statistics` against variant `reference_index` of `reference`."""
    (baseline,) = reference.gather([reference_index])
    return compute_randomisation_p(statistics.gather(slice(None)), baseline, statistics.score, seed)
