"""The grammar as the search reads it: indexed once, then ranked for each set of weights."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.fragments import append_word, get_empty_state
from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.reordering.orientation import NOT_ALIGNED, SWAPPED, get_orientation
from drm_core.nlp.translation.grammar.rules import (
    GAP,
    HIERO_LIMITS,
    MAX_SYMBOLS,
    SECOND_GAP,
    Grammar,
)
from drm_core.nlp.translation.hiero.features import LM, PHRASE_PENALTY, TABLE, WORD_PENALTY
from drm_core.nlp.translation.search.targets import TargetSides, segment_targets
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import combine_hash, count_slots, find_slot
from drm_core.utils.garbage_collection import release_free_memory
from drm_core.utils.jit import inline, inner, kernel

RULE = np.dtype(
    [
        ("lm", np.float32),  # of its segments, each on its own
        ("pattern", np.int16),
        ("words", np.int8),
    ],
    align=True,
)
SEGMENT = np.dtype(
    [
        ("left", np.int32),  # the LM states of its words
        ("right", np.int32),
        ("gap", np.uint32),  # the index in source order of the gap that ends it
    ],
    align=True,
)
# A pattern has bit `symbol_pair(s, t)` set if source symbols s and t are swapped, and
# bit SYMBOL_PAIRS + s set if symbol s is an unaligned word.
SYMBOL_PAIRS = MAX_SYMBOLS * (MAX_SYMBOLS - 1) // 2
CHOICE = np.dtype(
    [
        ("score", np.float32),
        ("rule", np.int32),
        ("pattern", np.int16),
        ("next_pattern", np.int16),  # the distance to the best choice with a new pattern, or 0
    ],
    align=True,
)
ONLY_A_PREFIX = -1


class RuleTable(NamedTuple):
    keys: Array  # hashes of the source sides and of their prefixes
    sides: Array  # for each key, its source side or ONLY_A_PREFIX
    rules: Array  # RULE
    target_sides: TargetSides
    segments: Array  # SEGMENT, for each of target_sides.segments


@inline
def get_pair_bit(first: int, second: int) -> int:
    return second * (second - 1) // 2 + first


@inner
def _compute_pattern(source: Array, target: Array, links: Array, leftmost: Array) -> int:
    gap, pattern = GAP, 0
    for s in range(len(source)):
        leftmost[s] = NOT_ALIGNED
        for t in range(len(target) - 1, -1, -1):
            if target[t] == gap if source[s] == GAP else links[t] >> s & 1:
                leftmost[s] = t
        if source[s] == GAP:
            gap = SECOND_GAP
        if leftmost[s] == NOT_ALIGNED:
            pattern |= 1 << (SYMBOL_PAIRS + s)
        else:
            for before in range(s):
                if get_orientation(leftmost[before], leftmost[s]) == SWAPPED:
                    pattern |= 1 << get_pair_bit(before, s)
    return pattern


def index_rules(grammar: Grammar, lm: LanguageModel) -> RuleTable:
    keys, sides = _index_sources(grammar.sources)
    targets = segment_targets(grammar.targets, grammar.links, HIERO_LIMITS.max_gaps)
    release_free_memory()  # what follows is a large study's peak
    segments, log_probs = _score_segments(targets.segments, lm)
    return RuleTable(keys, sides, _describe_rules(grammar, targets, log_probs), targets, segments)


@kernel
def _index_sources(sources: Ragged) -> tuple[Array, Array]:
    prefixes = np.empty(len(sources.values), np.uint64)
    for side in range(len(sources.starts) - 1):
        key = np.uint64(0)
        for offset in range(sources.starts[side], sources.starts[side + 1]):
            key = prefixes[offset] = combine_hash(key, sources.values[offset])
    entries = len(prefixes)
    for _ in range(2):  # the first round counts the distinct prefixes
        keys = np.zeros(count_slots(entries), np.uint64)
        entries = 0
        for key in prefixes:
            slot = find_slot(keys, key)
            entries += keys[slot] == 0
            keys[slot] = key
    sides = np.full(len(keys), ONLY_A_PREFIX, np.int32)
    for side in range(len(sources.starts) - 1):
        sides[find_slot(keys, prefixes[sources.starts[side + 1] - 1])] = side
    return keys, sides


@kernel
def _score_segments(segments: Ragged, lm: LanguageModel) -> tuple[Array, Array]:
    """Return the SEGMENTs, and the log probability of each of their words."""
    records = np.zeros(len(segments.starts) - 1, SEGMENT)
    log_probs = np.zeros(len(segments.values), np.float32)
    for row in range(len(records)):
        record = records[row]
        record.left, record.right = get_empty_state(lm)
        for offset in range(segments.starts[row], segments.starts[row + 1]):
            symbol = segments.values[offset]
            if symbol < 0:
                record.gap = symbol == SECOND_GAP
            else:
                log_probs[offset], record.left, record.right = append_word(
                    lm, record.left, record.right, symbol
                )
    return records, log_probs


@kernel
def _describe_rules(grammar: Grammar, sides: TargetSides, log_probs: Array) -> Array:
    sources, targets = grammar.sources, grammar.targets
    rules = np.zeros(len(grammar.log_scores), RULE)
    leftmost = np.empty(MAX_SYMBOLS, np.int64)
    for side in range(len(sources.starts) - 1):
        source = sources.values[sources.starts[side] : sources.starts[side + 1]]
        for index in range(grammar.first_rule[side], grammar.first_rule[side + 1]):
            rule, start, end = rules[index], targets.starts[index], targets.starts[index + 1]
            if len(source) <= MAX_SYMBOLS:  # longer rules come only without reordering features
                target, links = targets.values[start:end], grammar.links[start:end]
                rule.pattern = _compute_pattern(source, target, links, leftmost)
            for column in range(sides.rule_segments.shape[1]):
                row = sides.rule_segments[index, column]
                for offset in range(sides.segments.starts[row], sides.segments.starts[row + 1]):
                    rule.lm += log_probs[offset]
                    rule.words += sides.segments.values[offset] >= 0
    return rules


@inline
def score_rule(rules: Array, log_scores: Array, weights: Array, index: int) -> float:
    """Return a rule's score in isolation, without the pair features."""
    score = weights[LM] * rules[index].lm + weights[PHRASE_PENALTY]
    score -= weights[WORD_PENALTY] * rules[index].words
    for column in range(log_scores.shape[1]):
        score += weights[TABLE + column] * log_scores[index, column]
    return score


