"""Extract and score a Hiero grammar or a phrase table, with the scores that Moses computes.

Rule occurrences are partitioned by target side. Each partition yields exact rule counts, target
counts and count-of-counts, and only its rules that pass the source filter are kept. These are
partitioned again, by source side, for their source counts. Peak memory is close to the result's.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.grammar.counting import (
    COUNT_BINS,
    COUNTED_RULE,
    OccurrenceCounts,
    aggregate_rules,
    count_occurrences,
)
from drm_core.nlp.translation.grammar.filtering import NO_FILTER, build_hash_set, list_source_sides
from drm_core.nlp.translation.grammar.lexicon import Lexicons, train_lexicons
from drm_core.nlp.translation.grammar.phrases import (
    POSITION,
    AlignedText,
    find_phrase_pairs,
    hash_occurrences,
    list_occurrences,
)
from drm_core.nlp.translation.grammar.rules import HIERO_LIMITS, Grammar, RuleLimits
from drm_core.nlp.translation.grammar.scoring import score_rules
from drm_core.nlp.translation.grammar.spilling import merge_grammars, partition_records
from drm_core.utils.arrays import Array, Ragged

_BATCH_SIZE = 6_000_000  # occurrences in memory at a time
_PHRASES_PER_PARTITION = 10_000
_MAX_PARTITIONS = 4096


class CorpusRuleCounts(NamedTuple):
    """The corpus-wide statistics needed to score a subset of the rules."""

    count_of_counts: Array
    targets: Array  # sorted hashes of the target sides that occur in several rules
    target_counts: Array
    lexicons: Lexicons


def extract_grammar(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    sentences: list[Ragged] | None = None,
    rules_per_source: int | None = None,
    temporary_directory: Path | None = None,
    limits: RuleLimits = HIERO_LIMITS,
) -> Grammar:
    """Extract the rules that match `sentences`, or all rules if `sentences` is None.

    `rules_per_source` keeps each source side's best rules, by the product of their four scores.
    """
    text = AlignedText(source, target, links)
    source_filter = NO_FILTER
    if sentences:
        source_filter = build_hash_set(list_source_sides(Ragged.join(sentences), limits))
    parts = extract_rules(
        find_phrase_pairs(text, limits.max_words),
        text,
        limits,
        source_filter,
        rules_per_source,
        temporary_directory,
        corpus_counts=None,
    )
    return merge_grammars(parts, temporary_directory)


def extract_rules(
    phrases: Array,
    text: AlignedText,
    limits: RuleLimits,
    source_filter: Array,
    rules_per_source: int | None,
    temporary_directory: Path | None,
    corpus_counts: CorpusRuleCounts | None,
) -> Iterator[Grammar]:
    """Yield, in parts, the rules of `phrases` whose source side is in the hash set `source_filter`.

    With `corpus_counts`, `phrases` need only include the occurrences of those source sides.
    """
    histogram = np.zeros(COUNT_BINS + 1, np.int64)  # complete before any rule is scored
    count_of_counts = corpus_counts.count_of_counts if corpus_counts else histogram

    def generate_rules() -> Iterator[tuple[Array, Array]]:
        lexicons = corpus_counts.lexicons if corpus_counts else train_lexicons(*text)
        occurrence_filter = source_filter if corpus_counts else NO_FILTER
        for occurrences in _partition_by_target(
            phrases, text, limits, occurrence_filter, temporary_directory
        ):
            counts = count_occurrences(occurrences, phrases, histogram)
            if corpus_counts:
                _update_target_counts(counts, occurrences["target"], corpus_counts)
            rules = aggregate_rules(
                occurrences, counts, phrases, text, limits, lexicons, source_filter
            )
            yield rules, np.ascontiguousarray(rules["source"])

    partition_count = 1 + _count_partitions(phrases) // 64
    for rules in partition_records(
        generate_rules(), COUNTED_RULE, partition_count, temporary_directory
    ):
        yield score_rules(rules, phrases, text, limits, count_of_counts, rules_per_source)


def count_corpus_rules(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    temporary_directory: Path | None,
    limits: RuleLimits = HIERO_LIMITS,
) -> CorpusRuleCounts:
    text = AlignedText(source, target, links)
    phrases = find_phrase_pairs(text, limits.max_words)
    count_of_counts, targets, target_counts = np.zeros(COUNT_BINS + 1, np.int64), [], []
    for occurrences in _partition_by_target(phrases, text, limits, NO_FILTER, temporary_directory):
        counts = count_occurrences(occurrences, phrases, count_of_counts)
        is_shared = np.zeros(len(occurrences), bool)
        is_shared[counts.first_of_target[counts.first_of_target != counts.first_of_rule]] = True
        shared_targets = occurrences["target"][is_shared]
        order = np.argsort(shared_targets)  # the partitions come in ascending order already
        targets.append(shared_targets[order])
        target_counts.append(counts.target_counts[is_shared][order].astype(np.float32))
    return CorpusRuleCounts(
        count_of_counts,
        np.concatenate(targets),
        np.concatenate(target_counts),
        train_lexicons(*text),
    )


def _count_partitions(phrases: Array) -> int:
    phrase_count = int(np.count_nonzero(phrases["yields_rules"]))
    return min(1 + phrase_count // _PHRASES_PER_PARTITION, _MAX_PARTITIONS)


def _partition_by_target(
    phrases: Array,
    text: AlignedText,
    limits: RuleLimits,
    source_filter: Array,
    temporary_directory: Path | None,
) -> Iterator[Array]:
    def generate_batches() -> Iterator[tuple[Array, Array]]:
        next_phrase = 0
        while next_phrase < len(phrases):
            positions, hashes, next_phrase = list_occurrences(
                phrases, next_phrase, text, limits, source_filter, _BATCH_SIZE
            )
            yield positions, hashes

    for positions in partition_records(
        generate_batches(), POSITION, _count_partitions(phrases), temporary_directory
    ):
        yield hash_occurrences(positions, phrases, text)


def _update_target_counts(
    counts: OccurrenceCounts, targets: Array, corpus_counts: CorpusRuleCounts
) -> None:
    """Replace the counts of target sides that filtered-out rules also have."""
    first_indices = np.flatnonzero(counts.target_counts)
    keys = targets[first_indices]
    corpus_indices = corpus_counts.targets.searchsorted(keys)
    is_shared = corpus_indices < corpus_counts.targets.searchsorted(keys, "right")
    corpus_totals = corpus_counts.target_counts[corpus_indices[is_shared]]
    counts.target_counts[first_indices[is_shared]] = corpus_totals
