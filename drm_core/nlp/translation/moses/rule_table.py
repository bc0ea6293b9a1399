"""Rule tables, phrase tables and reordering tables in Moses's text format."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drm_core.nlp.translation.grammar.rules import GAP, MAX_SYMBOLS, SECOND_GAP, Grammar
from drm_core.nlp.translation.hiero.backtrace import MAX_TARGET_SYMBOLS
from drm_core.nlp.translation.moses.columns import Lines
from drm_core.nlp.translation.phrase.extraction import hash_phrase_pairs
from drm_core.nlp.translation.phrase.features import REORDERING_SCORE_COUNT
from drm_core.nlp.translation.phrase.table import LINKED_WORD_COUNT
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.hash_index import NOT_FOUND, build_hash_index, find_rows
from drm_core.utils.vocabulary import Vocabulary

_LOG_FLOOR = -100.0


def read_rule_table(path: Path, vocabulary: Vocabulary, score_count: int) -> Grammar:
    return _read_table(path, vocabulary, score_count, is_hierarchical=True)


def read_phrase_table(
    path: Path, reordering_path: Path | None, vocabulary: Vocabulary, score_count: int
) -> Grammar:
    """Return the table with its reordering scores, which are 0 for a pair that has none."""
    table = _read_table(path, vocabulary, score_count, is_hierarchical=False)
    scores = np.zeros((len(table.log_scores), REORDERING_SCORE_COUNT), np.float32)
    if reordering_path:
        reordering = _read_table(
            reordering_path, vocabulary, REORDERING_SCORE_COUNT, is_hierarchical=False
        )
        rows = find_rows(build_hash_index(hash_phrase_pairs(reordering)), hash_phrase_pairs(table))
        scores[rows != NOT_FOUND] = reordering.log_scores[rows[rows != NOT_FOUND]]
    return table._replace(log_scores=np.hstack([table.log_scores, scores]))


def _read_table(
    path: Path, vocabulary: Vocabulary, score_count: int, is_hierarchical: bool
) -> Grammar:
    lines = Lines.read(path)
    if not len(lines.text):
        raise InputError(f"{path} holds no rule.")
    # The alignment field is optional, so each line gets an empty last field.
    separator, padding = (pa.scalar(text, lines.text.type) for text in ("|||", ""))
    fields = pc.binary_join_element_wise(lines.text, padding, separator)
    fields = pc.split_pattern(fields, "|||", max_splits=4)
    lines.require(
        pc.list_value_length(fields).to_numpy() >= 4,
        "expected `source ||| target ||| scores`, then optionally `||| alignment`",
    )
    source_text, target_text, scores, points = (
        pc.ascii_trim_whitespace(pc.list_element(fields, column)) for column in range(4)
    )
    del fields
    parse_side = _parse_rule_side if is_hierarchical else _parse_phrase
    sources, targets = (parse_side(lines, text, vocabulary) for text in (source_text, target_text))
    lines.require(
        targets.lengths <= MAX_TARGET_SYMBOLS,
        f"the target side has over {MAX_TARGET_SYMBOLS} symbols",
    )
    linked_count = MAX_SYMBOLS if is_hierarchical else LINKED_WORD_COUNT
    links = _parse_alignment(lines, points, sources, targets, linked_count)
    log_scores = _parse_scores(lines, scores, score_count)

    space = pa.scalar(" ", source_text.type)
    normalised_sources = pc.binary_join(pc.ascii_split_whitespace(source_text), space)
    side_indices = normalised_sources.dictionary_encode().indices.to_numpy()
    order = np.argsort(side_indices, kind="stable")
    first_rule = Ragged.from_lengths(order, np.bincount(side_indices)).starts
    return Grammar(
        sources.take(order[first_rule[:-1]]),
        first_rule,
        targets.take(order),
        Ragged(links, targets.starts).take(order).values,
        log_scores[order],
    )


def _parse_scores(lines: Lines, text: pa.Array, score_count: int) -> Array:
    scores = pc.ascii_split_whitespace(text)
    lines.require(
        pc.list_value_length(scores).to_numpy() == score_count, f"expected {score_count} scores"
    )
    values = lines.parse_floats(scores.flatten(), score_count).reshape(-1, score_count)
    lines.require(((values >= 0) & (values < np.inf)).all(axis=1), "scores must be probabilities")
    return np.log(np.maximum(values, np.exp(_LOG_FLOOR))).astype(np.float32)


def _encode_tokens(text: pa.Array, vocabulary: Vocabulary) -> Ragged:
    rows = pc.ascii_split_whitespace(text)
    tokens = rows.flatten().dictionary_encode()
    ids = vocabulary.encode(tokens.dictionary.to_pylist())
    return Ragged.from_lengths(
        ids[tokens.indices.to_numpy()], pc.list_value_length(rows).to_numpy()
    )


def _parse_phrase(lines: Lines, text: pa.Array, vocabulary: Vocabulary) -> Ragged:
    lines.require(np.asarray(pc.not_equal(text, "")), "a phrase is empty")
    lines.require(
        ~np.asarray(pc.ends_with(text, " [X]")),
        "this is a hierarchical rule, which needs a glue grammar and [search-algorithm] 3",
    )
    return _encode_tokens(text, vocabulary)


def _parse_rule_side(lines: Lines, text: pa.Array, vocabulary: Vocabulary) -> Ragged:
    """Return the symbols before the left-hand side, with every gap as GAP."""
    lines.require(
        np.asarray(pc.or_(pc.ends_with(text, " [X]"), pc.equal(text, "[X]"))),
        "each side must end in [X]; syntax labels are not supported",
    )
    tokens = _encode_tokens(text, vocabulary)
    symbols = np.delete(tokens.values, tokens.starts[1:] - 1)
    symbols[symbols == vocabulary.ids.get("[X][X]", GAP)] = GAP
    return Ragged.from_lengths(symbols, tokens.lengths - 1)


def _parse_alignment(
    lines: Lines, points: pa.Array, sources: Ragged, targets: Ragged, linked_count: int
) -> Array:
    """Return each target word's links to the first `linked_count` source symbols.

    Also replace GAP by SECOND_GAP in `targets`, where it is aligned with the source's second gap.
    """
    lines.require(
        np.asarray(pc.match_substring_regex(points, r"^(\d{1,4}-\d{1,4}(\s+|$))*$")),
        "expected alignment points such as 0-0 1-2",
    )
    rows = pc.ascii_split_whitespace(pc.if_else(pc.equal(points, ""), None, points))
    rules = pc.list_parent_indices(rows).to_numpy()
    positions = pc.split_pattern(rows.flatten(), "-").flatten().cast(pa.int32()).to_numpy()
    s, t = positions[0::2], positions[1::2]

    def count_by_rule(rule_indices: Array) -> Array:
        return np.bincount(rule_indices, minlength=sources.size)

    is_outside = (s >= sources.lengths[rules]) | (t >= targets.lengths[rules])
    lines.require(count_by_rule(rules[is_outside]) == 0, "an alignment point lies outside the rule")
    source_indices, target_indices = sources.starts[rules] + s, targets.starts[rules] + t
    is_gap = sources.values == GAP
    gap_counts, target_gap_counts = (
        count_by_rule(side.get_row_indices()[side.values == GAP]) for side in (sources, targets)
    )
    lines.require(gap_counts <= 2, "a rule may have at most two gaps")
    lines.require(sources.lengths > gap_counts, "the source side has no word")

    links_gaps = is_gap[source_indices] & (targets.values[target_indices] == GAP)
    gaps_before = np.cumsum(is_gap) - is_gap
    is_second = links_gaps & (gaps_before[source_indices] > gaps_before[sources.starts[rules]])
    targets.values[target_indices[is_second]] = SECOND_GAP
    second_gap_counts = count_by_rule(targets.get_row_indices()[targets.values == SECOND_GAP])
    lines.require(
        (target_gap_counts == gap_counts)
        & (count_by_rule(rules[links_gaps]) == gap_counts)
        & (second_gap_counts == (gap_counts == 2)),
        "the alignment must pair each gap with one gap",
    )
    links = np.zeros(len(targets.values), np.uint8)
    is_stored = ~is_gap[source_indices] & (s < linked_count)  # only the pair features read links
    np.bitwise_or.at(links, target_indices[is_stored], (1 << s[is_stored]).astype(np.uint8))
    return links
