"""Extract a phrase table, with Moses's `wbe-msd-bidirectional-fe` lexicalised reordering model.

A phrase table is a `Grammar` without gaps, whose `log_scores` end in the six reordering scores.
"""

from pathlib import Path
from typing import Any

import numpy as np

from drm_core.nlp.translation.grammar.extraction import extract_grammar
from drm_core.nlp.translation.grammar.phrases import (
    AlignedText,
    find_phrase_pairs,
    hash_rows,
    hash_symbols,
)
from drm_core.nlp.translation.grammar.rules import PHRASE_LIMITS, Grammar
from drm_core.nlp.translation.phrase.features import (
    ADJACENT,
    DISCONTINUOUS,
    ORIENTATIONS,
    REORDERING_SCORE_COUNT,
    SWAPPED,
)
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.hash_index import NOT_FOUND, HashIndex, build_hash_index, find_row
from drm_core.utils.jit import inline, kernel

_SMOOTHING = 0.5  # added to the count of each orientation
_MAX_POSITION = 255  # positions are uint8
_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F)


def extract_phrase_table(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    sentences: list[Ragged] | None = None,
    rules_per_source: int | None = None,
    temporary_directory: Path | None = None,
) -> Grammar:
    """Extract the phrase pairs that match `sentences`; the parameters are `extract_grammar`'s."""
    grammar = extract_grammar(
        source, target, links, sentences, rules_per_source, temporary_directory, PHRASE_LIMITS
    )
    return add_reordering_scores(grammar, AlignedText(source, target, links))


def add_reordering_scores(grammar: Grammar, text: AlignedText) -> Grammar:
    """Append the scores estimated from `text`, which must contain every occurrence of the rules."""
    counts = np.full((len(grammar.log_scores), 2, len(ORIENTATIONS)), _SMOOTHING, np.float32)
    phrases = find_phrase_pairs(text, PHRASE_LIMITS.max_words)
    _count_orientations(phrases, text, build_hash_index(hash_phrase_pairs(grammar)), counts)
    scores = np.log(counts / counts.sum(axis=2, keepdims=True)).reshape(-1, REORDERING_SCORE_COUNT)
    return grammar._replace(log_scores=np.hstack([grammar.log_scores, scores]))


def hash_phrase_pairs(grammar: Grammar) -> Array:
    source_keys = np.repeat(hash_rows(grammar.sources), np.diff(grammar.first_rule))
    return source_keys * _MULTIPLIER + hash_rows(grammar.targets)


@inline
def _get_orientation(has_monotone_link: bool, has_swap_link: bool) -> int:
    if has_monotone_link == has_swap_link:
        return DISCONTINUOUS
    return ADJACENT if has_monotone_link else SWAPPED


@inline
def _mark_links(text: AlignedText, sentence: int, matrix: Array, value: bool) -> None:
    """Set the sentence's links at positions + 1, with a link for each sentence boundary."""
    source, target, links = text
    for link in range(links.starts[sentence], links.starts[sentence + 1]):
        matrix[links.values[link, 0] + 1, links.values[link, 1] + 1] = value
    source_length = source.starts[sentence + 1] - source.starts[sentence]
    target_length = target.starts[sentence + 1] - target.starts[sentence]
    matrix[0, 0] = matrix[source_length + 1, target_length + 1] = value


@inline
def _hash_span(text: Ragged, sentence: int, start: int, end: int) -> Any:
    return hash_symbols(text.values, text.starts[sentence] + start, text.starts[sentence] + end)


@kernel
def _count_orientations(phrases: Array, text: AlignedText, rules: HashIndex, counts: Array) -> None:
    """Add each of `phrases` to `counts`, [rules, backward or forward, orientation]."""
    matrix, sentence = np.zeros((_MAX_POSITION + 2, _MAX_POSITION + 2), np.bool_), 0
    if len(phrases):
        _mark_links(text, sentence, matrix, np.bool_(True))  # type: ignore[arg-type]
    for phrase in phrases:
        if phrase.sentence != sentence:
            _mark_links(text, sentence, matrix, np.bool_(False))  # type: ignore[arg-type]
            sentence = phrase.sentence
            _mark_links(text, sentence, matrix, np.bool_(True))  # type: ignore[arg-type]
        source_key = _hash_span(text.source, sentence, phrase.start, phrase.end)
        target_key = _hash_span(text.target, sentence, phrase.target_start, phrase.target_end)
        rule = find_row(rules, source_key * _MULTIPLIER + target_key)
        if rule != NOT_FOUND:
            # The links at the four corners outside the phrase pair decide its orientations.
            left, right = np.int64(phrase.start), np.int64(phrase.end) + 1
            before, after = np.int64(phrase.target_start), np.int64(phrase.target_end) + 1
            counts[rule, 0, _get_orientation(matrix[left, before], matrix[right, before])] += 1
            counts[rule, 1, _get_orientation(matrix[right, after], matrix[left, after])] += 1
