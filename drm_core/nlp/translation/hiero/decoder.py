"""The hierarchical phrase-based model and its decoder."""

import math
from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.grammar.rules import MAX_SPAN, Grammar
from drm_core.nlp.translation.hiero.backtrace import read_translations
from drm_core.nlp.translation.hiero.features import (
    COHERENCE,
    LM,
    NAMES,
    TABLE,
    UNKNOWN_WORDS,
    create_default_weights,
)
from drm_core.nlp.translation.hiero.forest import Forest, SearchModel
from drm_core.nlp.translation.hiero.search import search_chart
from drm_core.nlp.translation.hiero.table import RuleTable, rank_rules
from drm_core.nlp.translation.search.compiled_decoder import CompiledDecoder, add_pair_features
from drm_core.nlp.translation.search.decoder import NBest
from drm_core.nlp.translation.search.nbest import extract_derivations
from drm_core.nlp.translation.search.targets import TargetSides
from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel, step


class HieroModel(NamedTuple):
    """Implements `TranslationModel`."""

    grammar: Grammar
    lm: LanguageModel
    table: RuleTable

    @property
    def feature_names(self) -> list[str]:
        return NAMES

    @property
    def fixed_features(self) -> list[str]:
        return [NAMES[UNKNOWN_WORDS]]

    def create_default_weights(self) -> Array:
        return create_default_weights()

    def create_decoder(self, weights: Array, pop_limit: int) -> HieroDecoder:
        return HieroDecoder(self, weights, pop_limit)


class HieroDecoder(CompiledDecoder):
    def __init__(
        self,
        model: HieroModel,
        weights: Array,
        pop_limit: int,
        *,
        table_limit: int = 20,
        max_span: int = MAX_SPAN,
        beam: float | None = None,
    ) -> None:
        weights = np.array(weights, np.float64)
        choices = rank_rules(model.grammar, model.table.rules, weights, table_limit)
        if beam is None:
            beam = compute_default_beam(weights, pop_limit)
        self.search_model = SearchModel(
            model.lm, model.table, choices, weights, max_span, pop_limit, beam
        )
        targets, log_scores = model.table.target_sides, model.grammar.log_scores
        super().__init__(_decode, self.search_model, targets, log_scores)


def compute_default_beam(weights: Array, pop_limit: int) -> float:
    """The first pass errs by the LM's score across rule borders, so the beam follows its weight."""
    floor = np.abs(weights[TABLE:]).sum() / 4 + 1e-6  # n-best lists need a beam with no LM too
    return 2.3 * math.log1p(pop_limit) * max(abs(weights[LM]), floor)


@kernel
def _decode(
    model: SearchModel,
    targets: TargetSides,
    log_scores: Array,
    words: Array,
    pairs: Array,
    size: int,
    memo: Array,
) -> NBest:
    forest, goal, offset = search_chart(model, words, pairs, memo, size > 1)
    return read_nbest(forest, goal, offset, model.table, log_scores, words, pairs, size)


@step
def read_nbest(
    forest: Forest,
    goal: int,
    offset: float,
    table: RuleTable,
    log_scores: Array,
    words: Array,
    pairs: Array,
    size: int,
) -> NBest:
    """Return the `size` best translations of `goal`. `offset` is added to their scores."""
    targets = table.target_sides
    pool, best = extract_derivations(forest, goal, targets, words, size, False)
    nbest = read_translations(forest, pool, best, targets, log_scores, table.rules, words)
    add_pair_features(nbest, pairs, offset, COHERENCE)
    return nbest
