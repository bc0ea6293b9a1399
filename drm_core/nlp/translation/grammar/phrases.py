"""Initial phrase pairs, and the rule occurrences that they yield (Chiang 2007)."""

from typing import Any, NamedTuple

import numpy as np

from drm_core.nlp.translation.grammar.rules import (
    GAP,
    MAX_PHRASE_LENGTH,
    MIN_GAP_WORDS,
    SECOND_GAP,
    RuleLimits,
)
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.containers import combine_hash, ensure_capacity, find_slot
from drm_core.utils.jit import inline, inner, kernel
from drm_core.utils.prefetch import prefetch

PHRASE = np.dtype(
    [
        ("sentence", np.int32),
        ("rule_count", np.int32),  # its count of 1 is divided among this many rule occurrences
        ("start", np.uint8),
        ("end", np.uint8),
        ("target_start", np.uint8),
        ("target_end", np.uint8),
        ("link_count", np.int16),
        ("yields_rules", np.bool_),  # if False, it serves only as a gap of other phrase pairs
    ],
    align=True,
)
NO_GAP = -(2**15)
_POSITION_FIELDS = [
    ("phrase", np.int32),
    ("gap", np.int16),  # the index of the replaced phrase pair minus `phrase`, or NO_GAP
    ("second_gap", np.int16),
]
POSITION = np.dtype(_POSITION_FIELDS, align=True)  # where a rule occurs
# With the hashes of the rule's two sides, in which the gaps are unnumbered.
OCCURRENCE = np.dtype([("source", np.uint64), ("target", np.uint64), *_POSITION_FIELDS], align=True)
_LOOKAHEAD = 6  # occurrences between a prefetch and its use


class AlignedText(NamedTuple):
    source: Ragged
    target: Ragged
    links: Ragged  # values [links, 2]


@kernel
def find_phrase_pairs(text: AlignedText, max_words: int) -> Array:
    """Return each PHRASE consistent with the alignment, sorted by sentence and source start."""
    source, target, links = text
    phrases = np.empty(len(source.values), PHRASE)
    count = 0
    for sentence in range(len(source.starts) - 1):
        length = source.starts[sentence + 1] - source.starts[sentence]
        target_length = target.starts[sentence + 1] - target.starts[sentence]
        leftmost, rightmost = np.full(length, target_length), np.full(length, -1)
        source_sums = np.zeros(length + 1, np.int64)  # prefix sums of the words' link counts
        target_sums = np.zeros(target_length + 1, np.int64)
        for link in range(links.starts[sentence], links.starts[sentence + 1]):
            i, j = links.values[link, 0], links.values[link, 1]
            leftmost[i], rightmost[i] = min(leftmost[i], j), max(rightmost[i], j)
            source_sums[i + 1] += 1
            target_sums[j + 1] += 1
        for i in range(length):
            source_sums[i + 1] += source_sums[i]
        for j in range(target_length):
            target_sums[j + 1] += target_sums[j]

        for start in range(length):
            phrases = ensure_capacity(phrases, count, max_words**3)
            low, high = target_length, 0
            for end in range(start + 1, min(start + max_words, length) + 1):
                low, high = min(low, leftmost[end - 1]), max(high, rightmost[end - 1] + 1)
                link_count = source_sums[end] - source_sums[start]
                if link_count == 0:
                    continue
                # The target span may include adjacent unaligned words, but no further link.
                for target_start in range(low, max(high - max_words, 0) - 1, -1):
                    for target_end in range(high, min(target_start + max_words, target_length) + 1):
                        if target_sums[target_end] - target_sums[target_start] != link_count:
                            break
                        phrase = phrases[count]
                        phrase.sentence, phrase.link_count = sentence, link_count
                        phrase.start, phrase.end = start, end
                        phrase.target_start, phrase.target_end = target_start, target_end
                        phrase.yields_rules = True
                        count += 1
    return phrases[:count]


