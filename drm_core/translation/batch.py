"""Translating a whole test set."""

import numpy as np

from drm_core.translation.decoder import TranslationModel
from drm_core.translation.pair_features import create_empty_pairs
from drm_core.utils.arrays import Array, Ragged


def translate_sentences(
    model: TranslationModel, source: Ragged, pairs: Ragged | None, weights: Array, pop_limit: int
) -> Ragged:
    """One system's translations. Without `pairs` it is the baseline."""
    decoder = model.create_decoder(weights, pop_limit)
    sentences = zip(source.rows(), (pairs or create_empty_pairs(source.size)).rows(), strict=True)
    return Ragged.stack([decoder.translate(*sentence).words.values for sentence in sentences])


def translate_lanes(
    model: TranslationModel,
    source: Ragged,
    guide: Ragged,
    lanes: dict[str, Ragged],
    weights: Array,
    pop_limit: int,
) -> dict[str, Ragged]:
    """Each classifier's translations, from one search of each sentence with the PAIRs `guide`."""
    decoder = model.create_decoder(weights, pop_limit)
    lane_pairs = np.stack([pairs.values for pairs in lanes.values()])
    translations = Ragged.join(
        decoder.translate_lanes(words, guide.values[start:end], lane_pairs[:, start:end]).words
        for words, start, end in zip(
            source.rows(), guide.starts[:-1], guide.starts[1:], strict=True
        )
    )
    rows = np.arange(source.size) * len(lanes)
    return {name: translations.take(rows + lane) for lane, name in enumerate(lanes)}
