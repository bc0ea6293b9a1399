"""BLEU (Papineni et al. 2002), equal to sacrebleu's, on arrays."""

import numpy as np

from drm_core.nlp.metrics.ngrams import count_matches, count_ngrams
from drm_core.nlp.metrics.segments import EncodedSegments
from drm_core.utils.arrays import Array

ORDER = 4


def compute_statistics(segments: EncodedSegments) -> Array:
    """Return the length, the closest reference length, and each order's matches and totals."""
    hypotheses, references, reference_indices, _ = segments
    lengths, reference_lengths = hypotheses.lengths, np.sort(segments.reference_lengths)
    closest = abs(reference_lengths - lengths[:, None]).argmin(axis=1, keepdims=True)
    return np.column_stack(
        [
            lengths,
            np.take_along_axis(reference_lengths, closest, axis=1),
            count_matches(hypotheses, references, reference_indices, ORDER),
            count_ngrams(lengths, ORDER),
        ]
    )


def compute_score(totals: Array) -> Array:
    """The k-th order without a match counts 2^-k matches: sacrebleu's `exp` smoothing."""
    matches, ngram_counts = totals[..., 2 : 2 + ORDER], totals[..., 2 + ORDER :]
    smoothed = matches.astype(np.float64)
    if (is_zero := matches == 0).any():
        smoothed = np.where(is_zero, 0.5 ** is_zero.cumsum(axis=-1), smoothed)
    precision = (smoothed / np.maximum(ngram_counts, 1)).prod(axis=-1) ** (1 / ORDER)
    length_ratio = totals[..., 1].astype(np.float64) / np.maximum(totals[..., 0], 1)
    score = 100 * np.exp(np.minimum(1 - length_ratio, 0)) * precision
    return np.where((matches[..., 0] > 0) & (ngram_counts[..., -1] > 0), score, 0.0)


def compute_sentence_score(statistics: Array) -> Array:
    """Add one to the matches and totals of the orders above 1 (Lin and Och 2004)."""
    return compute_score(statistics + np.array([0, 0, *([0] + [1] * (ORDER - 1)) * 2]))
