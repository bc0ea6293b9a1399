"""RIBES (Isozaki et al. 2010): word order, as Kendall's tau between matched words."""

import numpy as np

from drm_core.nlp.metrics.segments import EncodedSegments
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import kernel, step

ALPHA, BETA = 0.25, 0.10  # the exponents of the precision and of the brevity penalty
_NO_CONTEXT = 2**30


def compute_statistics(segments: EncodedSegments) -> Array:
    """Return the segment's best score over its references, from 0 to 1, and a count of 1."""
    match_counts, ascending_counts = _count_ordered_matches(*segments[:3])
    lengths = np.maximum(segments.hypotheses.lengths, 1)[:, None]
    reference_lengths = segments.reference_lengths
    tau = ascending_counts / np.maximum(match_counts * (match_counts - 1) // 2, 1)
    tau[(match_counts == 1) & (reference_lengths == 1)] = 1
    brevity_penalty = np.exp(np.minimum(1 - reference_lengths / lengths, 0))
    scores = (tau * (match_counts / lengths) ** ALPHA * brevity_penalty**BETA).max(axis=1)
    return np.column_stack([scores, np.ones_like(scores)])


def compute_score(totals: Array) -> Array:
    return 100 * totals[..., 0].astype(np.float64) / np.maximum(totals[..., 1], 1)


@kernel
def _count_ordered_matches(
    hypotheses: Ragged, references: Ragged, reference_indices: Array
) -> Array:
    """Return the matched words and their pairs in ascending order, [2, hypotheses, sets]."""
    counts = np.zeros((2, *reference_indices.shape), np.int64)
    for row in range(len(reference_indices)):
        words = hypotheses.values[hypotheses.starts[row] : hypotheses.starts[row + 1]]
        for column in range(reference_indices.shape[1]):
            index = reference_indices[row, column]
            reference = references.values[references.starts[index] : references.starts[index + 1]]
            # The shortest unique context decides; on a tie the left one, as in NTT's script.
            context_lengths = np.full(len(words), _NO_CONTEXT)
            positions = np.full(len(words), -1)
            for direction in (1, -1):
                _match_contexts(words, reference, direction, context_lengths, positions)
            for i in range(len(words)):
                counts[0, row, column] += positions[i] >= 0
                for j in range(i):
                    counts[1, row, column] += 0 <= positions[j] < positions[i]
    return counts


@step
def _match_contexts(
    words: Array, reference: Array, direction: int, context_lengths: Array, positions: Array
) -> None:
    """Update each word's reference position where a shorter n-gram is unique in both sentences.

    The n-gram ends at the word if `direction` is 1, and starts at it if it is -1.
    """
    # The length of the n-gram that the current word shares with each position, counted along
    # `direction` from 1.
    reference_runs, word_runs = np.full(len(reference) + 1, 0), np.full(len(words) + 1, 0)
    for step_index in range(len(words)):
        i = step_index if direction > 0 else len(words) - 1 - step_index
        longest, longest_other, position = 0, 0, -1
        for k in range(len(reference), 0, -1):
            j = k - 1 if direction > 0 else len(reference) - k
            run = reference_runs[k] = reference_runs[k - 1] + 1 if reference[j] == words[i] else 0
            longest_other = max(longest_other, min(run, longest))
            if run > longest:
                longest, position = run, j
        for k in range(len(words), 0, -1):
            j = k - 1 if direction > 0 else len(words) - k
            word_runs[k] = word_runs[k - 1] + 1 if words[j] == words[i] else 0
            if j != i:
                longest_other = max(longest_other, word_runs[k])
        if longest_other < min(longest, context_lengths[i] - 1):
            context_lengths[i], positions[i] = longest_other + 1, position
