"""Tuning weights: rounds of decoding and MIRA."""

from typing import NamedTuple

import numpy as np

from drm_core.translation.decoder import TranslationModel
from drm_core.translation.pair_features import PAIR_FEATURES, create_empty_pairs, interleave_pairs
from drm_core.translation.tuning.candidates import (
    Candidates,
    decode_candidates,
    merge_candidates,
    rescore_candidates,
)
from drm_core.translation.tuning.mira import optimise_weights
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng


class TuningConfig(NamedTuple):
    rounds: int  # decodings of the tuning set
    pop_limit: int
    nbest_size: int
    seed: int
    run: int


class TuningState(NamedTuple):
    weights: Array
    rounds: list[Candidates]


def tune_initial_state(
    model: TranslationModel, source: Ragged, references: Ragged, config: TuningConfig
) -> TuningState:
    """Tune without pair features, from the default weights. All systems of a run start here."""
    state = TuningState(model.create_default_weights(), [])
    return _run_rounds(model, source, references, [], True, state, config)


def tune_weights(
    model: TranslationModel,
    source: Ragged,
    references: Ragged,
    classifiers: list[Ragged],
    coherence: bool,
    state: TuningState,
    config: TuningConfig,
) -> Array:
    """One set of weights for all of `classifiers`, or the baseline's if there are none.

    Each classifier scores an equal fraction of the tuning sentences, so none is favoured.
    """
    return _run_rounds(model, source, references, classifiers, coherence, state, config).weights


def average_weights(model: TranslationModel, weights: list[Array]) -> Array:
    """The mean of several systems' weights, after scaling their other features to one L1 norm."""
    is_tuned = ~np.isin(model.feature_names, model.fixed_features)
    is_common = is_tuned & ~np.isin(model.feature_names, PAIR_FEATURES)
    mean = np.mean([vector / np.abs(vector[is_common]).sum() for vector in weights], axis=0)
    return np.where(is_tuned, mean / np.abs(mean[is_tuned]).sum(), weights[0])


def _run_rounds(
    model: TranslationModel,
    source: Ragged,
    references: Ragged,
    classifiers: list[Ragged],
    coherence: bool,
    state: TuningState,
    config: TuningConfig,
) -> TuningState:
    fixed = {*model.fixed_features, *([] if classifiers else PAIR_FEATURES)}
    if not coherence:
        fixed.add("coherence")
    tuned = np.flatnonzero([name not in fixed for name in model.feature_names])
    pairs = interleave_pairs(classifiers) if classifiers else create_empty_pairs(source.size)
    column = model.feature_names.index(PAIR_FEATURES[0])
    weights = state.weights.copy()
    rounds = [rescore_candidates(candidates, pairs, column) for candidates in state.rounds]
    rng = create_rng(config.seed, "tuning", config.run, len(rounds))
    for completed in range(config.rounds + 1):
        if rounds:
            pool = merge_candidates(rounds, tuned, references)
            weights[tuned] = optimise_weights(pool, weights[tuned], rng)
            del pool  # it and the decoder are large, and never needed together
            # As in Moses. Unnormalised weights stay overfitted to the first, small n-best lists.
            weights[tuned] /= np.abs(weights[tuned]).sum()
        if completed < config.rounds:
            decoder = model.create_decoder(weights, config.pop_limit)
            rounds.append(decode_candidates(decoder, source, references, pairs, config.nbest_size))
            del decoder
    return TuningState(weights, rounds)
