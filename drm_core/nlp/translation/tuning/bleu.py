"""BLEU's statistics over word ids, for the many hypotheses of tuning."""

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import kernel

ORDER = 4
LENGTH = ORDER  # statistics are the clipped matches of each order, then the length


def compute_bleu(counts: Array, reference_lengths: Array) -> float:
    """Return the corpus BLEU of `counts` [sentences, ORDER + 1], from 0 to 100."""
    ngrams = np.maximum(counts[:, LENGTH, None] - np.arange(ORDER), 0).sum(axis=0)
    # Half a match keeps a small set without a matching 4-gram comparable.
    precisions = np.maximum(counts[:, :ORDER].sum(axis=0), 0.5) / np.maximum(ngrams, 1)
    brevity = min(1 - reference_lengths.sum() / max(ngrams[0], 1), 0)
    return float(100 * np.exp(brevity + np.log(precisions).mean()))


@kernel
def count_matches(hypotheses: Ragged, reference: Array) -> Array:
    """int16 [hypotheses, ORDER + 1]"""
    words, starts = hypotheses
    counts = np.zeros((len(starts) - 1, ORDER + 1), np.int16)
    # Each n-gram of the reference can be matched once, by the last hypothesis to claim it.
    claimed_by = np.full((len(reference), ORDER), -1, np.int32)
    for row in range(len(counts)):
        end = starts[row + 1]
        counts[row, LENGTH] = end - starts[row]
        for start in range(starts[row], end):
            matched = 0  # a bit for each order
            for position in range(len(reference)):
                if reference[position] != words[start]:
                    continue
                for n in range(min(ORDER, end - start, len(reference) - position)):
                    if reference[position + n] != words[start + n]:
                        break
                    if not matched >> n & 1 and claimed_by[position, n] != row:
                        claimed_by[position, n] = row
                        matched |= 1 << n
                        counts[row, n] += 1
    return counts
