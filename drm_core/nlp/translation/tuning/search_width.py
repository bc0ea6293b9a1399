"""Choosing the pop limit on the tuning set, so that a much wider search would add little BLEU.

The BLEU of two searches differs by about 0.2 by chance on 2,000 sentences, which is more than the
tolerance. Their model scores differ far more steadily, and BLEU follows them in proportion. So the
proportion is measured once, between searches that differ widely, and then converts model scores.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.translation.search.decoder import TranslationModel
from drm_core.nlp.translation.tuning.bleu import compute_bleu
from drm_core.nlp.translation.tuning.candidates import collect_candidates
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng

POP_LIMITS = (200, 300, 500, 1000, 2000, 5000, 10_000)
MAX_BLEU_LOSS, WIDENING = 0.15, 10  # a search WIDENING times as wide may add MAX_BLEU_LOSS
_NARROW_POP_LIMIT = 10
_SAMPLE_TOKENS = 8000  # of the sentences that the wide searches translate
_RESAMPLES = 200
_SCORE_TOLERANCE = 1e-4  # the features are float32


class SearchChoice(NamedTuple):
    pop_limit: int
    trials: pd.DataFrame  # pop_limit, search_error_percent, bleu_loss


class _Decoding(NamedTuple):
    matches: Array  # [sentences, BLEU statistics]
    scores: Array  # [sentences]


def _decode(
    model: TranslationModel, weights: Array, source: Ragged, references: Ragged, pop_limit: int
) -> _Decoding:
    decoder = model.create_decoder(weights, pop_limit)
    best = collect_candidates(list(map(decoder.translate, source.rows())), references)
    return _Decoding(best.matches, best.features @ weights)


def _estimate_bleu_per_score(narrow: _Decoding, wide: _Decoding, lengths: Array) -> float:
    """Return the estimate plus its standard error, so that little data means a wider search."""

    def compute_gain(rows: Array) -> float:
        before, after = (compute_bleu(each.matches[rows], lengths[rows]) for each in (narrow, wide))
        return after - before

    samples = create_rng(0, "search width").integers(len(lengths), size=(_RESAMPLES, len(lengths)))
    gain = max(compute_gain(np.arange(len(lengths))), 0) + np.std(list(map(compute_gain, samples)))
    return float(gain / max(np.mean(wide.scores - narrow.scores), _SCORE_TOLERANCE))


def choose_pop_limit(
    model: TranslationModel, source: Ragged, references: Ragged, weights: Array
) -> SearchChoice:
    """Return the first of POP_LIMITS that loses less than MAX_BLEU_LOSS, or else the last."""
    narrow, wide = (
        _decode(model, weights, source, references, limit)
        for limit in (_NARROW_POP_LIMIT, POP_LIMITS[0])
    )
    bleu_per_score = _estimate_bleu_per_score(narrow, wide, references.lengths)
    rows = np.arange(0, source.size, max(round(len(source.values) / _SAMPLE_TOKENS), 1))

    @cache
    def score_sample(limit: int) -> Array:
        return _decode(model, weights, source.take(rows), references.take(rows), limit).scores

    trials = []
    for limit in POP_LIMITS:
        gaps = score_sample(WIDENING * limit) - score_sample(limit)
        loss = bleu_per_score * max(gaps.mean(), 0)
        trials.append((limit, 100 * np.mean(gaps > _SCORE_TOLERANCE), loss))
        if loss < MAX_BLEU_LOSS:
            break
    columns = ["pop_limit", "search_error_percent", "bleu_loss"]
    return SearchChoice(limit, pd.DataFrame(trials, columns=columns))