@kernel
def rank_rules(grammar: Grammar, rules: Array, weights: Array, table_limit: int) -> Ragged:
    """For each source side its best rules in isolation, as CHOICEs from best to worst."""
    first_rule, log_scores = grammar.first_rule, grammar.log_scores
    starts = np.zeros(len(first_rule), np.int64)
    for side in range(len(first_rule) - 1):
        starts[side + 1] = starts[side] + min(first_rule[side + 1] - first_rule[side], table_limit)
    choices = np.zeros(starts[-1], CHOICE)
    last_side = np.full(1 << (SYMBOL_PAIRS + MAX_SYMBOLS), -1, np.int32)
    for side in range(len(first_rule) - 1):
        first, end, filled = starts[side], starts[side + 1], starts[side]
        for index in range(first_rule[side], first_rule[side + 1]):
            score = score_rule(rules, log_scores, weights, index)
            if filled < end or score > choices[end - 1].score:
                filled = min(filled + 1, end)
                insert_choice(choices, first, filled - 1, score, index, rules[index].pattern)
        previous_best = first
        for offset in range(first, end):
            if last_side[choices[offset].pattern] != side:
                last_side[choices[offset].pattern] = side
                choices[previous_best].next_pattern, previous_best = offset - previous_best, offset
    return Ragged(choices, starts)


@inline
def insert_choice(
    choices: Array, first: int, last: int, score: float, rule: int, pattern: int
) -> None:
    """Keep choices[first:last + 1] sorted from best to worst."""
    while last > first and choices[last - 1].score < score:
        choices[last] = choices[last - 1]
        last -= 1
    choices[last].score, choices[last].rule, choices[last].pattern = score, rule, pattern
