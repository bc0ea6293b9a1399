"""Match source sides against sentences."""

import numpy as np

from drm_core.nlp.translation.grammar.rules import GAP, MAX_SPAN, MAX_SYMBOLS, RuleLimits
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import combine_hash, count_slots, ensure_capacity, find_slot
from drm_core.utils.jit import inline, inner, kernel

NO_FILTER = np.empty(0, np.uint64)  # as a hash set of source sides, it accepts all
NO_MATCH = 2**31 - 1
_MAX_MATCHES = 2 * MAX_SYMBOLS * MAX_SPAN**2  # from one start position
_MATCH = np.dtype(
    [
        ("key", np.uint64),
        ("end", np.int64),
        ("symbol_count", np.int8),
        ("gap_count", np.int8),
        ("ends_in_gap", np.bool_),
    ],
    align=True,
)


def list_source_sides(sentences: Ragged, limits: RuleLimits) -> Array:
    """Return the sorted `hash_symbols` of each source side that matches one of `sentences`."""
    keys = _collect_keys(sentences, limits, NO_FILTER)
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


@kernel
def build_hash_set(keys: Array) -> Array:
    table = np.zeros(count_slots(len(keys)), np.uint64)
    for key in keys:
        table[find_slot(table, key)] = key
    return table


@inline
def _append_match(
    matches: Array, count: int, parent: int, symbol: int, end: int, source_filter: Array
) -> int:
    """Extend match `parent` by `symbol`, unless `source_filter` rejects the result."""
    match = matches[count]
    match.key, match.end = combine_hash(matches[parent].key, symbol), end
    match.symbol_count = matches[parent].symbol_count + 1
    match.gap_count, match.ends_in_gap = matches[parent].gap_count + (symbol == GAP), symbol == GAP
    if len(source_filter) and match.symbol_count > match.gap_count:
        return count + (source_filter[find_slot(source_filter, match.key)] != 0)
    return count + 1


@inner
def _list_matches(
    words: Array, start: int, limit: int, limits: RuleLimits, source_filter: Array, matches: Array
) -> int:
    """Fill `matches` breadth-first with the source sides at `words[start:limit]`; return the count.

    They include the empty side and a lone gap. `source_filter` must contain its sides' prefixes.
    """
    root = matches[0]
    root.key, root.end, root.symbol_count, root.gap_count, root.ends_in_gap = 0, start, 0, 0, False
    parent, count = 0, 1
    while parent < count:
        match = matches[parent]
        if match.symbol_count < limits.max_symbols and match.end < limit:
            # A gap covers one word at first. Between terminals it may cover more; at an edge, a
            # wider gap would only repeat the same source side.
            is_inner_gap = match.ends_in_gap and match.symbol_count > 1
            for index in range(match.end, limit if is_inner_gap else match.end + 1):
                word = np.int64(words[index])
                count = _append_match(matches, count, parent, word, index + 1, source_filter)  # type: ignore[arg-type]
            if match.gap_count < limits.max_gaps and not match.ends_in_gap:
                count = _append_match(matches, count, parent, GAP, match.end + 1, source_filter)
        parent += 1
    return count


@kernel
def _collect_keys(sentences: Ragged, limits: RuleLimits, source_filter: Array) -> Array:
    keys, key_count = np.empty(len(sentences.values), np.uint64), 0
    matches: Array = np.empty(_MAX_MATCHES, _MATCH)
    for sentence in range(len(sentences.starts) - 1):
        for start in range(sentences.starts[sentence], sentences.starts[sentence + 1]):
            limit = min(start + MAX_SPAN, sentences.starts[sentence + 1])
            count = _list_matches(sentences.values, start, limit, limits, source_filter, matches)
            keys = ensure_capacity(keys, key_count, count)
            for match in matches[:count]:
                keys[key_count] = match.key
                key_count += match.symbol_count > match.gap_count
    return keys[:key_count]


@kernel
def find_match_lengths(corpus: Ragged, limits: RuleLimits, prefixes: Array, sides: Array) -> Array:
    """For each corpus word, return the shortest match of `sides` that starts there, or NO_MATCH.

    `sides` and `prefixes` are hash sets; `prefixes` contains every prefix of every side.
    """
    lengths = np.full(len(corpus.values), NO_MATCH, np.int32)
    matches: Array = np.empty(_MAX_MATCHES, _MATCH)
    for sentence in range(len(corpus.starts) - 1):
        for start in range(corpus.starts[sentence], corpus.starts[sentence + 1]):
            limit = min(start + limits.max_words, corpus.starts[sentence + 1])
            for index in range(
                _list_matches(corpus.values, start, limit, limits, prefixes, matches)
            ):
                match = matches[index]
                if match.symbol_count > match.gap_count and sides[find_slot(sides, match.key)]:
                    lengths[start] = min(lengths[start], match.end - start)
    return lengths
