"""Histogram pruning: keep the best of a stream of candidates, without sorting them."""

from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.jit import inner, step

CANDIDATE = np.dtype(
    [
        ("score", np.float32),  # an estimate, before the LM joins its parts
        ("edge", np.int32),
        ("choice", np.int32),
        ("child", np.int32, 2),  # the hypotheses or the node that it extends
    ],
    align=True,
)
_BIN_COUNT = 64
_MAX_REFINEMENTS = 4


class CandidateBuffer(NamedTuple):
    candidates: Array  # at least twice `limit`; the caller prunes at that count
    histogram: Array
    limit: int


@step
def create_candidate_buffer(limit: int) -> CandidateBuffer:
    candidates = np.empty(2 * limit, CANDIDATE)
    return CandidateBuffer(candidates, np.empty(_BIN_COUNT + 1, np.int64), limit)


@inner
def prune_candidates(buffer: CandidateBuffer, count: int) -> tuple[int, float]:
    """Keep the best `buffer.limit` of `count` candidates, in their order.

    Return the new count, and a score below which no further candidate is among the best.
    """
    candidates, histogram, limit = buffer
    if count <= limit:
        return count, -np.inf
    low, high = np.inf, -np.inf
    for index in range(count):
        low, high = min(low, candidates[index].score), max(high, candidates[index].score)
    scale, last_bin, quota = 0.0, 0, limit
    for _ in range(_MAX_REFINEMENTS):
        scale = (_BIN_COUNT - 1) / (high - low + 1e-9)
        for index in range(len(histogram)):
            histogram[index] = 0
        for index in range(count):
            histogram[int(min((high - candidates[index].score) * scale, _BIN_COUNT))] += 1
        last_bin, quota = 0, limit
        while histogram[last_bin] < quota:
            last_bin, quota = last_bin + 1, quota - histogram[last_bin]
        low = high - (last_bin + 1) / scale
        if 4 * last_bin >= _BIN_COUNT:  # else outliers have made the bins too wide
            break
    kept_count = 0
    for index in range(count):
        bin_index = int(min((high - candidates[index].score) * scale, _BIN_COUNT))
        quota -= bin_index == last_bin
        candidates[kept_count] = candidates[index]
        kept_count += (bin_index < last_bin) | ((bin_index == last_bin) & (quota >= 0))
    return kept_count, low
