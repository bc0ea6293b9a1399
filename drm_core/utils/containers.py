"""Hash tables, heaps and dynamic arrays for compiled code."""

from typing import Any

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inline, step

SCORED_INDEX = np.dtype([("score", np.float32), ("index", np.int32)], align=True)


@inline
def combine_hash(key: Any, value: Any) -> Any:
    """Extend a 64-bit hash by one integer. 0 is the initial hash, and marks a free slot."""
    mixed = (np.uint64(key) ^ np.uint64(value + 0x2545F491)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(32))


@inline
def count_slots(entry_count: int) -> int:
    """Return the smallest power of two that gives a load factor of at most 2/3."""
    size = 8
    while 2 * size < 3 * entry_count:
        size *= 2
    return size


@inline
def find_slot(keys: Array, key: Any) -> Any:
    """Return the slot that holds `key`, or the free slot at which linear probing ends."""
    mask = np.uint64(len(keys) - 1)
    slot = key & mask
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@step
def ensure_capacity(array: Array, size: int, extra_size: int) -> Array:
    """Return `array`, or a larger copy of `array[:size]`, with capacity for `size + extra_size`."""
    if size + extra_size <= len(array):
        return array
    resized = np.empty(2 * (size + extra_size), array.dtype)
    for index in range(size):
        resized[index] = array[index]
    return resized


@inline
def push_heap(heap: Array, size: int, score: float, index: int) -> int:
    """Add to a max-heap of SCORED_INDEX, and return its new size."""
    position = size
    while position > 0 and heap[(position - 1) >> 1].score < score:
        heap[position] = heap[(position - 1) >> 1]
        position = (position - 1) >> 1
    heap[position].score = score
    heap[position].index = index
    return size + 1


@inline
def pop_heap(heap: Array, size: int) -> int:
    """Remove heap[0], and return the new size."""
    size -= 1
    score = heap[size].score
    position, child = 0, 1
    while child < size:
        child += (child + 1 < size) & (heap[child + 1].score > heap[child].score)
        if heap[child].score <= score:
            break
        heap[position] = heap[child]
        position, child = child, 2 * child + 1
    heap[position] = heap[size]
    return size


@step
def group_records(records: Array, groups: Array, group_count: int) -> Ragged:
    """Sort `records` by `groups` (a stable counting sort) into `group_count` rows."""
    starts = np.zeros(group_count + 2, np.int64)
    for group in groups:
        starts[group + 2] += 1
    for group in range(group_count):
        starts[group + 2] += starts[group + 1]
    ordered = np.empty(len(records), records.dtype)
    for index in range(len(records)):
        ordered[starts[groups[index] + 1]] = records[index]
        starts[groups[index] + 1] += 1
    return Ragged(ordered, starts[:-1])
