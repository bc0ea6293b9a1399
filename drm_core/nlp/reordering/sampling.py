"""The training instances of a classifier that sees a fraction of the corpus."""

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.orientation import IN_ORDER, SWAPPED, UNDEFINED
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng


def sample_sentences(sentence_count: int, fraction: float, seed: int) -> Array:
    """Return a mask of the sentences to train on. Smaller samples are subsets of larger ones."""
    return create_rng(seed, "samples").permutation(sentence_count) < fraction * sentence_count


def select_instances(
    pairs: pd.DataFrame, labels: Array, sentence_count: int, fraction: float, seed: int
) -> Array:
    """Return the row indices of the labelled pairs in the sampled sentences."""
    is_sampled = sample_sentences(sentence_count, fraction, seed)
    return np.flatnonzero(is_sampled[pairs["sentence"].to_numpy()] & (labels != UNDEFINED))


def check_orientations(labels: Array, pair_type: str) -> None:
    """Refuse a training set whose `labels` lack one of the two orientations."""
    monotone_count, swap_count = np.sum(labels == IN_ORDER), np.sum(labels == SWAPPED)
    if not (monotone_count and swap_count):
        raise InputError(
            f"A classifier needs both orientations, but the training set has {monotone_count:,} "
            f"monotone and {swap_count:,} swapped {PAIR_TYPES[pair_type]} pairs. The corpus is "
            "too small, or has no reordering."
        )