@inline
def _get_width(phrase: Record) -> int:
    return np.int64(phrase.end) - np.int64(phrase.start)  # type: ignore[return-value]


@inline
def _get_span(phrases: Array, phrase: int, offset: int, on_target: bool) -> tuple[Any, Any]:
    if offset == NO_GAP:
        return -1, -1
    record = phrases[phrase + offset]
    if on_target:
        return np.int64(record.target_start), np.int64(record.target_end)
    return np.int64(record.start), np.int64(record.end)


@inline
def read_symbols(
    phrases: Array,
    occurrence: Record,
    text: Ragged,
    on_target: bool,
    symbols: Array,
    positions: Array,
) -> int:
    """Fill `symbols` and their sentence `positions` for one side, and return the symbol count."""
    position, end = _get_span(phrases, occurrence.phrase, 0, on_target)
    gap = _get_span(phrases, occurrence.phrase, occurrence.gap, on_target)
    second_gap = _get_span(phrases, occurrence.phrase, occurrence.second_gap, on_target)
    offset = text.starts[phrases[occurrence.phrase].sentence]
    count = 0
    while position < end:
        positions[count] = position
        if position == gap[0]:
            symbols[count], position = GAP, gap[1]
        elif position == second_gap[0]:
            symbols[count], position = SECOND_GAP if on_target else GAP, second_gap[1]
        else:
            symbols[count], position = text.values[offset + position], position + 1
        count += 1
    return count


@inline
def hash_symbols(symbols: Array, start: int, end: int) -> Any:
    """Hash `symbols[start:end]`, with gaps unnumbered."""
    key = np.uint64(0)
    for index in range(start, end):
        key = combine_hash(key, max(symbols[index], GAP))
    return key


@kernel
def hash_rows(sides: Ragged) -> Array:
    keys = np.empty(len(sides.starts) - 1, np.uint64)
    for row in range(len(keys)):
        keys[row] = hash_symbols(sides.values, sides.starts[row], sides.starts[row + 1])
    return keys


@inline
def hash_rule(phrases: Array, occurrence: Record) -> Any:
    """Hash the rule's identity: both sides, and the order of the gaps on the target side."""
    swaps_gaps = (
        occurrence.second_gap != NO_GAP
        and phrases[occurrence.phrase + occurrence.second_gap].target_start
        < phrases[occurrence.phrase + occurrence.gap].target_start
    )
    return combine_hash(combine_hash(occurrence.source, swaps_gaps) ^ occurrence.target, 0)


@inner
def _list_gaps(phrases: Array, index: int, gaps: Array) -> int:
    """Fill `gaps` with the offsets from `index` of its replaceable subphrases; return the count."""
    parent = phrases[index]
    other = index
    while other > 0 and phrases[other - 1].sentence == parent.sentence:
        if phrases[other - 1].start < parent.start:
            break
        other -= 1
    count = 0
    while other < len(phrases) and phrases[other].sentence == parent.sentence:
        gap = phrases[other]
        if gap.start >= parent.end:
            break
        if (
            gap.end <= parent.end
            and _get_width(gap) >= MIN_GAP_WORDS
            and parent.target_start <= gap.target_start
            and gap.target_end <= parent.target_end
            and gap.link_count < parent.link_count
        ):
            gaps[count] = other - index
            count += 1
        other += 1
    return count


@inline
def _append_occurrence(
    occurrences: Array, count: int, phrase: int, gap: int, second_gap: int
) -> int:
    occurrence = occurrences[count]
    occurrence.phrase, occurrence.gap, occurrence.second_gap = phrase, gap, second_gap
    return count + 1


