"""The coarsest pass: CKY with the X-bar grammar, which keeps the likely edges as a hypergraph."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.syntax.constituency.grammar import NO_SYMBOL, Grammar
from drm_core.nlp.syntax.constituency.hypergraph import EDGE, NO_ITEM, Hypergraph
from drm_core.utils.arrays import Array
from drm_core.utils.jit import inline, inner, kernel, vectorised

MAX_EDGES = 3_000_000


class CoarseGrammar(NamedTuple):
    rules: Array  # [phrasal rules, 4]: parent, left, right and rule id
    starts: Array  # [symbols + 1]: offsets of each parent's phrasal rules
    probabilities: Array  # by rule id
    is_tag: Array  # by symbol: whether it only ever covers one word


def build_coarse_grammar(grammar: Grammar) -> CoarseGrammar:
    rule_ids = np.flatnonzero(grammar.rules[:, 1] != NO_SYMBOL)
    rules = np.column_stack([grammar.rules[rule_ids], rule_ids])
    starts = np.searchsorted(rules[:, 0], np.arange(len(grammar.states) + 1))
    return CoarseGrammar(
        rules, starts, grammar.probabilities.values.astype(np.float64), np.diff(starts) == 0
    )


def allocate_edges() -> Array:
    return np.empty(MAX_EDGES, EDGE)


@inline
def _get_split_points(is_tag: Array, left: int, right: int, start: int, end: int) -> range:
    first = max(end - 1, start + 1) if is_tag[right] else start + 1
    return range(first, min(start + 2, end) if is_tag[left] else end)


@vectorised
def _fill_chart(grammar: CoarseGrammar, chart: Array, batch_size: int) -> None:
    rules, starts, probabilities, is_tag = grammar
    word_count = len(chart) - 1
    for width in range(1, word_count + 1):
        span_count = (word_count - width + 1) * batch_size
        for index in range(starts[-1]):
            parent, left, right = rules[index, 0], rules[index, 1], rules[index, 2]
            totals, probability = chart[width, parent], probabilities[rules[index, 3]]
            if right == NO_SYMBOL:
                children = chart[width, left]
                for span in range(span_count):
                    totals[span] += probability * children[span]
                continue
            for left_width in _get_split_points(is_tag, left, right, 0, width):
                lefts = chart[left_width, left]
                rights = chart[width - left_width, right, left_width * batch_size :]
                for span in range(span_count):
                    totals[span] += probability * lefts[span] * rights[span]


@kernel
def compute_inside(grammar: CoarseGrammar, tag_scores: Array) -> Array:
    """Map `tag_scores` [sentences, words, symbols] to inside [sentences, start, end, symbol].

    The sentences have equal lengths, so each rule is one SIMD loop over all spans of one width.
    """
    batch_size, word_count, symbol_count = tag_scores.shape
    chart = np.zeros((word_count + 1, symbol_count, word_count * batch_size))
    for sentence in range(batch_size):
        for start in range(word_count):
            for symbol in range(symbol_count):
                score = tag_scores[sentence, start, symbol]
                chart[1, symbol, start * batch_size + sentence] = score
    _fill_chart(grammar, chart, batch_size)
    inside = np.empty((batch_size, word_count, word_count + 1, symbol_count))
    for width in range(1, word_count + 1):
        for start in range(word_count - width + 1):
            for sentence in range(batch_size):
                cell, span = inside[sentence, start, start + width], start * batch_size + sentence
                for symbol in range(symbol_count):
                    cell[symbol] = chart[width, symbol, span]
    return inside


@vectorised
def _find_child_maxima(inside: Array, start: int, end: int, maxima: Array) -> None:
    """Set `maxima` [left or right, symbol] to the highest inside score over all split points."""
    left_maxima, right_maxima = maxima[0], maxima[1]
    for symbol in range(len(left_maxima)):
        left_maxima[symbol] = right_maxima[symbol] = 0
    for middle in range(start + 1, end):
        lefts, rights = inside[start, middle], inside[middle, end]
        for symbol in range(len(lefts)):
            left_maxima[symbol] = max(left_maxima[symbol], lefts[symbol])
            right_maxima[symbol] = max(right_maxima[symbol], rights[symbol])


@inner
def _find_candidate_rules(
    grammar: CoarseGrammar, parent: int, maxima: Array, minimum: float, candidates: Array
) -> int:
    """List in `candidates` the unary rules, and the binary ones whose bound exceeds `minimum`."""
    rules, count = grammar.rules, 0
    for index in range(np.uint64(grammar.starts[parent]), np.uint64(grammar.starts[parent + 1])):
        left, right = np.uint64(rules[index, 1]), np.uint64(rules[index, 2])
        bound = maxima[0, left] * maxima[1, right] * grammar.probabilities[rules[index, 3]]
        candidates[count] = index
        count += (bound > minimum) | (right == NO_SYMBOL)
    return count


@kernel
def prune_chart(
    grammar: CoarseGrammar,
    inside: Array,
    tag_scores: Array,
    lexical_rules: Array,
    threshold: float,
    edges: Array,
) -> Hypergraph:
    """Write one sentence's edges with a posterior above `threshold` to the buffer `edges`.

    `tag_scores` and `lexical_rules` are [words, symbols]. The root is item 1.
    """
    rules, _, probabilities, is_tag = grammar
    word_count, symbol_count = tag_scores.shape
    maxima, candidates = np.empty((2, symbol_count)), np.empty(len(rules), np.int64)
    posteriors, items = np.zeros(inside.shape), np.zeros(inside.shape, np.int32)
    symbols = [NO_SYMBOL, symbol_count - 1]
    posteriors[0, -1, -1], items[0, -1, -1] = 0 < inside[0, -1, -1] < np.inf, 1

    def add_child(start: int, end: int, symbol: int, posterior: float) -> int:
        if not items[start, end, symbol]:
            items[start, end, symbol] = len(symbols)
            symbols.append(symbol)
        posteriors[start, end, symbol] += posterior
        return items[start, end, symbol]

    free = len(edges)  # filled from the back, so that children come first
    for width in range(word_count, 0, -1):
        for start in range(word_count - width + 1):
            end, has_maxima = start + width, False
            for parent in range(symbol_count - 1, NO_SYMBOL, -1):
                if not posteriors[start, end, parent]:
                    continue
                outside = posteriors[start, end, parent] / inside[start, end, parent]
                head = items[start, end, parent]
                if width == 1 and outside * tag_scores[start, parent] > threshold and free:
                    free -= 1
                    edge, rule = edges[free], lexical_rules[start, parent]
                    edge.head, edge.left, edge.right, edge.rule = head, NO_ITEM, NO_ITEM, rule
                    edge.log_weight = np.log(tag_scores[start, parent] / probabilities[rule])
                if not has_maxima:
                    _find_child_maxima(inside, start, end, maxima)
                    has_maxima = True
                minimum = threshold / outside
                for rank in range(
                    _find_candidate_rules(grammar, parent, maxima, minimum, candidates)
                ):
                    index = candidates[rank]
                    left, right, rule = rules[index, 1], rules[index, 2], rules[index, 3]
                    is_unary, weight = right == NO_SYMBOL, outside * probabilities[rule]
                    middles = range(end, end + 1)
                    if not is_unary:
                        middles = _get_split_points(is_tag, left, right, start, end)
                    for middle in middles:
                        posterior = weight * inside[start, middle, left]
                        posterior *= 1.0 if is_unary else inside[middle, end, right]
                        if posterior > threshold and free:
                            free -= 1
                            edge = edges[free]
                            edge.head, edge.rule, edge.log_weight = head, rule, 0
                            edge.left = add_child(start, middle, left, posterior)
                            edge.right = NO_ITEM
                            if not is_unary:
                                edge.right = add_child(middle, end, right, posterior)
    return Hypergraph(np.array(symbols), edges[free:], np.ones(1, np.int64))
