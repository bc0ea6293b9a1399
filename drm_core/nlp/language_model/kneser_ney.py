"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with lmplz's conventions."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel, Ngrams, build_model
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.vocabulary import BEGIN, END, UNKNOWN

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class TrainedLanguageModel(NamedTuple):
    model: LanguageModel
    ngram_counts: list[int]
    fallback_orders: list[int]  # orders with too few n-grams to estimate discounts
    vocabulary_size: int  # the words that it can predict, with END and UNKNOWN


class _NgramCounts(NamedTuple):
    """The distinct n-grams of one order; `prefix` and `suffix` index the next lower order."""

    words: Array  # [count, order]
    prefix: Array
    suffix: Array
    occurrences: Array


def train_language_model(
    sentences: Ragged, order: int, vocabulary_size: int = 0
) -> TrainedLanguageModel:
    orders, fallback_orders = estimate_ngrams(sentences, order, vocabulary_size)
    model = build_model(orders, int(orders[0].words.max()) + 1)
    counts = [len(ngrams.words) for ngrams in orders]
    return TrainedLanguageModel(model, counts, fallback_orders, max(counts[0] - 1, vocabulary_size))


def estimate_ngrams(
    sentences: Ragged, order: int, vocabulary_size: int = 0
) -> tuple[list[Ngrams], list[int]]:
    """Return the n-grams of each order, and the orders that use FALLBACK_DISCOUNTS.

    With a larger `vocabulary_size` than the text's, each unseen word has UNKNOWN's probability and
    all sum to 1, as with lmplz's --vocab_pad. Models of different texts are then comparable.
    """
    levels = _count_ngrams(sentences, order)
    orders: list[Ngrams] = []
    fallback_orders = []
    # Uniform over all words but BEGIN.
    lower_probs = np.array([1 / max(len(levels[0].words) - 1, vocabulary_size)])
    for length, level in enumerate(levels, 1):
        counts = _compute_adjusted_counts(level, levels[length] if length < order else None)
        discounts = _estimate_discounts(counts)
        if discounts is None:
            fallback_orders.append(length)
        subtracted = np.array([0, *(discounts or FALLBACK_DISCOUNTS)])[np.minimum(counts, 3)]
        totals = np.bincount(level.prefix, counts, len(lower_probs))
        backoff_mass = np.bincount(level.prefix, subtracted, len(lower_probs))
        backoffs = np.divide(backoff_mass, totals, out=np.ones(len(lower_probs)), where=totals > 0)
        if orders:
            orders[-1].backoffs[:] = np.log(backoffs)
        discounted_probs = (counts - subtracted) / totals[level.prefix]
        lower_probs = discounted_probs + backoffs[level.prefix] * lower_probs[level.suffix]
        log_probs = np.where(level.words[:, -1] == BEGIN, 0, np.log(lower_probs))
        orders.append(Ngrams(level.words, log_probs, np.zeros(len(lower_probs))))
    return orders, fallback_orders


def _count_ngrams(sentences: Ragged, order: int) -> list[_NgramCounts]:
    padded = Ragged.from_lengths(
        np.full(len(sentences.values) + 2 * sentences.size, END, np.int32), sentences.lengths + 2
    )
    text, positions = padded.values, padded.get_positions()
    text[padded.starts[:-1]] = BEGIN
    text[np.arange(len(sentences.values)) + 2 * sentences.get_row_indices() + 1] = sentences.values

    words = np.union1d(text, [UNKNOWN]).astype(np.int32)
    ngram_at_end = np.searchsorted(words, text)  # the n-gram that ends at each index of `text`
    root_indices = np.zeros(len(words), np.int64)
    levels = [
        _NgramCounts(
            words[:, None].copy(),
            root_indices,
            root_indices,
            np.bincount(ngram_at_end, None, len(words)),
        )
    ]
    for length in range(2, order + 1):
        ends = np.flatnonzero(positions >= length - 1)
        keys = ngram_at_end[ends - 1] << 32 | text[ends]
        unique_keys, ngram_indices, occurrences = np.unique(
            keys, return_inverse=True, return_counts=True
        )
        prefix, suffix = unique_keys >> 32, np.empty(len(unique_keys), np.int64)
        suffix[ngram_indices] = ngram_at_end[ends]
        ngrams = np.column_stack([levels[-1].words[prefix], unique_keys.astype(np.int32)])
        levels.append(_NgramCounts(ngrams, prefix, suffix, occurrences))
        ngram_at_end[ends] = ngram_indices
    return levels


def _compute_adjusted_counts(level: _NgramCounts, higher: _NgramCounts | None) -> Array:
    """Below the highest order, count distinct preceding words, unless an n-gram starts at BEGIN."""
    counts = level.occurrences
    if higher is not None:
        predecessors = np.bincount(higher.suffix, minlength=len(counts))
        counts = np.where(level.words[:, 0] == BEGIN, counts, predecessors)
    return np.where(level.words[:, -1] == BEGIN, 0, counts)


def _estimate_discounts(counts: Array) -> tuple[float, ...] | None:
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if not n[1:4].all():
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else None
