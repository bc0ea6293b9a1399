"""The maxEnt classifier of Eq. 1: logistic regression with a Gaussian prior on the weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from drm_core.nlp.reordering.catalogue import RICH, ClassifierSpec
from drm_core.nlp.reordering.features import (
    UNSEEN,
    FeatureIndex,
    build_feature_index,
    generate_hashes,
    hash_templates,
    list_columns,
)
from drm_core.nlp.reordering.logistic import fit_logistic_regression
from drm_core.nlp.reordering.orientation import SWAPPED
from drm_core.nlp.reordering.sampling import check_orientations, select_instances
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng

# L2 penalties, as scikit-learn's `alpha`.
STANFORD_ALPHA = 0.5  # its default prior: sigma 1 on a weight vector for each of the two classes
RICH_ALPHA = 2.0  # many overlapping features need a tighter prior


class MaxEntClassifier(NamedTuple):
    templates: list[str]  # empty for a constant classifier
    feature_index: FeatureIndex
    weights: Array  # for each feature value, what it adds to the log odds of a swap
    intercept: float
    instances: int  # the number of training pairs

    def compute_log_odds(self, pairs: pd.DataFrame) -> Array:
        return self.sum_weights(hash_templates(pairs, self.templates), len(pairs))

    def sum_weights(self, hashes: list[Array], pair_count: int) -> Array:
        """Return the log odds from the `hashes` of the templates, which classifiers can share."""
        if not self.templates:
            return np.full(pair_count, self.intercept)
        indices = self.feature_index.find_indices(hashes)
        return self.intercept + self.weights[indices].sum(axis=1, where=indices != UNSEEN)


def train_classifier(
    pairs: pd.DataFrame, labels: Array, lines: Array, spec: ClassifierSpec, seed: int
) -> MaxEntClassifier:
    """Fit on `spec.fraction` of the training sentences, whose line numbers are `lines`."""
    check_orientations(labels, spec.pair_type)
    rows = select_instances(pairs, labels, len(lines), spec.fraction, seed)
    is_swapped = labels[rows] == SWAPPED
    if is_swapped.all() or not is_swapped.any():
        return _create_constant_classifier(is_swapped)
    templates = spec.list_templates()
    sample = pairs[list_columns(templates)].take(rows)
    feature_index, indices = build_feature_index(generate_hashes(sample, templates))
    weights, intercept = fit_logistic_regression(
        indices,
        is_swapped,
        feature_index.value_count,
        alpha=RICH_ALPHA if spec.features == RICH else STANFORD_ALPHA,
        rng=create_rng(seed, "maxent"),
    )
    return MaxEntClassifier(templates, feature_index, weights, intercept, len(rows))


def _create_constant_classifier(is_swapped: Array) -> MaxEntClassifier:
    """For a sample with one orientation the optimal intercept is infinite, so add-one smooth it."""
    log_odds = float(np.log((is_swapped.sum() + 1) / ((~is_swapped).sum() + 1)))
    feature_index = FeatureIndex(Ragged.from_rows([], np.uint64))
    return MaxEntClassifier([], feature_index, np.zeros(0), log_odds, len(is_swapped))


def predict_swaps(classifier: MaxEntClassifier, pairs: pd.DataFrame) -> Array:
    """Return each pair's probability of a swap."""
    return expit(classifier.compute_log_odds(pairs))
