"""Aggregate occurrences into rules: fractional counts, word alignments and lexical weights."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.grammar.lexicon import Lexicons, compute_log_lexical_weight, is_linked
from drm_core.nlp.translation.grammar.phrases import AlignedText, hash_rule, read_symbols
from drm_core.nlp.translation.grammar.rules import GAP, MAX_PHRASE_LENGTH, RuleLimits
from drm_core.utils.arrays import Array, Record
from drm_core.utils.containers import count_slots, find_slot, group_records
from drm_core.utils.jit import inner, kernel, step

COUNTED_RULE = np.dtype(
    [
        ("source", np.uint64),
        ("links", np.int64),  # a bit matrix; see `is_linked`
        ("phrase", np.int32),  # with the gaps, one occurrence from which to read the symbols
        ("gap", np.int16),
        ("second_gap", np.int16),
        ("count", np.float32),
        ("target_count", np.float32),
        ("log_lex_source", np.float32),
        ("log_lex_target", np.float32),
        ("tie_breaker", np.uint32),  # a hash of the rule, so that its rank is filter-independent
    ],
    align=True,
)
COUNT_BINS = 10
_FILTERED_OUT = -1


class OccurrenceCounts(NamedTuple):
    """Each array has an entry for each occurrence. A sum is stored at its first occurrence."""

    fractional_counts: Array
    first_of_rule: Array  # the index of the first occurrence of the same rule
    rule_counts: Array
    first_of_target: Array  # the index of the first occurrence of the same target side
    target_counts: Array


@inner
def _encode_links(
    text: AlignedText,
    phrases: Array,
    occurrence: Record,
    stride: int,
    symbols: Array,
    positions: Array,
) -> int:
    length = read_symbols(phrases, occurrence, text.source, False, symbols[0], positions[0])
    target_length = read_symbols(phrases, occurrence, text.target, True, symbols[1], positions[1])
    phrase = phrases[occurrence.phrase]
    links, bits = text.links.values, 0
    for link in range(text.links.starts[phrase.sentence], text.links.starts[phrase.sentence + 1]):
        if phrase.start <= links[link, 0] < phrase.end:
            for s in range(length):
                if positions[0, s] == links[link, 0] and symbols[0, s] != GAP:
                    for t in range(target_length):
                        if positions[1, t] == links[link, 1]:
                            bits |= 1 << (t * stride + s)
    return bits


@inner
def _is_greater_alignment(links: int, other: int, limits: RuleLimits, to_target: bool) -> bool:
    """Compare lexicographically, as lists of each predicted word's linked positions."""
    for i in range(limits.max_words if to_target else limits.max_symbols):
        row, other_row = 0, 0
        for j in range(limits.max_symbols if to_target else limits.max_words):
            row |= is_linked(links, limits.max_symbols, i, j, to_target) << j
            other_row |= is_linked(other, limits.max_symbols, i, j, to_target) << j
        if row != other_row:
            lowest_bit = (row ^ other_row) & -(row ^ other_row)
            # The list with the lowest differing position is smaller, unless the other ends there.
            return other_row < lowest_bit if row & lowest_bit else row > lowest_bit
    return False


@inner
def _select_alignment(alignments: Array, counts: Array, limits: RuleLimits, to_target: bool) -> int:
    """Return the most frequent alignment; like Moses, break a tie in favour of the greatest."""
    best = 0
    for index in range(1, len(alignments)):
        margin = counts[index] / counts[best] - 1
        if margin > 1e-9 or (
            margin > -1e-9
            and _is_greater_alignment(alignments[index], alignments[best], limits, to_target)
        ):
            best = index
    return alignments[best]


@step
def _sum_by_key(keys: Array, values: Array) -> tuple[Array, Array]:
    """Return each key's first index, and the sums of `values`, stored at those indices."""
    table = np.zeros(count_slots(len(keys)), np.uint64)
    first_in_slot = np.empty(len(table), np.int32)
    first_indices, sums = np.empty(len(keys), np.int32), np.zeros(len(keys))
    for index in range(len(keys)):
        slot = find_slot(table, keys[index])
        if table[slot] == 0:
            table[slot], first_in_slot[slot] = keys[index], index
        first_indices[index] = first_in_slot[slot]
        sums[first_indices[index]] += values[index]
    return first_indices, sums


