"""Inside and outside scores over latent states.

A treebank and a pruned chart are both hypergraphs, so training and parsing share this code.
"""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.syntax.constituency.grammar import Grammar
from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel, vectorised

EDGE = np.dtype(
    [
        ("head", np.int32),  # items
        ("left", np.int32),
        ("right", np.int32),
        ("rule", np.int32),
        ("log_weight", np.float32),  # a factor in addition to the rule's probability
    ]
)
NO_ITEM = 0  # the missing child of a unary or lexical edge
_MIN_POSTERIOR = 1e-7  # states below it are skipped in the outside pass
_MIN_INSIDE = np.float32(1e-10)  # of a normalised inside score


class Hypergraph(NamedTuple):
    symbols: Array  # of each item
    edges: Array  # grouped by head item, after the edges of their children
    roots: Array  # items


class InsideOutside(NamedTuple):
    """A state's posterior is inside times outside. An item's inside scores sum to 1."""

    starts: Array  # offset of each item's states
    inside: Array
    outside: Array
    edge_posteriors: Array
    log_likelihood: float  # minus infinity if a root has no derivation


@vectorised
def _compute_outer_product(inside: Array, left: slice, right: slice, products: Array) -> int:
    lefts, rights = inside[left], inside[right]
    for b in range(len(lefts)):
        row = products[b * len(rights) : (b + 1) * len(rights)]
        for c in range(len(rights)):
            row[c] = lefts[b] * rights[c]
    return len(lefts) * len(rights)


@vectorised
def _add_inside(block: Array, products: Array, factor: float, head: Array) -> None:
    for a in range(len(head)):
        row, total = block[a * len(products) : (a + 1) * len(products)], np.float32(0)
        for column in range(len(products)):
            total += row[column] * products[column]
        head[a] += factor * total


@vectorised
def _add_rows(target: Array, factor: float, source: Array) -> None:
    scale = np.float32(factor)
    for column in range(len(source)):
        target[column] += scale * source[column]


@vectorised
def _add_outside(pairs: Array, inside: Array, outside: Array, left: slice, right: slice) -> float:
    """Return the edge's posterior. `pairs` has the outside score of each pair of child states."""
    lefts, rights, to_left, to_right = inside[left], inside[right], outside[left], outside[right]
    posterior = 0.0
    for b in range(len(lefts)):
        row, total, left_score = (
            pairs[b * len(rights) : (b + 1) * len(rights)],
            np.float32(0),
            lefts[b],
        )
        for c in range(len(rights)):
            total += row[c] * rights[c]
            to_right[c] += row[c] * left_score
        to_left[b] += total
        posterior += total * left_score
    return posterior


@vectorised
def _run_inside(
    edges: Array, grammar: Grammar, scores: InsideOutside, scales: Array, products: Array
) -> None:
    (values, offsets), starts, inside = grammar.probabilities, scores.starts, scores.inside
    first = 0
    while first < len(edges):
        item, end, scale = edges[first].head, first, -np.inf
        while end < len(edges) and edges[end].head == item:
            edge = edges[end]
            scale = max(scale, scales[edge.left] + scales[edge.right] + edge.log_weight)
            end += 1
        head = inside[starts[item] : starts[item + 1]]
        for index in range(first, end):
            edge = edges[index]
            factor = np.exp(scales[edge.left] + scales[edge.right] + edge.log_weight - scale)
            if factor > 0:
                left = slice(starts[edge.left], starts[edge.left + 1])
                right = slice(starts[edge.right], starts[edge.right + 1])
                size = _compute_outer_product(inside, left, right, products)
                _add_inside(values[offsets[edge.rule] :], products[:size], factor, head)
        total = 0.0
        for a in range(len(head)):
            total += head[a]
        if total > 0:
            scales[item] = scale + np.log(total)
            for a in range(len(head)):
                head[a] = max(head[a] / total, _MIN_INSIDE)
        first = end


@vectorised
def _run_outside(
    edges: Array,
    grammar: Grammar,
    scores: InsideOutside,
    scales: Array,
    work: Array,
    gradient: Array,
) -> None:
    (values, offsets), (starts, inside, outside, posteriors, _) = grammar.probabilities, scores
    for index in range(len(edges) - 1, -1, -1):
        edge = edges[index]
        child_scale = scales[edge.left] + scales[edge.right] + edge.log_weight
        if child_scale == -np.inf:
            continue
        factor = np.exp(child_scale - scales[edge.head])
        left = slice(starts[edge.left], starts[edge.left + 1])
        right = slice(starts[edge.right], starts[edge.right + 1])
        size = (left.stop - left.start) * (right.stop - right.start)
        pairs, products = work[0, :size], work[1, :size]
        for column in range(size):
            pairs[column] = 0
        if len(gradient):
            _compute_outer_product(inside, left, right, products)
        offset = offsets[edge.rule]
        for state in range(starts[edge.head], starts[edge.head + 1]):
            if inside[state] * outside[state] > _MIN_POSTERIOR:
                _add_rows(pairs, factor * outside[state], values[offset : offset + size])
                if len(gradient):
                    _add_rows(gradient[offset : offset + size], factor * outside[state], products)
            offset += size
        posteriors[index] = _add_outside(pairs, inside, outside, left, right)


@kernel
def run_inside_outside(graph: Hypergraph, grammar: Grammar, gradient: Array) -> InsideOutside:
    """Add each parameter's expected count divided by its value to `gradient`, unless empty."""
    starts, max_states = np.zeros(len(graph.symbols) + 1, np.int64), 1
    for item in range(len(graph.symbols)):
        starts[item + 1] = starts[item] + grammar.states[graph.symbols[item]]
        max_states = max(max_states, starts[item + 1] - starts[item])
    inside, outside = np.zeros(starts[-1], np.float32), np.zeros(starts[-1], np.float32)
    scales = np.full(len(graph.symbols), -np.inf)  # logs of what the inside scores summed to
    inside[NO_ITEM], scales[NO_ITEM] = 1, 0
    scores = InsideOutside(starts, inside, outside, np.zeros(len(graph.edges)), 0.0)
    work = np.empty((2, max_states * max_states), np.float32)
    _run_inside(graph.edges, grammar, scores, scales, work[0])
    log_likelihood = 0.0
    for root in graph.roots:
        outside[starts[root]] += 1  # identical training trees share a root
        log_likelihood += scales[root]
    _run_outside(graph.edges, grammar, scores, scales, work, gradient)
    return InsideOutside(starts, inside, outside, scores.edge_posteriors, log_likelihood)
