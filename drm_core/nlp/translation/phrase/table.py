"""The phrase table as the search reads it: indexed once, then ranked for each set of weights."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.fragments import append_word, get_empty_state
from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.grammar.phrases import hash_rows
from drm_core.nlp.translation.grammar.rules import Grammar
from drm_core.nlp.translation.phrase.features import (
    BACKWARD,
    FORWARD,
    LM,
    PHRASE_PENALTY,
    REORDERING_SCORE_COUNT,
    SENTENCE_END,
    TABLE,
    WORD_PENALTY,
)
from drm_core.nlp.translation.search.targets import TargetSides, segment_targets
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import SCORED_INDEX, combine_hash, pop_heap, push_heap
from drm_core.utils.hash_index import HashIndex, build_hash_index
from drm_core.utils.jit import kernel

LINKED_WORD_COUNT = 8  # `Grammar.links` covers this many source words of a phrase pair
NO_LINK = 255
TARGET_PHRASE = np.dtype(
    [
        ("lm", np.float32),  # the log probability without context
        ("left", np.int32),  # LM states
        ("right", np.int32),
        ("leftmost", np.uint8, LINKED_WORD_COUNT),  # each source word's target position, or NO_LINK
    ],
    align=True,
)
# A translation option: a phrase pair with its weighted scores.
OPTION = np.dtype(
    [
        ("scores", np.float32, 3),  # by backward orientation
        ("forward", np.float32, 4),  # what each forward orientation, or SENTENCE_END, adds
        ("forward_key", np.int32),  # a hash of `forward`
        ("rule", np.int32),
        *((name, TARGET_PHRASE[name]) for name in TARGET_PHRASE.names or ()),
        ("unaligned", np.int64),  # in a sentence: a bit for each unaligned word that is in a pair
    ],
    align=True,
)


class PhraseTable(NamedTuple):
    sides: HashIndex
    max_source_length: int
    targets: Array  # TARGET_PHRASE, for each rule
    target_sides: TargetSides


def index_phrases(grammar: Grammar, lm: LanguageModel) -> PhraseTable:
    return PhraseTable(
        build_hash_index(hash_rows(grammar.sources)),
        int(grammar.sources.lengths.max(initial=1)),
        _describe_targets(grammar.targets, grammar.links, lm),
        segment_targets(grammar.targets, grammar.links, 0),
    )


@kernel
def _describe_targets(targets: Ragged, links: Array, lm: LanguageModel) -> Array:
    phrases = np.zeros(len(targets.starts) - 1, TARGET_PHRASE)
    for rule in range(len(phrases)):
        phrase, start = phrases[rule], targets.starts[rule]
        phrase.left, phrase.right = get_empty_state(lm)
        for offset in range(LINKED_WORD_COUNT):
            phrase.leftmost[offset] = NO_LINK
        for index in range(start, targets.starts[rule + 1]):
            log_prob, phrase.left, phrase.right = append_word(
                lm, phrase.left, phrase.right, targets.values[index]
            )
            phrase.lm += log_prob
            for offset in range(LINKED_WORD_COUNT):
                if links[index] >> offset & 1 and phrase.leftmost[offset] == NO_LINK:
                    phrase.leftmost[offset] = index - start
    return phrases


@kernel
def rank_options(grammar: Grammar, targets: Array, weights: Array, table_limit: int) -> Ragged:
    """Return the OPTIONs of each source side's `table_limit` best rules, from best to worst.

    As in Moses, the rank includes the language model's estimate, but no reordering score.
    """
    first_rule, log_scores = grammar.first_rule, grammar.log_scores
    score_count = log_scores.shape[1] - REORDERING_SCORE_COUNT
    starts, max_rule_count = np.zeros(len(first_rule), np.int64), 0
    for side in range(len(first_rule) - 1):
        rule_count = first_rule[side + 1] - first_rule[side]
        starts[side + 1] = starts[side] + min(rule_count, table_limit)
        max_rule_count = max(max_rule_count, rule_count)
    options, heap = np.zeros(starts[-1], OPTION), np.empty(max_rule_count + 1, SCORED_INDEX)
    for side in range(len(first_rule) - 1):
        heap_size = 0
        for rule in range(first_rule[side], first_rule[side + 1]):
            word_count = grammar.targets.starts[rule + 1] - grammar.targets.starts[rule]
            score = weights[LM] * targets[rule].lm + weights[PHRASE_PENALTY]
            score -= weights[WORD_PENALTY] * word_count
            for column in range(score_count):
                score += weights[TABLE + column] * log_scores[rule, column]
            heap_size = push_heap(heap, heap_size, score, rule)
        for index in range(starts[side], starts[side + 1]):
            option, rule = options[index], heap[0].index
            target = targets[rule]
            option.rule, option.lm = rule, target.lm
            option.left, option.right = target.left, target.right
            for offset in range(LINKED_WORD_COUNT):
                option.leftmost[offset] = target.leftmost[offset]
            for orientation in range(SENTENCE_END):
                backward = log_scores[rule, score_count + orientation]
                forward = log_scores[rule, score_count + FORWARD - BACKWARD + orientation]
                option.scores[orientation] = (
                    heap[0].score + weights[BACKWARD + orientation] * backward
                )
                option.forward[orientation] = weights[FORWARD + orientation] * forward
                bits = np.float32(option.forward[orientation]).view(np.int32)
                option.forward_key = combine_hash(np.int64(option.forward_key) << 32, bits)
            heap_size = pop_heap(heap, heap_size)
    return Ragged(options, starts)
