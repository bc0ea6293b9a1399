"""The rules' target sides as the decoders read them: as shared segments.

A segment is a run of words, their links, and the gap that follows them. Few are distinct, so a
large grammar's target sides need less than half the memory in this form.
"""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.search.decoder import COPY
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import combine_hash, ensure_capacity
from drm_core.utils.jit import inline, kernel


class TargetSides(NamedTuple):
    rule_segments: Array  # uint32 [rules, max_gaps + 1]: rows of `segments`; the last may be empty
    segments: Ragged
    links: Array  # as `Grammar.links`, for each of segments.values


@kernel
def segment_targets(targets: Ragged, links: Array, max_gaps: int) -> TargetSides:
    """Split each target side after its gaps, and store each distinct segment once."""
    rule_segments = np.empty((len(targets.starts) - 1, max_gaps + 1), np.uint32)
    symbols, segment_links = np.empty(0, np.int32), np.empty(0, np.uint8)
    rows, starts = {np.uint64(0): 0}, [0, 0]  # row 0 is the empty segment
    for rule in range(len(rule_segments)):
        end = targets.starts[rule]
        for column in range(max_gaps + 1):
            start, key = end, np.uint64(0)
            while end < targets.starts[rule + 1] and (end == start or targets.values[end - 1] >= 0):
                key = combine_hash(key, np.int64(targets.values[end]) << 8 | links[end])
                end += 1
            row = rows.get(key, -1)
            if row < 0:
                row = rows[key] = len(starts) - 1
                symbols = ensure_capacity(symbols, starts[row], end - start)
                segment_links = ensure_capacity(segment_links, starts[row], end - start)
                for offset in range(end - start):
                    symbols[starts[row] + offset] = targets.values[start + offset]
                    segment_links[starts[row] + offset] = links[start + offset]
                starts.append(starts[row] + end - start)
            rule_segments[rule, column] = row
    size = starts[-1]
    return TargetSides(
        rule_segments, Ragged(symbols[:size], np.array(starts)), segment_links[:size]
    )


@inline
def get_target_length(targets: TargetSides, rule: int, gaps: int) -> int:
    """Count the target symbols of a table rule or a built-in one, without <s> and </s>."""
    if rule < 0:
        return 1 if rule == COPY else gaps
    starts, length = targets.segments.starts, 0
    for column in range(targets.rule_segments.shape[1]):
        row = targets.rule_segments[rule, column]
        length += starts[row + 1] - starts[row]
    return length


@inline
def get_target_symbol(
    targets: TargetSides, rule: int, position: int, words: Array, start: int
) -> tuple[int, int]:
    """Return the symbol at `position` and its link bits. COPY copies `words[start]`."""
    if rule < 0:
        return (np.int64(words[start]), 1) if rule == COPY else (-1 - position, 0)  # type: ignore[return-value]
    starts, offset = targets.segments.starts, 0
    for column in range(targets.rule_segments.shape[1]):
        row = targets.rule_segments[rule, column]
        offset = starts[row] + position
        if offset < starts[row + 1]:
            break
        position = offset - starts[row + 1]
    return np.int64(targets.segments.values[offset]), np.int64(targets.links[offset])  # type: ignore[return-value]
