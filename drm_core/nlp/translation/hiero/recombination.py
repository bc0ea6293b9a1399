"""Move a cell's scored candidates to the forest: pruned, sorted, and grouped by state."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.hiero.candidates import insert_sorted
from drm_core.nlp.translation.hiero.forest import HYPOTHESIS, NO_CHILD, Forest
from drm_core.nlp.translation.search.nbest import NONE
from drm_core.utils.arrays import Array
from drm_core.utils.containers import SCORED_INDEX, combine_hash, count_slots
from drm_core.utils.jit import inner, step

_STATE = np.dtype(
    [
        ("key", np.uint64),  # a hash of the LM states and the open unaligned words; 0 if free
        ("score", np.float32),  # of its best candidate
        ("last", np.uint32),  # its latest hypothesis in the forest, or NO_CHILD
    ],
    align=True,
)


class CellBuffers(NamedTuple):
    """The scored candidates of one cell."""

    candidates: Array  # HYPOTHESIS
    unaligned: Array
    merged: Array  # [blocks]
    states: Array  # a hash table of _STATE
    slots: Array  # each candidate's index into `states`
    kept: Array  # SCORED_INDEX: the candidates that enter the forest
    order: Array  # SCORED_INDEX: the same, from best to worst
    offsets: Array  # of the bins of a counting sort


@step
def create_cell_buffers(capacity: int, blocks: int) -> CellBuffers:
    return CellBuffers(
        np.empty(capacity, HYPOTHESIS),
        np.empty(capacity * blocks, np.int64),
        np.empty(blocks, np.int64),
        np.empty(count_slots(capacity), _STATE),
        np.empty(capacity, np.uint32),
        np.empty(capacity, SCORED_INDEX),
        np.empty(capacity, SCORED_INDEX),
        np.empty(2 * capacity + 1, np.uint32),
    )


@inner
def _find_states(scored: CellBuffers, count: int) -> tuple[float, float]:
    """Fill `slots` and each state's score. Return the lowest and the highest score."""
    states, size, blocks = scored.states, count_slots(count), len(scored.merged)
    for slot in range(size):
        states[slot].key, states[slot].score, states[slot].last = 0, -np.inf, NO_CHILD
    low, high, mask = np.float32(np.inf), np.float32(-np.inf), np.uint64(size - 1)
    for index in range(count):
        candidate = scored.candidates[index]
        score, key = candidate.score, combine_hash(np.int64(candidate.left) << 32, candidate.right)
        for block in range(blocks):
            key = combine_hash(key, scored.unaligned[index * blocks + block])
        slot = key & mask
        while min(states[slot].key, states[slot].key ^ key):  # one branch for "free" and "found"
            slot = (slot + np.uint64(1)) & mask
        state = states[slot]
        state.key, state.score, scored.slots[index] = key, max(state.score, score), slot
        low, high = min(low, score), max(high, score)
    return np.float64(low), np.float64(high)


@inner
def sort_candidates(scored: CellBuffers, count: int, beam: float, keep_recombined: bool) -> int:
    """Fill `scored.order` with the candidates within `beam` of the best, and return their count.

    A candidate that is worse than another of its state is kept only if `keep_recombined`.
    """
    low, high = _find_states(scored, count)
    kept, offsets, order, kept_count = scored.kept, scored.offsets, scored.order, 0
    scale = (2 * count - 1) / (min(beam, high - low) + 1e-6)
    for index in range(count):
        entry = kept[np.uint64(kept_count)]
        entry.score, entry.index = scored.candidates[index].score, index
        is_needed = keep_recombined | (scored.states[scored.slots[index]].score == entry.score)
        kept_count += is_needed & ((high - entry.score) * scale < 2 * count)
    # A counting sort leaves the insertion sort little to do.
    scale *= (kept_count - 0.25) / count
    for index in range(2 * kept_count + 1):
        offsets[index] = 0
    for index in range(kept_count):
        offsets[np.uint32(np.int64((high - kept[index].score) * scale) + 1)] += 1
    for index in range(2 * kept_count):
        offsets[index + 1] += offsets[index]
    for index in range(kept_count):
        bin_index = np.uint32(np.int64((high - kept[index].score) * scale))
        order[offsets[bin_index]] = kept[index]
        offsets[bin_index] += 1
    for rank in range(1, kept_count):
        insert_sorted(order, rank, order[rank].score, order[rank].index)
    return kept_count


@inner
def add_hypotheses(forest: Forest, scored: CellBuffers, count: int, cell: int, first: int) -> None:
    """Move the `count` sorted candidates to the forest, from hypothesis `first` on."""
    blocks = forest.blocks
    front, back = first, first + count  # the best of each state, then the recombined ones
    for rank in range(count):
        index = np.uint32(scored.order[rank].index)
        state = scored.states[scored.slots[index]]
        if state.last == NO_CHILD:
            target, front = front, front + 1
        else:
            target = back = back - 1
            forest.hypotheses[state.last].next_recombined = target
        state.last = target
        forest.hypotheses[state.last] = scored.candidates[index]
        forest.hypotheses[state.last].next_recombined = NONE
        for block in range(blocks):
            forest.unaligned[target * blocks + block] = scored.unaligned[index * blocks + block]
    forest.spans[cell, 0], forest.spans[cell, 1] = first, front
