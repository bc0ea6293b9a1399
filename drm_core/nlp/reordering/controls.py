"""Controls: classifiers of a known quality, made from a trained one's probabilities."""

import numpy as np

from drm_core.nlp.reordering.orientation import SWAPPED, UNDEFINED
from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

TRAINED, CONSTANT = "hd-both", "constant"
# The fraction of the pairs whose probability is shuffled, or read from the reference alignment.
SHUFFLED = {"shuffled": 1.0, "half-shuffled": 0.5}
ORACLES = {"half-oracle": 0.5, "oracle": 1.0}
LADDER = [CONSTANT, *SHUFFLED, TRAINED, *ORACLES]


def predict_constant(swap: Array, training_labels: Array) -> Array:
    """Return the training set's fraction of swaps, for every pair."""
    return np.full(len(swap), np.mean(training_labels[training_labels != UNDEFINED] == SWAPPED))


def shuffle_probabilities(swap: Array, fraction: float, seed: int) -> Array:
    rng, swap = create_rng(seed, "shuffled"), swap.copy()
    is_selected = rng.random(len(swap)) < fraction
    swap[is_selected] = rng.permutation(swap[is_selected])
    return swap


def predict_oracle(swap: Array, labels: Array, fraction: float, seed: int) -> Array:
    """A pair that the reference leaves unaligned keeps its trained probability."""
    is_selected = create_rng(seed, "oracle").random(len(swap)) < fraction
    return np.where(is_selected & (labels != UNDEFINED), labels == SWAPPED, swap)
