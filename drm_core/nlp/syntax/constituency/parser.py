"""Coarse-to-fine max-rule parsing (Petrov and Klein 2007)."""

from collections.abc import Iterator
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.syntax.constituency.binarising import PARTIAL
from drm_core.nlp.syntax.constituency.brackets import build_flat_tree, escape_brackets
from drm_core.nlp.syntax.constituency.chart import (
    allocate_edges,
    build_coarse_grammar,
    compute_inside,
    prune_chart,
)
from drm_core.nlp.syntax.constituency.hypergraph import NO_ITEM, Hypergraph, run_inside_outside
from drm_core.nlp.syntax.constituency.lexicon import Lexicon
from drm_core.nlp.syntax.constituency.training import ParserModel
from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel

# The minimum edge posterior after the X-bar pass, the first cycle's pass and each later pass.
# The second row is the retry, for a sentence that the first leaves without a tree.
THRESHOLDS = (3e-5, 3e-4, 1e-2), (1e-9, 1e-9, 1e-9)
_MAX_BATCH_SIZE, _MAX_CHART_CELLS = 16, 2_000_000
_NO_GRADIENT = np.empty(0, np.float32)
_CLOSE, _WORD = -1, -2  # in a serialised tree, beside the symbols


class Parses(NamedTuple):
    trees: list[str]
    failed: Array  # bool by sentence; a failed sentence has a flat tree


class CycleParses(NamedTuple):
    """The first cycle's grammar prunes for the last one's, so one run gives both their trees."""

    first_cycle: Parses
    last_cycle: Parses


def parse_sentences(model: ParserModel, sentences: list[str], rows: list[int]) -> CycleParses:
    """Parse `sentences[rows[0]:rows[1]]`, whose tokens are separated by spaces."""
    tokenised = [escape_brackets(sentence).split() for sentence in sentences[slice(*rows)]]
    parser = _Parser(model)
    parsed: dict[int, tuple[str, str] | None] = {}
    for indices in _create_batches(tokenised, len(model.symbols)):
        batch = [tokenised[index] for index in indices]
        parsed.update(zip(indices, parser.parse_batch(batch), strict=True))
    pairs = [
        parsed.get(index) or (build_flat_tree(words),) * 2 for index, words in enumerate(tokenised)
    ]
    failed = np.array([not parsed.get(index) for index in range(len(tokenised))], bool)
    return CycleParses(*(Parses([pair[cycle] for pair in pairs], failed) for cycle in (0, 1)))


def _create_batches(sentences: list[list[str]], symbol_count: int) -> Iterator[tuple[int, ...]]:
    """Yield the indices of sentences of equal length, except empty and overlong ones."""
    lengths = list(map(len, sentences))
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    for length, indices in groupby(order, lengths.__getitem__):
        if 0 < length <= MAX_TOKENS:
            batch_size = min(_MAX_CHART_CELLS // (length**2 * symbol_count), _MAX_BATCH_SIZE)
            yield from batched(indices, max(batch_size, 1), strict=False)


class _Parser:
    def __init__(self, model: ParserModel) -> None:
        self._edges = allocate_edges()
        self._lexicon = Lexicon(model.tag_counts, model.emissions, len(model.symbols))
        self._coarse = build_coarse_grammar(model.grammars[0])
        self._first_grammar = model.grammars[1]
        self._later_grammars = model.grammars[:1:-2][::-1]  # every second cycle's, to the last
        self._is_partial = np.array([symbol.startswith(PARTIAL) for symbol in model.symbols])
        self._texts = [f" ({symbol.replace('%', '%%')}" for symbol in model.symbols] + [" %s", ")"]

    def parse_batch(self, sentences: list[list[str]]) -> Iterator[tuple[str, str] | None]:
        """Yield each sentence's trees of the first and the last cycle, or None on failure."""
        entries = [
            [self._lexicon.look_up(word, index == 0) for index, word in enumerate(words)]
            for words in sentences
        ]
        tag_scores = np.array([[scores for scores, _ in row] for row in entries])
        rules = np.array([[rule_ids for _, rule_ids in row] for row in entries])
        inside = compute_inside(self._coarse, tag_scores)
        for index, words in enumerate(sentences):
            yield self._parse_words(words, inside[index], tag_scores[index], rules[index])

    def _parse_words(
        self, words: list[str], inside: Array, tag_scores: Array, rules: Array
    ) -> tuple[str, str] | None:
        for coarse_threshold, threshold, later_threshold in THRESHOLDS:
            graph = prune_chart(
                self._coarse, inside, tag_scores, rules, coarse_threshold, self._edges
            )
            first_scores = run_inside_outside(graph, self._first_grammar, _NO_GRADIENT)
            posteriors = first_scores.edge_posteriors
            first_tree = _find_best_tree(graph, posteriors, self._is_partial)
            for grammar in self._later_grammars:
                graph = graph._replace(edges=graph.edges[posteriors > threshold])
                posteriors = run_inside_outside(graph, grammar, _NO_GRADIENT).edge_posteriors
                threshold = later_threshold
            last_tree = _find_best_tree(graph, posteriors, self._is_partial)
            if len(first_tree) and len(last_tree):
                return self._format_tree(first_tree, words), self._format_tree(last_tree, words)
        return None

    def _format_tree(self, serialised: Array, words: list[str]) -> str:
        return "".join([self._texts[code] for code in serialised.tolist()])[1:] % tuple(words)


@kernel
def _find_best_tree(graph: Hypergraph, posteriors: Array, is_partial: Array) -> Array:
    """Serialise in preorder the tree with the highest product of posteriors; empty if none."""
    scores, best_edges = np.full(len(graph.symbols), -np.inf), np.full(len(graph.symbols), -1)
    scores[NO_ITEM] = 0
    for index in range(len(graph.edges)):
        edge = graph.edges[index]
        score = np.log(posteriors[index]) + scores[edge.left] + scores[edge.right]
        if score > scores[edge.head]:
            scores[edge.head], best_edges[edge.head] = score, index
    codes, stack = [], [graph.roots[0]]
    while stack and best_edges[graph.roots[0]] >= 0:
        item = stack.pop()
        if item == _CLOSE:
            codes.append(_CLOSE)
            continue
        symbol, edge = graph.symbols[item], graph.edges[best_edges[item]]
        if not is_partial[symbol]:
            codes.append(symbol)
            stack.append(_CLOSE)
        if edge.right != NO_ITEM:
            stack.append(edge.right)
        if edge.left != NO_ITEM:
            stack.append(edge.left)
        else:
            codes.append(_WORD)
    return np.array(codes)
