"""Extract the rules for new sentences, with the scores that a pass over the whole corpus gives.

Frequent source sides are expensive to extract, so their rules are stored. The other sides are
located by one scan of the source text, and extracted only from the phrase pairs that contain them.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.grammar.extraction import (
    CorpusRuleCounts,
    count_corpus_rules,
    extract_rules,
)
from drm_core.nlp.translation.grammar.filtering import (
    NO_MATCH,
    build_hash_set,
    find_match_lengths,
    list_source_sides,
)
from drm_core.nlp.translation.grammar.phrases import AlignedText, find_phrase_pairs, hash_rows
from drm_core.nlp.translation.grammar.rules import (
    Grammar,
    RuleLimits,
    select_source_sides,
)
from drm_core.nlp.translation.grammar.spilling import merge_grammars
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import kernel

ScoreFunction = Callable[[Grammar, AlignedText], Grammar]
_MIN_STORED_RULES = 8  # a source side with fewer rules is rare, so it is cheap to extract again


class RuleIndex(NamedTuple):
    """Everything needed to extract the grammar of any sentence."""

    text: AlignedText
    limits: RuleLimits
    rules_per_source: int | None
    corpus_counts: CorpusRuleCounts
    stored_rules: Grammar  # of frequent source sides
    stored_keys: Array  # the sorted hashes of `stored_rules.sources`


def build_rule_index(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    grammar: Grammar,
    limits: RuleLimits,
    rules_per_source: int | None,
    temporary_directory: Path | None = None,
) -> RuleIndex:
    """Index a corpus. `grammar` supplies the frequent source sides.

    It must have been extracted from the same corpus with the same `limits` and
    `rules_per_source`. The sentences that it was filtered for affect only the index's speed.
    """
    min_rule_count = min(_MIN_STORED_RULES, rules_per_source or _MIN_STORED_RULES)
    side_indices = np.flatnonzero(np.diff(grammar.first_rule) >= min_rule_count)
    keys = hash_rows(grammar.sources)[side_indices]
    order = np.argsort(keys)
    return RuleIndex(
        AlignedText(source, target, links),
        limits,
        rules_per_source,
        count_corpus_rules(source, target, links, temporary_directory, limits),
        select_source_sides(grammar, side_indices[order]),
        keys[order],
    )


def query_grammar(
    index: RuleIndex,
    sentences: Ragged,
    temporary_directory: Path | None = None,
    add_scores: ScoreFunction | None = None,
) -> Grammar:
    """Return the rules that `extract_grammar` gives for `sentences`.

    `add_scores` appends the further score columns that the stored rules have to the other rules,
    given the sentence pairs that contain them.
    """
    keys = list_source_sides(sentences, index.limits)
    stored_indices = index.stored_keys.searchsorted(keys)
    is_stored = stored_indices < index.stored_keys.searchsorted(keys, "right")
    source_filter = build_hash_set(keys[~is_stored])

    source = index.text.source
    match_lengths = find_match_lengths(source, index.limits, build_hash_set(keys), source_filter)
    match_starts = np.flatnonzero(match_lengths != NO_MATCH)
    rows = np.unique(source.starts.searchsorted(match_starts, "right") - 1)
    text = AlignedText(*(part.take(rows) for part in index.text))
    phrases = find_phrase_pairs(text, index.limits.max_words)
    _mark_matching_phrases(phrases, Ragged(match_lengths, source.starts).take(rows))
    parts = extract_rules(
        phrases,
        text,
        index.limits,
        source_filter,
        index.rules_per_source,
        temporary_directory,
        index.corpus_counts,
    )
    extracted_rules = merge_grammars(parts, temporary_directory)
    if add_scores:
        extracted_rules = add_scores(extracted_rules, text)
    stored_rules = select_source_sides(index.stored_rules, stored_indices[is_stored])
    return merge_grammars([stored_rules, extracted_rules], temporary_directory)


@kernel
def _mark_matching_phrases(phrases: Array, match_lengths: Ragged) -> None:
    """Set `yields_rules` only for the phrase pairs whose source span contains a match."""
    for phrase in phrases:
        offset, phrase.yields_rules = match_lengths.starts[phrase.sentence], False
        for position in range(np.int64(phrase.start), np.int64(phrase.end)):
            if position + match_lengths.values[offset + position] <= phrase.end:
                phrase.yields_rules = True
