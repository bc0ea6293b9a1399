"""The translation options of one sentence."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.fragments import append_word, get_empty_state
from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.phrase.features import (
    LM,
    PHRASE_PENALTY,
    SENTENCE_END,
    UNKNOWN_WORDS,
    WORD_PENALTY,
)
from drm_core.nlp.translation.phrase.pair_scores import PairScores, score_option
from drm_core.nlp.translation.phrase.table import OPTION
from drm_core.nlp.translation.search.decoder import COPY, UNKNOWN_WORD_COST
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.containers import combine_hash
from drm_core.utils.hash_index import NOT_FOUND, HashIndex, find_row
from drm_core.utils.jit import inner, step

SPAN = np.dtype(
    [
        ("start", np.int32),
        ("end", np.int32),
        ("gaps", np.int32),  # the children of a hypothesis: 0 for ROOT, else 1
        ("side", np.int32),  # a source side, or NOT_FOUND for a copied word
        ("first_option", np.int32),
        ("end_option", np.int32),
        ("best", np.float32, 12),  # the best option's score, at 4 * backward + forward orientation
    ],
    align=True,
)
ROOT = 0  # the span, option, node and hypothesis of the empty translation
_EMPTY_RULE = COPY - 1


class SearchModel(NamedTuple):
    """All that the search reads, for one set of weights."""

    lm: LanguageModel
    sides: HashIndex
    options: Ragged  # OPTION, a row for each source side
    weights: Array
    max_phrase_length: int
    distortion_limit: int
    pop_limit: int
    beam: float


class SentenceOptions(NamedTuple):
    spans: Array
    span_indices: Array  # [start, width]: the index in `spans`, or NOT_FOUND
    options: Array  # their scores include the pair features' context-free part


@step
def collect_options(model: SearchModel, words: Array, pairs: PairScores) -> SentenceOptions:
    length, max_width = len(words), model.max_phrase_length
    spans = np.zeros(1 + length * max_width, SPAN)
    span_indices = np.full((length, max_width + 1), NOT_FOUND, np.int32)
    span_count = option_count = 1
    for start in range(length):
        key = np.uint64(0)
        for end in range(start + 1, min(start + max_width, length) + 1):
            key = combine_hash(key, words[end - 1])
            side = find_row(model.sides, key)
            if side == NOT_FOUND and end > start + 1:
                continue
            span, span_indices[start, end - start] = spans[span_count], span_count
            span.start, span.end, span.gaps, span.side = start, end, 1, side
            span.first_option = option_count
            if side == NOT_FOUND:
                option_count += 1
            else:
                option_count += model.options.starts[side + 1] - model.options.starts[side]
            span.end_option, span_count = option_count, span_count + 1
    options = np.zeros(option_count, OPTION)
    options[ROOT].rule = _EMPTY_RULE
    for index in range(1, span_count):
        _fill_options(model, words, pairs, spans[index], options)
    return SentenceOptions(spans[:span_count], span_indices, options)


@inner
def _fill_options(
    model: SearchModel, words: Array, pairs: PairScores, span: Record, options: Array
) -> None:
    for index in range(len(span.best)):
        span.best[index] = -np.inf
    for index in range(span.first_option, span.end_option):
        option, weights = options[index], model.weights
        if span.side == NOT_FOUND:
            left, right = get_empty_state(model.lm)
            option.lm, option.left, option.right = append_word(
                model.lm, left, right, words[span.start]
            )
            option.rule, score = COPY, weights[UNKNOWN_WORDS] * UNKNOWN_WORD_COST
            score += weights[LM] * option.lm + weights[PHRASE_PENALTY] - weights[WORD_PENALTY]
        else:
            first_option = model.options.starts[span.side]
            options[index] = model.options.values[first_option + index - span.first_option]
            score = 0.0
        if len(pairs.partners.values):
            pair_score, option.unaligned = score_option(pairs, span, option)
            score += pair_score
        for backward in range(SENTENCE_END):
            option.scores[backward] += score
            for forward in range(SENTENCE_END + 1):
                total = option.scores[backward] + option.forward[forward]
                span.best[4 * backward + forward] = max(span.best[4 * backward + forward], total)
