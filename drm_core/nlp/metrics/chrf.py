"""chrF (Popović 2015), equal to sacrebleu's, on arrays."""

import numpy as np

from drm_core.nlp.metrics.ngrams import count_matches, count_ngrams
from drm_core.nlp.metrics.segments import EncodedSegments
from drm_core.utils.arrays import Array

ORDER, BETA = 6, 2


def compute_statistics(segments: EncodedSegments) -> Array:
    """Return each order's hypothesis, reference and matched n-grams, for the best reference."""
    hypotheses, references, reference_indices, _ = segments
    candidates = []
    for indices in reference_indices.T:
        reference_counts = count_ngrams(references.lengths[indices], ORDER)
        hypothesis_counts = count_ngrams(hypotheses.lengths, ORDER) * (reference_counts > 0)
        matches = count_matches(hypotheses, references, indices[:, None].copy(), ORDER)
        counts = np.stack([hypothesis_counts, reference_counts, matches], axis=-1)
        candidates.append(counts.reshape(-1, 3 * ORDER))
    statistics = np.stack(candidates)  # [reference sets, hypotheses, statistics]
    return statistics[compute_score(statistics).argmax(axis=0), np.arange(hypotheses.size)]


def compute_score(totals: Array) -> Array:
    """Precision and recall are means over the orders that both sides have."""
    hypothesis_counts, reference_counts = totals[..., 0::3], totals[..., 1::3]
    matches = totals[..., 2::3].astype(np.float64)
    order_count = np.maximum(((hypothesis_counts > 0) & (reference_counts > 0)).sum(axis=-1), 1)
    precision = (matches / np.maximum(hypothesis_counts, 1)).sum(axis=-1) / order_count
    recall = (matches / np.maximum(reference_counts, 1)).sum(axis=-1) / order_count
    denominator = np.where(recall > 0, BETA**2 * precision + recall, 1)
    return 100 * ((1 + BETA**2) * precision * recall / denominator)