@inner
def _append_rules(
    phrases: Array, index: int, gaps: Array, max_symbols: int, occurrences: Array, count: int
) -> int:
    """Append the occurrences of phrase pair `index` with 0, 1 or 2 of `gaps`; return the count."""
    parent = phrases[index]
    if _get_width(parent) <= max_symbols:
        count = _append_occurrence(occurrences, count, index, NO_GAP, NO_GAP)
    for first in range(len(gaps)):
        gap = phrases[index + gaps[first]]
        symbol_count = _get_width(parent) - _get_width(gap) + 1
        if symbol_count <= max_symbols:
            count = _append_occurrence(occurrences, count, index, gaps[first], NO_GAP)
        for second in range(first + 1, len(gaps)):
            other = phrases[index + gaps[second]]
            if (
                other.start > gap.end
                and symbol_count - _get_width(other) + 1 <= max_symbols
                and (other.target_start >= gap.target_end or other.target_end <= gap.target_start)
                and gap.link_count + other.link_count < parent.link_count
            ):
                count = _append_occurrence(occurrences, count, index, gaps[first], gaps[second])
    return count


@kernel
def list_occurrences(
    phrases: Array,
    first_phrase: int,
    text: AlignedText,
    limits: RuleLimits,
    source_filter: Array,
    batch_size: int,
) -> tuple[Array, Array, int]:
    """Return about `batch_size` POSITIONs, their target hashes, and the next `first_phrase`.

    `source_filter` is a hash set of the source sides to keep; an empty array keeps all.
    """
    occurrences = np.empty(2 * batch_size, POSITION)
    gaps = np.empty(MAX_PHRASE_LENGTH**4, np.int64)
    buffers = np.empty((2, MAX_PHRASE_LENGTH), np.int32)
    count, index = 0, first_phrase
    while index < len(phrases) and count < batch_size:
        if not phrases[index].yields_rules:
            index += 1
            continue
        gap_count = _list_gaps(phrases, index, gaps) if limits.max_gaps else 0
        if count + 1 + gap_count**2 > len(occurrences):
            occurrences = ensure_capacity(occurrences, count, 1 + gap_count**2)
        end = _append_rules(
            phrases, index, gaps[:gap_count], limits.max_symbols, occurrences, count
        )
        phrases[index].rule_count = end - count
        for row in range(count, end):
            if len(source_filter):
                key = _hash_side(phrases, occurrences[row], text.source, False, buffers)
                if not source_filter[find_slot(source_filter, key)]:
                    continue
            occurrences[count] = occurrences[row]
            count += 1
        index += 1
    hashes = np.empty(count, np.uint64)
    for row in range(count):
        hashes[row] = _hash_side(phrases, occurrences[row], text.target, True, buffers)
    return occurrences[:count], hashes, index


@inline
def _hash_side(
    phrases: Array, position: Record, text: Ragged, on_target: bool, buffers: Array
) -> Any:
    length = read_symbols(phrases, position, text, on_target, buffers[0], buffers[1])
    return hash_symbols(buffers[0], 0, length)


@kernel
def hash_occurrences(positions: Array, phrases: Array, text: AlignedText) -> Array:
    """Return an OCCURRENCE for each POSITION. Storing the hashes would triple the spill files."""
    occurrences, last = np.empty(len(positions), OCCURRENCE), len(positions) - 1
    buffers = np.empty((2, MAX_PHRASE_LENGTH), np.int32)
    for index in range(len(positions)):
        ahead = positions[min(index + 2 * _LOOKAHEAD, last)]
        for offset in (0, np.int64(ahead.gap), np.int64(ahead.second_gap)):
            prefetch(phrases, ahead.phrase + (offset != NO_GAP) * offset)
        phrase = phrases[positions[min(index + _LOOKAHEAD, last)].phrase]
        prefetch(text.source.values, text.source.starts[phrase.sentence] + phrase.start)
        prefetch(text.target.values, text.target.starts[phrase.sentence] + phrase.target_start)

        position, occurrence = positions[index], occurrences[index]
        occurrence.phrase, occurrence.gap = position.phrase, position.gap
        occurrence.second_gap = position.second_gap
        occurrence.source = _hash_side(phrases, position, text.source, False, buffers)
        occurrence.target = _hash_side(phrases, position, text.target, True, buffers)
    return occurrences
