"""IBM Model 1 (Brown et al. 1993), trained without storing its translation table.

After k EM iterations from a uniform start, t(f | e) is proportional to the product over
iterations m < k of S_m(e, f): the sum of 1 / denominator_m over the tokens of f in the sentences
that contain e. So each iteration's denominators, one per target token, determine the whole table,
and one source word's row is rebuilt at a time in a dense array that stays in the CPU cache.
"""

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inner, kernel

ITERATIONS = 5


@inner
def _compute_row(
    sentences: Array, target: Ragged, reciprocals: Array, sums: Array, words: Array, row: Array
) -> int:
    """Write t(f | e) to `row` for the `words` in e's `sentences`, and return their number."""
    tokens, starts = target
    word_count, iteration_count = 0, reciprocals.shape[1]
    for sentence in sentences:
        for position in range(np.uint64(starts[sentence]), np.uint64(starts[sentence + 1])):
            word = np.uint64(tokens[position])
            words[word_count] = word
            word_count += sums[word, 0] == 0
            for iteration in range(iteration_count):
                sums[word, iteration] += reciprocals[position, iteration]
    total = 0.0
    for word in words[:word_count]:
        row[word] = 1
        for iteration in range(iteration_count):
            row[word] *= sums[word, iteration]
            sums[word, iteration] = 0
        total += row[word]
    for word in words[:word_count]:
        row[word] /= total
    return word_count


@kernel
def _run_iteration(
    occurrences: Ragged,
    target: Ragged,
    reciprocals: Array,
    thresholds: Array,
    denominators: Array,
) -> Array:
    """Return the counts [thresholds, words] of this iteration's table above each threshold.

    Unless `denominators` is empty, add the table's probabilities to it for the next iteration.
    """
    (sentence_ids, offsets), (tokens, starts) = occurrences, target
    size = tokens.max() + 1
    sums, row = np.zeros((size, reciprocals.shape[1])), np.zeros(size)
    words, counts = np.zeros(size + 1, np.int64), np.zeros((len(thresholds), len(offsets) - 1))
    for source_word in range(len(offsets) - 1):
        sentences = sentence_ids[offsets[source_word] : offsets[source_word + 1]]
        for word in words[: _compute_row(sentences, target, reciprocals, sums, words, row)]:
            for index in range(len(thresholds)):
                counts[index, source_word] += row[word] > thresholds[index]
        if len(denominators):
            for sentence in sentences:
                for position in range(np.uint64(starts[sentence]), np.uint64(starts[sentence + 1])):
                    denominators[position] += row[np.uint64(tokens[position])]
    return counts


def count_translations(
    source: Ragged, target: Ragged, vocabulary_size: int, thresholds: tuple[float, ...]
) -> Array:
    """Count each source word's translations above each probability: [thresholds, words]."""
    null_word = np.full(source.size, vocabulary_size)  # in every sentence
    words = np.append(source.values, null_word)
    sentence_ids = np.append(source.get_row_indices(), np.arange(source.size, dtype=np.int32))
    occurrences = Ragged.from_lengths(
        sentence_ids[np.argsort(words, kind="stable")], np.bincount(words)
    )
    denominators = np.repeat(source.lengths + 1, target.lengths).astype(np.float32)
    reciprocals = np.empty((len(denominators), 0), np.float32)
    for iteration in range(1, ITERATIONS + 1):
        reciprocals = np.column_stack([reciprocals, 1 / denominators])
        denominators = np.zeros(len(denominators) * (iteration < ITERATIONS), np.float32)
        counts = _run_iteration(
            occurrences, target, reciprocals, np.array(thresholds), denominators
        )
    return counts[:, :vocabulary_size]
