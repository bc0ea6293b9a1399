"""A first, cheap pass: inside and outside scores with no LM across rule borders.

It tells the search which edges and cells can matter, so that little time goes to the others.
"""

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel, map_unknown
from drm_core.nlp.translation.hiero.features import (
    GLUE,
    GLUE_VALUE,
    LM,
    PHRASE_PENALTY,
    UNKNOWN_WORDS,
    WORD_PENALTY,
)
from drm_core.nlp.translation.hiero.matching import JOIN
from drm_core.nlp.translation.hiero.reordering import (
    PairScores,
    PatternBuffers,
    compute_pattern_terms,
    is_active,
    score_coherence,
    score_pattern,
)
from drm_core.nlp.translation.search.decoder import COPY, UNKNOWN_WORD_COST
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.jit import inline, inner, step


@inline
def score_built_in_rule(
    edge: Record, words: Array, lm: LanguageModel, pairs: PairScores, weights: Array
) -> float:
    """Return the score of an edge without a source side. That of COPY includes its word's LM."""
    if edge.side == JOIN:
        score = weights[GLUE] * GLUE_VALUE + weights[PHRASE_PENALTY]
        return score + score_coherence(pairs, edge.gap_start[1], edge.end)
    score = weights[PHRASE_PENALTY] - weights[WORD_PENALTY]
    if edge.side == COPY:
        score += weights[UNKNOWN_WORDS] * UNKNOWN_WORD_COST
        score += weights[LM] * lm.nodes[map_unknown(lm, words[edge.start])].log_prob
    return score


@inner
def estimate_edges(
    edges: Array,
    words: Array,
    choices: Ragged,
    lm: LanguageModel,
    pairs: PairScores,
    weights: Array,
    buffers: PatternBuffers,
) -> None:
    for index in range(len(edges)):
        edge = edges[index]
        if edge.side >= 0:
            offset = choices.starts[edge.side]
            score = choices.values[offset].score
            if is_active(pairs):
                compute_pattern_terms(pairs, edge, buffers)
                score = -np.inf
                while True:
                    choice = choices.values[offset]
                    score = max(score, choice.score + score_pattern(buffers.terms, choice.pattern))
                    if choice.next_pattern == 0:
                        break
                    offset += choice.next_pattern
        else:
            score = score_built_in_rule(edge, words, lm, pairs, weights)
        edge.estimate = score


@step
def measure_slack(edges: Array, cell_count: int) -> Array:
    """Set each edge's slack, and return each cell's. It is infinite where no derivation goes."""
    inside = np.full(cell_count, -np.inf)
    totals = np.empty(len(edges))
    for index in range(len(edges)):
        edge = edges[index]
        totals[index] = edge.estimate
        for gap in range(edge.gaps):
            totals[index] += inside[edge.tail[gap]]
        inside[edge.cell] = max(inside[edge.cell], totals[index])
    slack = np.full(cell_count, np.inf)
    slack[-1] = 0
    for index in range(len(edges) - 1, -1, -1):
        edge = edges[index]
        edge_slack = np.inf
        if totals[index] > -np.inf:
            edge_slack = slack[edge.cell] + (inside[edge.cell] - totals[index])
        edge.slack = edge_slack
        for gap in range(edge.gaps):
            slack[edge.tail[gap]] = min(slack[edge.tail[gap]], edge_slack)
    return slack
