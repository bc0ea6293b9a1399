"""Perplexity, from each sentence's statistics."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.language_model.sentences import compute_log_probabilities
from drm_core.utils.arrays import Array, Ragged


def count_log_losses(model: LanguageModel, sentences: Ragged) -> Array:
    """Return [sentences, 2]: the negative log probability, and the tokens with the end marker."""
    return np.column_stack([-compute_log_probabilities(model, sentences), sentences.lengths + 1])


class PerplexityStatistics(NamedTuple):
    counts: list[Array]  # of `count_log_losses`, for each variant

    def gather(self, variants: slice | list[int]) -> Array:
        return np.array(self.counts)[variants, None]

    def score(self, totals: Array) -> Array:
        return np.exp(totals[..., 0] / np.maximum(totals[..., 1], 1))
