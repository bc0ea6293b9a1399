"""The n-best lists of a tuning set, and their union over rounds."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.search.decoder import NBest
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


def collect_candidates(lists: list[NBest], references: Ragged) -> Candidates:
    matches = [
        count_matches(nbest.words, reference)
        for nbest, reference in zip(lists, references.rows(), strict=True)
    ]
    features = Ragged.stack([nbest.features for nbest in lists])
    layouts = Ragged.stack([np.ravel([nbest.leftmost, nbest.segments]) for nbest in lists])
    return Candidates(features.starts, features.values, np.concatenate(matches), layouts)


def rescore_candidates(
    candidates: Candidates, pairs: Ragged, rows: Array, column: int
) -> Candidates:
    """Return the lists of the sentences `rows`, with the pair features of `pairs` from `column`."""
    features = Ragged(candidates.features, candidates.starts).take(rows)
    for values, row in zip(features.rows(), rows, strict=True):
        leftmost, segments = candidates.layouts.row(row).reshape(2, len(values), -1)
        count_pair_features(pairs.row(row), leftmost, segments, values, column)
    matches = Ragged(candidates.matches, candidates.starts).take(rows).values
    return Candidates(features.starts, features.values, matches, candidates.layouts.take(rows))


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
