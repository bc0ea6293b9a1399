"""TER (Snover et al. 2006), compiled. Its limits and tie-breaking give sacrebleu's counts."""

import math

import numpy as np

from drm_core.nlp.metrics.segments import EncodedSegments
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inline, inner, kernel, step

_MAX_SHIFT_LENGTH, _MAX_SHIFT_DISTANCE, _MAX_CANDIDATES = 10, 50, 1000
_BAND_RADIUS = 25
_INFINITY = 2**30


def compute_statistics(segments: EncodedSegments) -> Array:
    """Return the fewest edits to any reference, and the mean reference length."""
    edit_counts = _count_all_edits(*segments[:3]).min(axis=1)
    mean_lengths = segments.reference_lengths.mean(axis=1, where=segments.is_present)
    return np.column_stack([edit_counts, mean_lengths])


def compute_score(totals: Array) -> Array:
    edit_counts, lengths = totals[..., 0].astype(np.float64), totals[..., 1]
    return 100 * np.where(
        lengths > 0, edit_counts / np.where(lengths > 0, lengths, 1), edit_counts > 0
    )


@kernel
def _count_all_edits(hypotheses: Ragged, references: Ragged, reference_indices: Array) -> Array:
    edit_counts = np.zeros(reference_indices.shape, np.int32)
    for row in range(len(edit_counts)):
        words = hypotheses.values[hypotheses.starts[row] : hypotheses.starts[row + 1]]
        for column in range(edit_counts.shape[1]):
            index = reference_indices[row, column]
            reference = references.values[references.starts[index] : references.starts[index + 1]]
            edit_counts[row, column] = _count_edits(words.copy(), reference)
    return edit_counts


@step
def _count_edits(words: Array, reference: Array) -> int:
    """Greedily apply the shift that lowers the edit distance most. Overwrites `words`."""
    if len(words) == 0 or len(reference) == 0:
        return len(words) + len(reference)
    # The edit-distance matrix is stored as a band around its diagonal: row i holds the
    # columns from band[i, 0] to before band[i, 1].
    slope = len(reference) / len(words)
    radius = _BAND_RADIUS + (math.ceil(slope / 2) if slope / 2 > _BAND_RADIUS else 0)
    band = np.zeros((len(words) + 1, 2), np.int32)
    for i in range(len(band)):
        band[i, 0] = max(0, int(i * slope) - radius)
        band[i, 1] = min(len(reference) + 1, int(i * slope) + radius)
    costs = np.zeros((len(band), min(2 * radius, len(reference) + 1)), np.int32)
    trial_costs, shifted = np.zeros(costs.shape, np.int32), words.copy()
    alignment = np.zeros((3, max(len(words), len(reference))), np.int32)
    shift_count, remaining = 0, _MAX_CANDIDATES
    while True:
        distance = _fill_costs(words, reference, band, costs, 0)
        _trace_alignment(words, reference, band, costs, alignment)
        gain, start, length, target, remaining = _find_best_shift(
            words, reference, band, costs, alignment, shifted, trial_costs, remaining
        )
        if gain <= 0:
            return shift_count + distance
        _shift_words(words, start, length, target, shifted)
        words, shifted = shifted, words
        shift_count += 1


@inline
def _get_cost(band: Array, costs: Array, i: int, j: int) -> int:
    if i == 0:
        return j
    return costs[i, j - band[i, 0]] if band[i, 0] <= j < band[i, 1] else _INFINITY


@inner
def _fill_costs(words: Array, reference: Array, band: Array, costs: Array, valid_row: int) -> int:
    """Compute the rows after `valid_row`, and return the edit distance."""
    cost = _INFINITY
    for i in range(valid_row + 1, len(words) + 1):
        cost = _INFINITY
        for j in range(band[i, 0], band[i, 1]):
            cost = min(cost, _get_cost(band, costs, i - 1, j)) + 1
            if j > 0:
                mismatch = words[i - 1] != reference[j - 1]
                cost = min(cost, _get_cost(band, costs, i - 1, j - 1) + mismatch)
            costs[i, j - band[i, 0]] = cost
    return cost


