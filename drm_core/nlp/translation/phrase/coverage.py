"""The first pass: a graph of coverage states, with each state's best future score.

A node is a set of translated source words and the span translated last; an edge translates one
more span. Future scores are exact for the graph, except for the language model across phrase
boundaries and the corrections for unaligned words. Stack k holds the nodes that cover k words.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from drm_core.nlp.translation.phrase.features import (
    ADJACENT,
    DISCONTINUOUS,
    DISTORTION,
    SENTENCE_END,
    SWAPPED,
)
from drm_core.nlp.translation.phrase.options import ROOT, SearchModel, SentenceOptions
from drm_core.nlp.translation.phrase.pair_scores import is_covered, score_swaps
from drm_core.nlp.translation.search.nbest import NONE
from drm_core.nlp.translation.search.pruning import (
    CandidateBuffer,
    create_candidate_buffer,
    prune_candidates,
)
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.containers import combine_hash, count_slots, ensure_capacity, find_slot
from drm_core.utils.hash_index import NOT_FOUND
from drm_core.utils.jit import inline, inner, step

MAX_WINDOW = 62  # of the distortion limit and the phrase length, so that `coverage` holds them
NODE = np.dtype(
    [
        ("coverage", np.int64),  # bit i is set if the word at first_gap + i is translated
        ("first_gap", np.int32),  # the first untranslated position
        ("last_start", np.int32),  # of the last span, or NONE if no span can be swapped with it
        ("last_end", np.int32),
        ("first_edge", np.int32),  # of its incoming edges
        ("inside", np.float32),  # the best score so far, less its words' estimates
        ("future", np.float32, 4),  # the best score of a completion, by its first orientation
        # The second pass fills in its hypotheses, and their best `exit_scores`.
        ("first_state", np.int32),
        ("end_state", np.int32),
        ("best", np.float32, 3),
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("tail", np.int32),
        ("head", np.int32),
        ("span", np.int32),
        ("next_edge", np.int32),  # with the same head, or NONE
        ("orientation", np.int32),
        ("score", np.float32),  # of distortion and swapped pairs
        ("future", np.float32),  # the best score of a completion that starts with this edge
    ],
    align=True,
)


class CoverageGraph(NamedTuple):
    nodes: Array
    edges: Array
    node_starts: Array  # [stacks + 1]
    edge_starts: Array  # by the head's stack


class StateTable(NamedTuple):
    """A hash table for recombination. Each stack uses as much of it as it needs."""

    keys: Array
    indices: Array


@step
def create_state_table(capacity: int) -> StateTable:
    slot_count = count_slots(capacity)
    return StateTable(np.empty(slot_count, np.uint64), np.empty(slot_count, np.int32))


@inline
def clear_state_table(table: StateTable, entry_count: int) -> int:
    """Clear the slots that `entry_count` entries need, and return their count."""
    slot_count = count_slots(entry_count)
    for slot in range(slot_count):
        table.keys[slot] = 0
    return slot_count


@inline
def get_orientation(previous_start: int, previous_end: int, span: Record) -> int:
    if span.start == previous_end:
        return ADJACENT
    return SWAPPED if span.end == previous_start else DISCONTINUOUS


@step
def build_coverage_graph(
    model: SearchModel, sentence: SentenceOptions, partners: Ragged
) -> CoverageGraph:
    length = len(sentence.span_indices)
    buffer = create_candidate_buffer(model.pop_limit)
    states, margins = create_state_table(buffer.limit), _compute_span_margins(sentence, length)
    nodes, edges = np.zeros(1, NODE), np.empty(0, EDGE)
    nodes[ROOT].last_start = nodes[ROOT].first_edge = NONE
    node_starts, edge_starts = np.zeros(length + 2, np.int64), np.zeros(length + 2, np.int64)
    node_starts[1] = 1
    for stack in range(1, length + 1):
        graph = CoverageGraph(nodes, edges, node_starts, edge_starts)
        count = _list_extensions(model, sentence, partners, margins, graph, stack, buffer)
        nodes = ensure_capacity(nodes, node_starts[stack], count)
        edges = ensure_capacity(edges, edge_starts[stack], count)
        graph = CoverageGraph(nodes, edges, node_starts, edge_starts)
        _add_edges(model, sentence, partners, graph, stack, buffer.candidates[:count], states)
    graph = CoverageGraph(
        nodes[: node_starts[-1]], edges[: edge_starts[-1]], node_starts, edge_starts
    )
    _compute_future_scores(graph, sentence.spans)
    return graph


@step
def _compute_span_margins(sentence: SentenceOptions, length: int) -> Array:
    """Return [span, orientation]: the best option's score, less its words' estimates.

    A word's estimate is the best score per word of a span that contains it. Subtracting it makes
    nodes that cover different words comparable.
    """
    spans = sentence.spans
    margins, word_estimates = np.empty((len(spans), SENTENCE_END)), np.full(length, -np.inf)
    for index in range(1, len(spans)):
        span = spans[index]
        for backward in range(SENTENCE_END):
            margins[index, backward] = score = max(
                span.best[4 * backward], span.best[4 * backward + 1], span.best[4 * backward + 2]
            )
            for word in range(span.start, span.end):
                word_estimates[word] = max(word_estimates[word], score / (span.end - span.start))
    for index in range(1, len(spans)):
        for word in range(spans[index].start, spans[index].end):
            for backward in range(SENTENCE_END):
                margins[index, backward] -= word_estimates[word]
    return margins


@inline
def _score_jump(model: SearchModel, partners: Ragged, node: Record, span: Record) -> float:
    distortion = abs(span.start - node.last_end)
    return score_swaps(partners, node, span) - model.weights[DISTORTION] * distortion


@inner
def _list_extensions(
    model: SearchModel,
    sentence: SentenceOptions,
    partners: Ragged,
    margins: Array,
    graph: CoverageGraph,
    stack: int,
    buffer: CandidateBuffer,
) -> int:
    """Fill `buffer` with the best extensions that reach `stack`, and return their count."""
    length, limit = len(sentence.span_indices), model.distortion_limit
    count, threshold = 0, -np.inf
    for width in range(1, min(model.max_phrase_length, stack) + 1):
        for tail in range(graph.node_starts[stack - width], graph.node_starts[stack - width + 1]):
            node = graph.nodes[tail]
            # As in Moses, a jump back to the first gap must stay within the limit too.
            last_offset = min(max(limit - width, 0), length - width - node.first_gap)
            for offset in range(last_offset + 1):
                start = node.first_gap + offset
                index = sentence.span_indices[start, width]
                is_free = (node.coverage >> offset) & ((1 << width) - 1) == 0
                if not is_free & (index != NOT_FOUND) & (abs(start - node.last_end) <= limit):
                    continue
                span = sentence.spans[index]
                score = node.inside + _score_jump(model, partners, node, span)
                score += margins[index, get_orientation(node.last_start, node.last_end, span)]
                # A node's score includes the jump back to its first gap, if that lies behind.
                return_jump = offset + width if offset else 0
                previous_return_jump = max(node.last_end - node.first_gap, 0)
                score -= model.weights[DISTORTION] * (return_jump - previous_return_jump)
                if score > threshold:
                    candidate, count = buffer.candidates[count], count + 1
                    candidate.score, candidate.child[0], candidate.edge = score, tail, index
                    if count == len(buffer.candidates):
                        count, threshold = prune_candidates(buffer, count)
    return prune_candidates(buffer, count)[0]


@inner
def _add_edges(
    model: SearchModel,
    sentence: SentenceOptions,
    partners: Ragged,
    graph: CoverageGraph,
    stack: int,
    candidates: Array,
    states: StateTable,
) -> None:
    keys = states.keys[: clear_state_table(states, len(candidates))]
    node_count, edge_count = graph.node_starts[stack], graph.edge_starts[stack]
    for index in range(len(candidates)):
        candidate = candidates[index]
        tail, span = graph.nodes[candidate.child[0]], sentence.spans[candidate.edge]
        span_bits = (1 << (span.end - span.start)) - 1
        coverage = tail.coverage | span_bits << (span.start - tail.first_gap)
        shift = trailing_zeros(~coverage)
        node = graph.nodes[node_count]
        node.coverage, node.first_gap = coverage >> shift, tail.first_gap + shift
        node.last_start = NONE if is_covered(node, span.start - 1) else span.start
        node.last_end = span.end if stack < len(sentence.span_indices) else stack
        key = combine_hash(0, node.coverage)
        key = combine_hash(key, (node.first_gap << 32) + (node.last_end << 16) + node.last_start)
        slot = find_slot(keys, key)
        if keys[slot] == 0:
            keys[slot], states.indices[slot] = key, node_count
            node.first_edge, node.inside, node_count = NONE, -np.inf, node_count + 1
        edge, head = graph.edges[edge_count], graph.nodes[states.indices[slot]]
        edge.tail, edge.head, edge.span = candidate.child[0], states.indices[slot], candidate.edge
        edge.orientation = get_orientation(tail.last_start, tail.last_end, span)
        edge.score = _score_jump(model, partners, tail, span)
        edge.next_edge, head.first_edge = head.first_edge, edge_count
        head.inside, edge_count = max(head.inside, candidate.score), edge_count + 1
    graph.node_starts[stack + 1], graph.edge_starts[stack + 1] = node_count, edge_count


@inline
def estimate_future(scores: Array, offset: int, node: Record) -> float:
    """Return the best completion of `node`, given `scores[offset:]` by forward orientation."""
    return max(
        max(scores[offset] + node.future[0], scores[offset + 1] + node.future[1]),
        max(scores[offset + 2] + node.future[2], scores[offset + 3] + node.future[3]),
    )


@inner
def _compute_future_scores(graph: CoverageGraph, spans: Array) -> None:
    nodes, edges = graph.nodes, graph.edges
    for index in range(len(nodes)):
        for orientation in range(SENTENCE_END + 1):
            nodes[index].future[orientation] = -np.inf
    nodes[len(nodes) - 1].future[SENTENCE_END] = 0
    for index in range(len(edges) - 1, -1, -1):
        edge = edges[index]
        tail, best = nodes[edge.tail], spans[edge.span].best
        edge.future = edge.score + estimate_future(best, 4 * edge.orientation, nodes[edge.head])
        tail.future[edge.orientation] = max(tail.future[edge.orientation], edge.future)