@kernel
def count_occurrences(
    occurrences: Array, phrases: Array, count_of_counts: Array
) -> OccurrenceCounts:
    """Sum fractional counts by rule and by target side, and add each rule to `count_of_counts`."""
    size = len(occurrences)
    fractions, keys = np.empty(size), np.empty(size, np.uint64)
    for index in range(size):  # a short loop lets the processor overlap these random reads
        fractions[index] = phrases[occurrences[index].phrase].rule_count
    for index in range(size):
        fractions[index] = 1 / fractions[index]
        keys[index] = hash_rule(phrases, occurrences[index])
    first_of_rule, counts = _sum_by_key(keys, fractions)
    for index in range(size):
        keys[index] = occurrences[index].target
        if first_of_rule[index] == index and counts[index] + 0.99999 < COUNT_BINS + 1:
            count_of_counts[int(counts[index] + 0.99999)] += 1
    first_of_target, target_counts = _sum_by_key(keys, fractions)
    return OccurrenceCounts(fractions, first_of_rule, counts, first_of_target, target_counts)


@step
def _encode_filtered_links(
    occurrences: Array, phrases: Array, text: AlignedText, stride: int, source_filter: Array
) -> Array:
    """Return each occurrence's links, or _FILTERED_OUT."""
    count = len(occurrences)
    keys, links = np.empty(count, np.uint64), np.zeros(count, np.int64)
    if len(source_filter):
        mask = np.uint64(len(source_filter) - 1)
        for index in range(count):  # prefetch each slot, with overlapping reads
            keys[index] = source_filter[occurrences[index].source & mask]
        for index in range(count):
            source = occurrences[index].source
            if keys[index] != source and source_filter[find_slot(source_filter, source)] == 0:
                links[index] = _FILTERED_OUT
    symbols = np.empty((2, MAX_PHRASE_LENGTH), np.int32)
    positions = np.empty((2, MAX_PHRASE_LENGTH), np.int32)
    for index in range(count):
        if links[index] != _FILTERED_OUT:
            occurrence = occurrences[index]
            links[index] = _encode_links(text, phrases, occurrence, stride, symbols, positions)
    return links


@kernel
def aggregate_rules(
    occurrences: Array,
    counts: OccurrenceCounts,
    phrases: Array,
    text: AlignedText,
    limits: RuleLimits,
    lexicons: Lexicons,
    source_filter: Array,
) -> Array:
    """Return a COUNTED_RULE for each rule in `source_filter`, or for all if that is empty."""
    size, stride = len(occurrences), limits.max_symbols
    links = _encode_filtered_links(occurrences, phrases, text, stride, source_filter)
    by_rule = group_records(np.arange(size), counts.first_of_rule, size)

    rules: Array = np.empty(size, COUNTED_RULE)
    symbols = np.empty((2, MAX_PHRASE_LENGTH), np.int32)
    positions = np.empty(MAX_PHRASE_LENGTH, np.int32)
    alignments, alignment_counts = np.empty(size, np.int64), np.empty(size)
    rule_count = 0
    for index in range(size):
        if counts.first_of_rule[index] != index or links[index] == _FILTERED_OUT:
            continue
        distinct_count = 0
        for offset in range(by_rule.starts[index], by_rule.starts[index + 1]):
            member, slot = by_rule.values[offset], 0
            alignments[distinct_count], alignment_counts[distinct_count] = links[member], 0.0
            while alignments[slot] != links[member]:
                slot += 1
            alignment_counts[slot] += counts.fractional_counts[member]
            distinct_count += slot == distinct_count
        rule, occurrence = rules[rule_count], occurrences[index]
        rule.source, rule.phrase = occurrence.source, occurrence.phrase
        rule.gap, rule.second_gap = occurrence.gap, occurrence.second_gap
        rule.tie_breaker = hash_rule(phrases, occurrence)
        rule.count = counts.rule_counts[index]
        rule.target_count = counts.target_counts[counts.first_of_target[index]]
        source = symbols[
            0, : read_symbols(phrases, rule, text.source, False, symbols[0], positions)
        ]
        target = symbols[1, : read_symbols(phrases, rule, text.target, True, symbols[1], positions)]
        for to_target in (False, True):  # the rule keeps the second direction's alignment
            rule.links = _select_alignment(
                alignments[:distinct_count], alignment_counts, limits, to_target
            )
            weight = compute_log_lexical_weight(
                lexicons, source, target, rule.links, stride, to_target
            )
            if to_target:
                rule.log_lex_target = weight
            else:
                rule.log_lex_source = weight
        rule_count += 1
    return rules[:rule_count]
