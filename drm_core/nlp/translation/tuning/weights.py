"""Tuning weights: rounds of decoding and MIRA."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.replicates import RepeatedSearch, SearchConfig
from drm_core.nlp.translation.search.decoder import TranslationModel
from drm_core.nlp.translation.search.pair_features import PAIR_FEATURES, create_empty_pairs
from drm_core.nlp.translation.tuning.bleu import ORDER, compute_bleu
from drm_core.nlp.translation.tuning.candidates import (
    Candidates,
    collect_candidates,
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
    search: SearchConfig
    nbest_size: int
    seed: int


class TunedWeights(NamedTuple):
    weights: Array
    bleu: float  # on the run's tuning sentences


class TuningState(NamedTuple):
    weights: Array
    matches: Array  # [sentences, BLEU statistics]: of the best translations with `weights`
    rounds: list[Candidates]


def draw_tuning_sample(sentence_count: int, seed: int, run: int) -> Array:
    """Return the indices of a run's tuning sentences: all for run 1, else a bootstrap sample."""
    if run == 1:
        return np.arange(sentence_count)
    return create_rng(seed, "tuning sentences", run).integers(sentence_count, size=sentence_count)


def tune_initial_state(
    model: TranslationModel, source: Ragged, references: Ragged, config: TuningConfig
) -> TuningState:
    """Tune without pair features, from the default weights. All systems and runs start here."""
    no_matches = np.zeros((source.size, ORDER + 1), np.int16)
    state = TuningState(model.create_default_weights(), no_matches, [])
    return _Tuner(model, source, references, config).run_rounds(state, None, 1, True)[0]


def tune_weights(
    model: TranslationModel,
    source: Ragged,
    references: Ragged,
    pairs: dict[str, Ragged | None],
    coherence: bool,
    state: TuningState,
    config: TuningConfig,
) -> dict[str, TunedWeights]:
    """Tune one system's runs. `pairs` maps each run's number to its classifier's PAIRs, or to None
    for the baseline. A shared search needs run 1 first.
    """
    tuner, tuned = _Tuner(model, source, references, config), {}
    for run, run_pairs in pairs.items():
        final, bleu = tuner.run_rounds(state, run_pairs, int(run), coherence)
        tuned[run] = TunedWeights(final.weights, bleu)
    return tuned


class _Tuner:
    def __init__(
        self, model: TranslationModel, source: Ragged, references: Ragged, config: TuningConfig
    ) -> None:
        self._model, self._references, self._config = model, references, config
        self._search = RepeatedSearch(model, source, config.search)

    def run_rounds(
        self, state: TuningState, pairs: Ragged | None, run: int, coherence: bool
    ) -> tuple[TuningState, float]:
        """Return the final state on the run's distinct sentences, and its BLEU."""
        model, config, size = self._model, self._config, self._references.size
        fixed = {*model.fixed_features, *([] if pairs else PAIR_FEATURES)}
        if not coherence:
            fixed.add("coherence")
        tuned = np.flatnonzero([name not in fixed for name in model.feature_names])
        rows, sample = np.unique(draw_tuning_sample(size, config.seed, run), return_inverse=True)
        references, pairs = self._references.take(rows), pairs or create_empty_pairs(size)
        column = model.feature_names.index(PAIR_FEATURES[0])
        rounds = [rescore_candidates(each, pairs, rows, column) for each in state.rounds]
        history = [TuningState(state.weights, state.matches[rows], rounds)]
        weights, rng = state.weights.copy(), create_rng(config.seed, "tuning", run, len(rounds))
        for completed in range(config.rounds + 1):
            if rounds:
                pool = merge_candidates(rounds, tuned, references)
                weights[tuned] = optimise_weights(pool, weights[tuned], sample, rng)
                del pool  # it and the decoder are large, and never needed together
                # As in Moses. Unnormalised weights stay overfitted to the first, small lists.
                weights[tuned] /= np.abs(weights[tuned]).sum()
            is_last = completed == config.rounds  # its decoding only checks the final weights
            candidates = collect_candidates(
                self._search.translate(weights, pairs, rows, 1 if is_last else config.nbest_size),
                references,
            )
            matches = candidates.matches[candidates.starts[:-1]]
            history.append(TuningState(weights.copy(), matches, rounds))
            if not is_last:
                rounds.append(candidates)
        scores = [
            compute_bleu(each.matches[sample], references.lengths[sample]) for each in history
        ]
        has_diverged = scores[-1] < max(scores) - DIVERGENCE_MARGIN
        chosen = int(np.argmax(scores)) if has_diverged else -1
        return history[chosen], scores[chosen]
