"""The phrase-based model and its decoder."""

import math
from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.grammar.rules import Grammar
from drm_core.nlp.translation.phrase.backtrace import read_translations
from drm_core.nlp.translation.phrase.coverage import MAX_WINDOW
from drm_core.nlp.translation.phrase.features import (
    BACKWARD,
    COHERENCE,
    LM,
    NAMES,
    TABLE,
    UNKNOWN_WORDS,
    create_default_weights,
)
from drm_core.nlp.translation.phrase.options import SearchModel
from drm_core.nlp.translation.phrase.pair_scores import weigh_pairs
from drm_core.nlp.translation.phrase.search import link_recombined, search_lattice
from drm_core.nlp.translation.phrase.table import PhraseTable, rank_options
from drm_core.nlp.translation.search.compiled_decoder import CompiledDecoder, add_pair_features
from drm_core.nlp.translation.search.decoder import NBest
from drm_core.nlp.translation.search.nbest import extract_derivations
from drm_core.nlp.translation.search.targets import TargetSides
from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel


class PhraseModel(NamedTuple):
    """Implements `TranslationModel`."""

    grammar: Grammar  # as `extract_phrase_table` returns it
    lm: LanguageModel
    table: PhraseTable

    @property
    def feature_names(self) -> list[str]:
        return NAMES

    @property
    def fixed_features(self) -> list[str]:
        return [NAMES[UNKNOWN_WORDS]]

    def create_default_weights(self) -> Array:
        return create_default_weights()

    def create_decoder(self, weights: Array, pop_limit: int) -> PhraseDecoder:
        return PhraseDecoder(self, weights, pop_limit)


class PhraseDecoder(CompiledDecoder):
    def __init__(
        self,
        model: PhraseModel,
        weights: Array,
        pop_limit: int,
        *,
        table_limit: int = 20,
        distortion_limit: int = 6,
        max_phrase_length: int = 20,
        beam: float | None = None,
    ) -> None:
        if not 0 <= distortion_limit <= MAX_WINDOW:
            raise ValueError(f"distortion_limit must be 0 to {MAX_WINDOW}, not {distortion_limit}.")
        weights = np.array(weights, np.float64)
        search_model = SearchModel(
            model.lm,
            model.table.sides,
            rank_options(model.grammar, model.table.targets, weights, table_limit),
            weights,
            min(max_phrase_length, model.table.max_source_length, MAX_WINDOW),
            distortion_limit,
            pop_limit,
            compute_default_beam(weights, pop_limit) if beam is None else beam,
        )
        super().__init__(_decode, search_model, model.table.target_sides, model.grammar.log_scores)


def compute_default_beam(weights: Array, pop_limit: int) -> float:
    """The first pass omits the LM across phrase boundaries, so the beam follows its weight."""
    floor = np.abs(weights[TABLE:]).sum() / 4 + 1e-6  # n-best lists need a beam with no LM too
    return 2.8 * math.log1p(pop_limit) * max(abs(weights[LM]), floor)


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
    scores = weigh_pairs(pairs, len(words), model.weights[COHERENCE:BACKWARD])
    lattice, goal = search_lattice(model, words, scores, memo)
    if size > 1:
        link_recombined(lattice.hypotheses, goal)
    pool, best = extract_derivations(lattice, goal, targets, words, size, True)
    nbest = read_translations(lattice, pool, best, targets, log_scores, words)
    add_pair_features(nbest, pairs, scores.all_monotone, COHERENCE)
    return nbest
