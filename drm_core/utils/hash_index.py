"""A hash table from 64-bit hashes to their row indices."""

from typing import Any, NamedTuple

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.containers import count_slots, find_slot
from drm_core.utils.jit import inline, kernel

NOT_FOUND = -1


class HashIndex(NamedTuple):
    keys: Array
    rows: Array  # NOT_FOUND in a free slot


@kernel
def build_hash_index(keys: Array) -> HashIndex:
    """Map each of `keys` to its last row."""
    slot_count = count_slots(len(keys))
    index = HashIndex(np.zeros(slot_count, np.uint64), np.full(slot_count, NOT_FOUND, np.int32))
    for row in range(len(keys)):
        slot = find_slot(index.keys, keys[row])
        index.keys[slot], index.rows[slot] = keys[row], row
    return index


@inline
def find_row(index: HashIndex, key: Any) -> int:
    return index.rows[find_slot(index.keys, key)]


@kernel
def find_rows(index: HashIndex, keys: Array) -> Array:
    rows = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        rows[position] = find_row(index, keys[position])
    return rows