@inner
def _trace_alignment(
    words: Array, reference: Array, band: Array, costs: Array, alignment: Array
) -> None:
    """Fill the rows of `alignment`, preferring a substitution, then a deletion.

    They are the error flags of the hypothesis and of the reference, and for each reference word
    the number of hypothesis words up to and including its own.
    """
    i, j = len(words), len(reference)
    while i > 0 or j > 0:
        cost = _get_cost(band, costs, i, j)
        mismatch = i > 0 and j > 0 and words[i - 1] != reference[j - 1]
        if i > 0 and j > 0 and cost == _get_cost(band, costs, i - 1, j - 1) + mismatch:
            alignment[0, i - 1], alignment[1, j - 1], alignment[2, j - 1] = mismatch, mismatch, i
            i, j = i - 1, j - 1
        elif i > 0 and cost == _get_cost(band, costs, i - 1, j) + 1:
            alignment[0, i - 1] = 1
            i -= 1
        else:
            alignment[1, j - 1], alignment[2, j - 1] = 1, i
            j -= 1


@inner
def _find_best_shift(
    words: Array,
    reference: Array,
    band: Array,
    costs: Array,
    alignment: Array,
    shifted: Array,
    trial_costs: Array,
    remaining: int,
) -> tuple[int, int, int, int, int]:
    """Return (gain, start, length, target, remaining); the gain is 0 if `remaining` runs out.

    A candidate moves a phrase that has an error to where the reference has that phrase and an
    error. Ties go to the longest phrase, then the first, then the first target.
    """
    distance = _get_cost(band, costs, len(words), len(reference))
    best_gain, best_start, best_length, best_target = 0, 0, 0, 0
    for start in range(len(words)):
        last_match = min(len(reference) - 1, start + _MAX_SHIFT_DISTANCE)
        for match in range(max(0, start - _MAX_SHIFT_DISTANCE), last_match + 1):
            word_errors = reference_errors = 0
            max_length = min(_MAX_SHIFT_LENGTH, len(words) - start, len(reference) - match)
            for length in range(1, max_length + 1):
                if words[start + length - 1] != reference[match + length - 1]:
                    break
                word_errors += alignment[0, start + length - 1]
                reference_errors += alignment[1, match + length - 1]
                is_aligned = start < alignment[2, match] <= start + length
                if word_errors == 0 or reference_errors == 0 or is_aligned:
                    continue
                previous_target = -1
                for j in range(match - 1, match + length):
                    target = alignment[2, j] if j >= 0 else 0
                    if target == previous_target:
                        continue
                    previous_target, remaining = target, remaining - 1
                    if remaining == 0:
                        return 0, 0, 0, 0, 0
                    _shift_words(words, start, length, target, shifted)
                    row = min(start, target)  # the rows up to here are unchanged
                    for column in range(costs.shape[1]):
                        trial_costs[row, column] = costs[row, column]
                    gain = distance - _fill_costs(shifted, reference, band, trial_costs, row)
                    if (gain, length, best_start, best_target) > (
                        (best_gain, best_length, start, target)
                    ):
                        best_gain, best_start, best_length = gain, start, length
                        best_target = target
    return best_gain, best_start, best_length, best_target, remaining


@inner
def _shift_words(words: Array, start: int, length: int, target: int, shifted: Array) -> None:
    """Write `words` to `shifted`, with a phrase moved to before the index `target`."""
    new_start = target - length if target > start + length else min(target, len(words) - length)
    for index in range(len(words)):
        if new_start <= index < new_start + length:
            shifted[index] = words[start + index - new_start]
        else:
            rank = index if index < new_start else index - length  # among the other words
            shifted[index] = words[rank if rank < start else rank + length]
