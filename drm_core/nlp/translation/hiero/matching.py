"""Where each source side matches a sentence. A match is an edge of the chart."""

import numpy as np

from drm_core.nlp.translation.grammar.rules import GAP
from drm_core.nlp.translation.hiero.table import ONLY_A_PREFIX, RuleTable
from drm_core.nlp.translation.search.decoder import COPY
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.containers import combine_hash, ensure_capacity, find_slot, group_records
from drm_core.utils.jit import inline, step

EDGE = np.dtype(
    [
        ("side", np.int32),  # a source side, COPY, or one of the kinds below
        ("start", np.int32),
        ("end", np.int32),
        ("gaps", np.int32),
        ("gap_start", np.int32, 2),
        ("gap_end", np.int32, 2),
        ("cell", np.int32),
        ("tail", np.int32, 2),  # the cells that fill the gaps
        ("estimate", np.float32),  # of the best rule, with no LM across its borders
        ("slack", np.float32),  # how far the best such derivation through it lies below the best
        ("first_choice", np.int32),
        ("last_choice", np.int32),
    ],
    align=True,
)
BEGIN_SENTENCE, JOIN, END_SENTENCE = -2, -3, -4


@inline
def get_phrase_cell(start: int, end: int, max_span: int) -> int:
    """Cells are numbered by their end, then from narrow to wide, so tails precede heads."""
    return end * (max_span + 1) + end - start - 1


@inline
def get_prefix_cell(end: int, max_span: int) -> int:
    """The cell of glued translations of the first `end` words. The goal follows the last."""
    return end * (max_span + 1) + max_span


@inline
def find_symbol(edge: Record, position: int) -> int:
    """Which of the edge's source symbols covers a word."""
    symbol = position - edge.start
    for gap in range(edge.gaps):
        symbol -= max(min(position, edge.gap_end[gap] - 1) - edge.gap_start[gap], 0)
    return symbol


@inline
def _set_edge(edge: Record, side: int, start: int, end: int, cell: int) -> None:
    edge.side, edge.start, edge.end, edge.cell, edge.gaps = side, start, end, cell, 0


@inline
def _add_gap(edge: Record, start: int, end: int, cell: int) -> None:
    edge.gap_start[edge.gaps], edge.gap_end[edge.gaps], edge.tail[edge.gaps] = start, end, cell
    edge.gaps += 1


@step
def match_rules(words: Array, table: RuleTable, max_span: int) -> Ragged:
    """The sentence's edges, with a row for each cell."""
    length = len(words)
    edges = np.empty(1024 * (length + 1), EDGE)
    count = 0
    for start in range(length):
        limit = min(start + max_span, length)
        # Prefixes that match so far: their hash, side, end, and the spans of two gaps.
        pending = [(np.uint64(0), ONLY_A_PREFIX, start, 0, 0, 0, 0)]
        has_word_rule = False
        while pending:
            key, side, end, start1, end1, start2, end2 = pending.pop()
            if side != ONLY_A_PREFIX:
                if count == len(edges):
                    edges = ensure_capacity(edges, count, 1)
                _set_edge(edges[count], side, start, end, get_phrase_cell(start, end, max_span))
                if end1:
                    _add_gap(edges[count], start1, end1, get_phrase_cell(start1, end1, max_span))
                if end2:
                    _add_gap(edges[count], start2, end2, get_phrase_cell(start2, end2, max_span))
                count += 1
                has_word_rule |= end == start + 1
            if end == limit:
                continue
            slot = find_slot(table.keys, combine_hash(key, words[end]))
            if table.keys[slot]:
                side = np.int64(table.sides[slot])  # type: ignore[assignment]
                pending.append((table.keys[slot], side, end + 1, start1, end1, start2, end2))
            if end2:
                continue
            slot = find_slot(table.keys, combine_hash(key, GAP))
            if table.keys[slot]:
                side = np.int64(table.sides[slot])  # type: ignore[assignment]
                for gap_end in range(end + 1, limit + 1):
                    spans = (start1, end1, end, gap_end) if end1 else (end, gap_end, 0, 0)
                    pending.append((table.keys[slot], side, gap_end, *spans))
        edges = ensure_capacity(edges, count, max_span + 3)
        if not has_word_rule:
            _set_edge(
                edges[count], COPY, start, start + 1, get_phrase_cell(start, start + 1, max_span)
            )
            count += 1
        for end in range(start + 1, limit + 1):
            _set_edge(edges[count], JOIN, 0, end, get_prefix_cell(end, max_span))
            _add_gap(edges[count], 0, start, get_prefix_cell(start, max_span))
            _add_gap(edges[count], start, end, get_phrase_cell(start, end, max_span))
            count += 1
    goal = get_prefix_cell(length, max_span) + 1
    _set_edge(edges[count], BEGIN_SENTENCE, 0, 0, get_prefix_cell(0, max_span))
    _set_edge(edges[count + 1], END_SENTENCE, 0, length, goal)
    _add_gap(edges[count + 1], 0, length, goal - 1)
    return group_records(edges[: count + 2], edges["cell"][: count + 2], goal + 1)
