"""Clipped n-gram matches, for BLEU (words) and chrF (characters)."""

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inline, kernel

# Columns of the hash table that holds a hypothesis's n-grams as a trie.
_KEY, _COUNT, _MATCHED, _REFERENCE_COUNT = range(4)
_EMPTY = -1


def count_ngrams(lengths: Array, order: int) -> Array:
    """Return the number of n-grams of each order, [..., order]."""
    return np.maximum(lengths[..., None] - np.arange(order), 0)


@kernel
def count_matches(
    hypotheses: Ragged, references: Ragged, reference_indices: Array, order: int
) -> Array:
    """Return [hypotheses, order]. An n-gram matches at most as often as in any one reference."""
    matches = np.zeros((len(reference_indices), order), np.int32)
    for row in range(len(matches)):
        start, end = hypotheses.starts[row], hypotheses.starts[row + 1]
        capacity = 1
        while capacity <= 2 * order * (end - start):
            capacity *= 2
        table = np.zeros((capacity, 4), np.int64)
        for slot in range(capacity):
            table[slot, _KEY] = _EMPTY
        for position in range(start, end):
            slot = capacity  # the root
            for n in range(min(order, end - position)):
                key = slot << 32 | hypotheses.values[position + n]
                slot = _find_slot(table, key)
                table[slot, _KEY] = key
                table[slot, _COUNT] += 1
        for index in reference_indices[row]:
            start, end = references.starts[index], references.starts[index + 1]
            for slot in range(capacity):
                table[slot, _REFERENCE_COUNT] = 0
            for position in range(start, end):
                slot = capacity
                for n in range(min(order, end - position)):
                    slot = _find_slot(table, slot << 32 | references.values[position + n])
                    if table[slot, _KEY] == _EMPTY:
                        break
                    table[slot, _REFERENCE_COUNT] += 1
                    if table[slot, _MATCHED] < table[slot, _REFERENCE_COUNT] <= table[slot, _COUNT]:
                        table[slot, _MATCHED] += 1
                        matches[row, n] += 1
    return matches


@inline
def _find_slot(table: Array, key: int) -> int:
    """Return the slot that holds `key`, or the empty slot where it belongs."""
    mask = len(table) - 1
    slot = (key * 0x2545F4914F6CDD1D >> 36) & mask
    while table[slot, _KEY] != key and table[slot, _KEY] != _EMPTY:
        slot = (slot + 1) & mask
    return slot
