"""Whether two source words keep their order in a translation."""

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inline, kernel

IN_ORDER, SWAPPED, UNDEFINED = 0, 1, -1
NOT_ALIGNED = 2**15 - 1  # the leftmost target position of an unaligned word


@inline
def get_orientation(first_leftmost: int, second_leftmost: int) -> int:
    """Compare the leftmost target positions of an earlier and a later source word."""
    if first_leftmost == NOT_ALIGNED or second_leftmost == NOT_ALIGNED:
        return UNDEFINED
    return SWAPPED if first_leftmost > second_leftmost else IN_ORDER


def compute_orientations(source: Ragged, links: Ragged, first: Array, second: Array) -> Array:
    """Return the orientation of each pair of indices `first`, `second` into `source.values`."""
    leftmost = np.full(len(source.values), NOT_ALIGNED, np.int16)
    word_indices = source.starts[links.get_row_indices()] + links.values[:, 0]
    np.minimum.at(leftmost, word_indices, links.values[:, 1].astype(np.int16))
    return _compare_positions(leftmost[first], leftmost[second])


@kernel
def _compare_positions(first: Array, second: Array) -> Array:
    orientations = np.empty(len(first), np.int8)
    for index in range(len(first)):
        orientations[index] = get_orientation(first[index], second[index])
    return orientations
