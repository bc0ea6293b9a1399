"""Batch MIRA (Cherry and Foster 2012), with the settings of Moses's kbmira."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.tuning.bleu import LENGTH, ORDER
from drm_core.utils.arrays import Array
from drm_core.utils.jit import inline, inner, kernel, vectorised

EPOCHS = 60
MAX_STEP = 0.01
DECAY = 0.999  # of the background counts, after each sentence


class Pool(NamedTuple):
    """Each tuning sentence's hypotheses, as one block of columns so that SIMD can scan it."""

    features: Array  # float32: sentence by sentence, [features, its hypotheses]
    matches: Array  # int16: likewise [ORDER + 1, its hypotheses]
    starts: Array  # [sentences + 1], counted in hypotheses
    reference_lengths: Array


def optimise_weights(pool: Pool, weights: Array, sample: Array, rng: np.random.Generator) -> Array:
    """The weights averaged over all updates. An epoch visits the sentences `sample`.

    kbmira instead returns the epoch with the best BLEU on the pool, which adds tuning noise.
    """
    visits = rng.permuted(np.tile(sample, (EPOCHS, 1)), axis=1)
    return _run_epochs(pool, weights.astype(np.float64), visits)


@inline
def _get_row_slice(rows: int, start: int, end: int, row: int) -> slice:
    """Where one row of the block of hypotheses start to end lies."""
    first = rows * start + row * (end - start)
    return slice(first, first + end - start)


@vectorised
def _compute_model_scores(pool: Pool, sentence: int, weights: Array, scores: Array) -> None:
    start, end = pool.starts[sentence], pool.starts[sentence + 1]
    for index in range(end - start):
        scores[index] = 0
    for feature in range(len(weights)):
        values = pool.features[_get_row_slice(len(weights), start, end, feature)]
        weight = np.float32(weights[feature])
        for index in range(len(values)):
            scores[index] += weight * values[index]


@inline
def _compute_length_factor(totals: Array, length: int, reference_length: float) -> float:
    """The part of BLEU that the length decides, for `totals` plus one sentence."""
    denominator = 1.0
    for n in range(ORDER):
        denominator *= max(totals[1, n] + max(length - n, 0), 1.0)
    brevity = min(1 - reference_length / max(totals[1, 0] + length, 1.0), 0.0)
    return np.exp(brevity) / np.sqrt(np.sqrt(denominator))


@vectorised
def _compute_gains(
    pool: Pool, sentence: int, background: Array, factors: Array, gains: Array
) -> None:
    """BLEU of the background with each hypothesis, times their reference length."""
    start, end = pool.starts[sentence], pool.starts[sentence + 1]
    lengths = pool.matches[_get_row_slice(ORDER + 1, start, end, LENGTH)]
    shortest = longest = lengths[0]
    for index in range(len(lengths)):
        shortest, longest = min(shortest, lengths[index]), max(longest, lengths[index])
        gains[index] = 1.0
    reference_length = background[2, 0] + pool.reference_lengths[sentence]
    for length in range(shortest, longest + 1):
        factors[length] = reference_length * _compute_length_factor(
            background, length, reference_length
        )
    for n in range(ORDER):
        matches, background_matches = (
            pool.matches[_get_row_slice(ORDER + 1, start, end, n)],
            background[0, n],
        )
        for index in range(len(matches)):
            gains[index] *= background_matches + matches[index]
    for index in range(len(lengths)):
        gains[index] = np.sqrt(np.sqrt(gains[index]))
    for index in range(len(lengths)):
        gains[index] *= factors[np.uint16(lengths[index])]


@inner
def _find_best(scores: Array, gains: Array, count: int, sign: float) -> int:
    best, highest = 0, -np.inf
    for index in range(count):
        if scores[index] + sign * gains[index] > highest:
            best, highest = index, scores[index] + sign * gains[index]
    return best


@inner
def _add_statistics(
    totals: Array, pool: Pool, sentence: int, hypothesis: int, decay: float
) -> None:
    """totals is [3, ORDER]: matches, n-grams, and the reference length."""
    start, end = pool.starts[sentence], pool.starts[sentence + 1]
    length = pool.matches[_get_row_slice(ORDER + 1, start, end, LENGTH)][hypothesis]
    for n in range(ORDER):
        matches = pool.matches[_get_row_slice(ORDER + 1, start, end, n)][hypothesis]
        totals[0, n] = decay * totals[0, n] + matches
        totals[1, n] = decay * totals[1, n] + max(length - n, 0)
    totals[2, 0] = decay * totals[2, 0] + pool.reference_lengths[sentence]


@kernel
def _run_epochs(pool: Pool, weights: Array, visits: Array) -> Array:
    size, max_count = len(weights), 0
    for sentence in range(len(pool.starts) - 1):
        max_count = max(max_count, pool.starts[sentence + 1] - pool.starts[sentence])
    scores, gains, factors = np.empty(max_count, np.float32), np.zeros(max_count), np.empty(2**15)
    background, total, change = np.ones((3, ORDER)), np.zeros(size), np.empty(size)
    for epoch in range(len(visits)):
        for sentence in visits[epoch]:
            start, end = pool.starts[sentence], pool.starts[sentence + 1]
            _compute_model_scores(pool, sentence, weights, scores)
            _compute_gains(pool, sentence, background, factors, gains)
            hope = _find_best(scores, gains, end - start, 1.0)
            fear = _find_best(scores, gains, end - start, -1.0)
            loss, norm = gains[hope] - gains[fear], 0.0
            for feature in range(size):
                values = pool.features[_get_row_slice(size, start, end, feature)]
                change[feature] = values[hope] - values[fear]
                loss -= weights[feature] * change[feature]
                norm += change[feature] ** 2
            step = min(MAX_STEP, loss / norm) if loss > 0 and norm > 0 else 0.0
            for feature in range(size):
                weights[feature] += step * change[feature]
                total[feature] += weights[feature]
            _add_statistics(background, pool, sentence, hope, DECAY)
    for feature in range(size):
        total[feature] /= visits.size
    return total
