"""The n-best lists of a tuning set, and their union over rounds."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.search.decoder import Decoder
from drm_core.nlp.translation.search.pair_features import count_pair_features
from drm_core.nlp.translation.tuning.bleu import count_matches
from drm_core.nlp.translation.tuning.mira import Pool
from drm_core.utils.arrays import Array, Ragged


class Candidates(NamedTuple):
    """One decoding of the tuning set."""

    starts: Array  # [sentences + 1]
    features: Array  # [hypotheses, features]
    matches: Array  # [hypotheses, BLEU statistics]
    layouts: Ragged  # for each sentence, NBest's `leftmost` and `segments`, flattened


def decode_candidates(
    decoder: Decoder, source: Ragged, references: Ragged, pairs: Ragged, size: int
) -> Candidates:
    lists = [
        decoder.translate(words, sentence_pairs, size)
        for words, sentence_pairs in zip(source.rows(), pairs.rows(), strict=True)
    ]
    matches = [
        count_matches(nbest.words, reference)
        for nbest, reference in zip(lists, references.rows(), strict=True)
    ]
    features = Ragged.stack([nbest.features for nbest in lists])
    layouts = Ragged.stack([np.ravel([nbest.leftmost, nbest.segments]) for nbest in lists])
    return Candidates(features.starts, features.values, np.concatenate(matches), layouts)


def rescore_candidates(candidates: Candidates, pairs: Ragged, column: int) -> Candidates:
    """The same translations with another classifier's pair features, which start at `column`."""
    features = candidates.features.copy()
    for (start, end), layout, sentence_pairs in zip(
        pairwise(candidates.starts), candidates.layouts.rows(), pairs.rows(), strict=True
    ):
        leftmost, segments = layout.reshape(2, end - start, -1)
        count_pair_features(sentence_pairs, leftmost, segments, features[start:end], column)
    return candidates._replace(features=features)


def merge_candidates(rounds: list[Candidates], columns: Array, references: Ragged) -> Pool:
    """The hypotheses that differ in their BLEU statistics or in the feature `columns`."""
    multipliers = np.random.default_rng(0).random(len(columns) + rounds[0].matches.shape[1])
    features, matches = [], []
    for sentence in range(references.size):
        slices = [
            (candidates, slice(*candidates.starts[sentence : sentence + 2]))
            for candidates in rounds
        ]
        values = np.concatenate([candidates.features[rows] for candidates, rows in slices]).T[
            columns
        ]
        counts = np.concatenate([candidates.matches[rows] for candidates, rows in slices]).T
        keys = np.einsum("f,fh->h", multipliers, np.concatenate([values, counts]))
        distinct = np.sort(np.unique(keys, return_index=True)[1])
        features.append(values[:, distinct].ravel())
        matches.append(counts[:, distinct].ravel())
    blocks = Ragged.stack(features)
    return Pool(
        blocks.values, np.concatenate(matches), blocks.starts // len(columns), references.lengths
    )
