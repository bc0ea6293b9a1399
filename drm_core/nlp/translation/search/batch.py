"""Translating a whole test set."""

from drm_core.nlp.translation.search.decoder import TranslationModel
from drm_core.nlp.translation.search.pair_features import create_empty_pairs
from drm_core.utils.arrays import Array, Ragged


def translate_sentences(
    model: TranslationModel, source: Ragged, pairs: Ragged | None, weights: Array, pop_limit: int
) -> Ragged:
    """One system's translations. Without `pairs` it is the baseline."""
    decoder = model.create_decoder(weights, pop_limit)
    sentences = zip(source.rows(), (pairs or create_empty_pairs(source.size)).rows(), strict=True)
    return Ragged.stack([decoder.translate(*sentence).words.values for sentence in sentences])
