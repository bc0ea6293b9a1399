"""Search a sentence once, and then translate it with other weights and probabilities.

The features are sums over a derivation's steps, and a hypothesis's state depends on neither the
weights nor the classifier's probabilities. So the chart of one search, that of a *guide*, gives
the exact score of each of its derivations under any system with the same word pairs.
"""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.fragments import create_memo
from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.hiero.decoder import HieroModel, read_nbest
from drm_core.nlp.translation.hiero.estimates import score_built_in_rule
from drm_core.nlp.translation.hiero.features import COHERENCE, LM, UNALIGNED
from drm_core.nlp.translation.hiero.forest import HYPOTHESIS, NO_CHILD, Forest, SearchModel
from drm_core.nlp.translation.hiero.pruning import Chart, prune_forest
from drm_core.nlp.translation.hiero.reordering import (
    PairScores,
    compute_pattern_terms,
    create_pattern_buffers,
    is_active,
    score_pattern,
    weigh_pairs,
)
from drm_core.nlp.translation.hiero.search import score_unaligned, search_chart
from drm_core.nlp.translation.hiero.table import CHOICE, RuleTable, score_rule
from drm_core.nlp.translation.search.decoder import COPY, NBest
from drm_core.nlp.translation.search.nbest import NONE
from drm_core.utils.arrays import Array
from drm_core.utils.jit import inner, kernel, step

# A chart keeps this many hypotheses for each squared source word, but at least the minimum.
_CHART_DENSITY, _MIN_CHART_SIZE = 6, 200


class ChartDecoder:
    """Searches with the guide's `weights`, and rescores the charts with any others."""

    def __init__(self, model: HieroModel, weights: Array, pop_limit: int) -> None:
        self._model, self._memo = model, create_memo()
        self._search_model = model.create_decoder(weights, pop_limit).search_model

    def search(self, words: Array, pairs: Array) -> tuple[NBest, Chart]:
        """Return the guide's own best translation, and the chart."""
        limit = max(_CHART_DENSITY * len(words) ** 2, _MIN_CHART_SIZE)
        log_scores = self._model.grammar.log_scores
        return _search(self._search_model, log_scores, words, pairs, self._memo, limit)

    def rescore(
        self, chart: Chart, weights: Array, words: Array, pairs: Array, size: int = 1
    ) -> NBest:
        grammar, lm, table = self._model
        return _rescore(_Scorer(lm, table, grammar.log_scores, weights), chart, words, pairs, size)


class _Scorer(NamedTuple):
    lm: LanguageModel
    table: RuleTable
    log_scores: Array
    weights: Array


@kernel
def _search(
    model: SearchModel, log_scores: Array, words: Array, pairs: Array, memo: Array, limit: int
) -> tuple[NBest, Chart]:
    forest, goal, offset = search_chart(model, words, pairs, memo, limit > 0)
    best = read_nbest(forest, goal, offset, model.table, log_scores, words, pairs, np.int64(1))  # type: ignore[arg-type]
    return best, prune_forest(forest, goal, model.beam, limit)


@step
def _score_choices(scorer: _Scorer, chart: Chart, words: Array, scores: PairScores) -> Array:
    lm, table, log_scores, weights = scorer
    choices, buffers = np.empty(len(chart.choices), CHOICE), create_pattern_buffers()
    weighed_edge = NONE
    for index in range(len(choices)):
        source, choice = chart.choices[index], choices[index]
        edge = chart.edges[source.edge]
        choice.rule, choice.pattern = source.rule, source.pattern if is_active(scores) else 0
        if edge.side < 0:
            choice.score = score_built_in_rule(edge, words, lm, scores, weights)
            continue
        if choice.pattern and source.edge != weighed_edge:
            compute_pattern_terms(scores, edge, buffers)
            weighed_edge = source.edge
        score = np.float32(score_rule(table.rules, log_scores, weights, source.rule))
        choice.score = score + score_pattern(buffers.terms, choice.pattern)
    return choices


@inner
def _score_states(
    chart: Chart, forest: Forest, lm_weight: float, scores: PairScores, merged: Array
) -> int:
    """Fill in the forest's hypotheses, with each state's from best to worst. Return the goal."""
    hypotheses, blocks = forest.hypotheses, forest.blocks
    state = end = NO_CHILD + 1
    scratch = hypotheses[len(hypotheses) - 1]
    for index in range(NO_CHILD + 1, len(chart.hypotheses)):
        source = chart.hypotheses[index]
        if index == end:
            state, end = index, source.state_end
        scratch.edge, scratch.choice = chart.choices[source.choice].edge, source.choice
        scratch.child[0], scratch.child[1] = source.child[0], source.child[1]
        score = np.float64(forest.choices[source.choice].score)
        score += hypotheses[source.child[0]].score + hypotheses[source.child[1]].score
        if forest.edges[scratch.edge].side != COPY:
            score += lm_weight * source.lm
        if blocks:
            still_open = forest.unaligned[state * blocks : (state + 1) * blocks]
            score += score_unaligned(forest, scratch, scores, merged, still_open)
        scratch.score, scratch.lm = score, source.lm
        target = index
        while target > state and hypotheses[target - 1].score < scratch.score:
            hypotheses[target] = hypotheses[target - 1]
            target -= 1
        hypotheses[target] = scratch
        if index + 1 == end:
            for member in range(state, end):
                hypotheses[member].next_recombined = member + 1 if member < index else NONE
    return state


@kernel
def _rescore(scorer: _Scorer, chart: Chart, words: Array, pairs: Array, size: int) -> NBest:
    _, table, log_scores, weights = scorer
    scores = weigh_pairs(pairs, len(words), weights[COHERENCE : UNALIGNED + 1])
    blocks = (len(words) + 63) // 64 if is_active(scores) else 0
    hypotheses = np.empty(len(chart.hypotheses) + 1, HYPOTHESIS)  # the last is a scratch record
    hypotheses[NO_CHILD].score = 0
    forest = Forest(
        chart.edges,
        _score_choices(scorer, chart, words, scores),
        hypotheses,
        np.empty(len(hypotheses) * blocks, np.int64),
        blocks,
        np.empty((0, 2), np.int64),
    )
    goal = _score_states(chart, forest, weights[LM], scores, np.empty(blocks, np.int64))
    return read_nbest(forest, goal, scores.all_monotone, table, log_scores, words, pairs, size)
