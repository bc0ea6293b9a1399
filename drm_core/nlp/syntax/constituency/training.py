"""Split-merge training of a PCFG with latent annotations (Petrov et al. 2006)."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.syntax.constituency.binarising import binarise_trees, share_subtrees
from drm_core.nlp.syntax.constituency.grammar import (
    NO_SYMBOL,
    Grammar,
    maximise_likelihood,
    merge_states,
    split_states,
)
from drm_core.nlp.syntax.constituency.hypergraph import (
    Hypergraph,
    InsideOutside,
    run_inside_outside,
)
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng

SPLIT_STEPS, MERGE_STEPS, SMOOTH_STEPS = 40, 10, 10
MERGED_FRACTION = 0.5
PHRASE_SMOOTHING, WORD_SMOOTHING = 0.01, 0.1
SMOOTHING_COUNT = 1.0  # a rule with this count gets a further smoothing weight of one half


class ParserModel(NamedTuple):
    symbols: list[str]
    grammars: list[Grammar]  # the X-bar grammar, then that of each cycle
    tag_counts: pd.DataFrame
    emissions: pd.DataFrame


def train_parser(trees: list[str], size: int, cycles: int, seed: int) -> ParserModel:
    """Train on the first `size` trees, for `cycles` split-merge cycles."""
    symbols, rules, graph, tag_counts, emissions = binarise_trees(trees[:size])
    uniform = Ragged(np.ones(len(rules), np.float32), np.arange(len(rules) + 1))
    grammar, no_smoothing = (
        Grammar(rules, np.ones(len(symbols), np.int64), uniform),
        np.zeros(len(rules)),
    )
    shared_graph = share_subtrees(graph)
    run_em_step(shared_graph, grammar, no_smoothing)

    counts = np.bincount(graph.edges["rule"], minlength=len(rules))
    min_smoothing = np.where(rules[:, 1] == NO_SYMBOL, WORD_SMOOTHING, PHRASE_SMOOTHING)
    smoothing = min_smoothing + (1 - min_smoothing) * SMOOTHING_COUNT / (SMOOTHING_COUNT + counts)
    is_splittable = np.ones(len(symbols), bool)
    is_splittable[[NO_SYMBOL, -1]] = False
    grammars, rng = [grammar], create_rng(seed, "splitting states")
    for _ in range(cycles):
        grammar = split_states(grammar, is_splittable, rng)
        for _ in range(SPLIT_STEPS - 1):
            run_em_step(shared_graph, grammar, no_smoothing)
        scores = run_em_step(
            graph, grammar, no_smoothing
        )  # merging needs each node's own outside scores
        grammar = _merge_least_useful(graph, grammar, scores, is_splittable)
        for amount in [no_smoothing] * MERGE_STEPS + [smoothing] * SMOOTH_STEPS:
            run_em_step(shared_graph, grammar, amount)
        grammars.append(grammar)
    return ParserModel(symbols, grammars, tag_counts, emissions)


def run_em_step(graph: Hypergraph, grammar: Grammar, smoothing: Array) -> InsideOutside:
    """Re-estimate the grammar in place, and return the scores from before."""
    gradient = np.zeros_like(grammar.probabilities.values)
    scores = run_inside_outside(graph, grammar, gradient)
    maximise_likelihood(grammar, grammar.first_states, gradient, smoothing)
    return scores


def _merge_least_useful(
    graph: Hypergraph, grammar: Grammar, scores: InsideOutside, is_splittable: Array
) -> Grammar:
    """Undo the splits whose removal loses the least likelihood, approximated node by node."""
    fractions, losses = np.ones(grammar.states.sum()), np.full(grammar.states.sum(), np.inf)
    for symbol in np.flatnonzero(is_splittable):
        states = np.arange(grammar.states[symbol]).reshape(-1, 2)
        indices = scores.starts[:-1][graph.symbols == symbol, None, None] + states
        inside, outside = scores.inside[indices], scores.outside[indices]  # [nodes, splits, 2]
        posteriors = inside * outside
        counts = posteriors.sum(axis=0, dtype=np.float64) + 1e-12
        fraction = counts / counts.sum(axis=1, keepdims=True)
        merged = (inside * fraction).sum(axis=2) * outside.sum(axis=2)
        ratios = np.maximum(1 - posteriors.sum(axis=2), 0) + merged
        states += grammar.first_states[symbol]
        fractions[states], losses[states[:, 1]] = (
            fraction,
            -np.log(np.maximum(ratios, 1e-30)).sum(axis=0),
        )
    joins = np.zeros(len(losses), bool)
    joins[np.argsort(losses, kind="stable")[: int(MERGED_FRACTION * np.isfinite(losses).sum())]] = (
        True
    )
    return merge_states(grammar, joins, np.where(joins | np.roll(joins, -1), fractions, 1))
