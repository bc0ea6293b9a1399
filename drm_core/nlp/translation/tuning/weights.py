"""Tuning weights: rounds of decoding and MIRA."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.search.decoder import TranslationModel
from drm_core.nlp.translation.search.pair_features import PAIR_FEATURES, create_empty_pairs
from drm_core.nlp.translation.tuning.bleu import compute_bleu
from drm_core.nlp.translation.tuning.candidates import (
    Candidates,
    decode_candidates,
    merge_candidates,
    rescore_candidates,
)
from drm_core.nlp.translation.tuning.mira import optimise_weights
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng

# Tuning has diverged if it ends this much BLEU below earlier weights. Within the margin the last
# weights are kept, since choosing the best of several on the tuning set would only fit its noise.
DIVERGENCE_MARGIN = 1.0


class TuningConfig(NamedTuple):
    rounds: int  # decodings of the tuning set with n-best lists
    pop_limit: int
    nbest_size: int
    seed: int
    run: int


class TunedWeights(NamedTuple):
    weights: Array
    bleu: float  # on the run's tuning sentences


class TuningState(NamedTuple):
    tuned: TunedWeights
    rounds: list[Candidates]


def draw_tuning_sample(sentence_count: int, seed: int, run: int) -> Array:
    """Return the indices of a run's tuning sentences: all for run 1, else a bootstrap sample."""
    if run == 1:
        return np.arange(sentence_count)
    return create_rng(seed, "tuning sentences", run).integers(sentence_count, size=sentence_count)


def tune_initial_state(
    model: TranslationModel, source: Ragged, references: Ragged, config: TuningConfig
) -> TuningState:
    """Tune without pair features, from the default weights. All systems of a run start here."""
    state = TuningState(TunedWeights(model.create_default_weights(), -1.0), [])
    return _run_rounds(model, source, references, None, True, state, config)


def tune_weights(
    model: TranslationModel,
    source: Ragged,
    references: Ragged,
    pairs: Ragged | None,
    coherence: bool,
    state: TuningState,
    config: TuningConfig,
) -> TunedWeights:
    """Tune the system whose classifier gives `pairs`, or the baseline if that is None."""
    return _run_rounds(model, source, references, pairs, coherence, state, config).tuned


def _run_rounds(
    model: TranslationModel,
    source: Ragged,
    references: Ragged,
    pairs: Ragged | None,
    coherence: bool,
    state: TuningState,
    config: TuningConfig,
) -> TuningState:
    fixed = {*model.fixed_features, *([] if pairs else PAIR_FEATURES)}
    if not coherence:
        fixed.add("coherence")
    tuned = np.flatnonzero([name not in fixed for name in model.feature_names])
    drawn = draw_tuning_sample(source.size, config.seed, config.run)
    distinct, sample = np.unique(drawn, return_inverse=True)
    source, references = source.take(distinct), references.take(distinct)
    pairs = pairs.take(distinct) if pairs else create_empty_pairs(source.size)
    column = model.feature_names.index(PAIR_FEATURES[0])
    history, weights = [state.tuned], state.tuned.weights.copy()
    rounds = [rescore_candidates(candidates, pairs, column) for candidates in state.rounds]
    rng = create_rng(config.seed, "tuning", config.run, len(rounds))
    for completed in range(config.rounds + 1):
        if rounds:
            pool = merge_candidates(rounds, tuned, references)
            weights[tuned] = optimise_weights(pool, weights[tuned], sample, rng)
            del pool  # it and the decoder are large, and never needed together
            # As in Moses. Unnormalised weights stay overfitted to the first, small n-best lists.
            weights[tuned] /= np.abs(weights[tuned]).sum()
        is_last = completed == config.rounds  # its decoding only checks the final weights
        decoder = model.create_decoder(weights, config.pop_limit)
        candidates = decode_candidates(
            decoder, source, references, pairs, 1 if is_last else config.nbest_size
        )
        del decoder
        matches = candidates.matches[candidates.starts[:-1]]
        bleu = compute_bleu(matches[sample], references.lengths[sample])
        history.append(TunedWeights(weights.copy(), bleu))
        if not is_last:
            rounds.append(candidates)
    best = max(history, key=lambda each: each.bleu)
    has_diverged = history[-1].bleu < best.bleu - DIVERGENCE_MARGIN
    return TuningState(best if has_diverged else history[-1], rounds)
