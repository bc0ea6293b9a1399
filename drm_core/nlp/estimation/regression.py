"""The learners: support vector regression on a sum of kernels, and a straight line."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from drm_core.nlp.estimation.partition import TRAIN
from drm_core.nlp.estimation.svr import predict_by_svr
from drm_core.nlp.estimation.tree_kernel import Forest, sum_kernels
from drm_core.nlp.estimation.validation import Fit, Hyperparameters, validate_learner
from drm_core.utils.arrays import Array

# Labels are standardised, so that one grid serves scores on any scale.
COSTS = 0.03, 0.1, 0.3, 1.0, 3.0, 10.0
EPSILONS = 1.1, 0.8, 0.5, 0.2
GAMMA_SCALES = 0.051, 0.17, 0.51, 1.7  # divided by the feature count: 0.003 to 0.1 for WMT12's 17


def fit_line(values: Array, labels: Array, splits: Array) -> Fit:
    """Rescale `values` to the labels by least squares. Constant `values` predict the mean."""

    def predict_segments(train: Array, _: object) -> Array:
        centred = values - values[train].mean()
        x, y = centred[train], labels[train]
        slope = x @ y / (x @ x) if np.ptp(x) else 0.0
        return y.mean() + slope * centred[None]

    return validate_learner(predict_segments, [[Hyperparameters()]], labels, splits)


def _compute_rbf(features: Array, gamma: float, weight: float) -> Array:
    """In float32 and in place: scikit-learn's takes several times the time and the memory."""
    halved_norms, ones = -(features**2).sum(axis=1) / 2, np.ones(len(features))
    offsets = halved_norms + np.log(weight) / (2 * gamma)
    left = 2 * gamma * np.column_stack([features, offsets, ones])
    right = np.column_stack([features, ones, halved_norms])
    gram = left.astype(np.float32) @ right.astype(np.float32).T
    return np.exp(gram, out=gram)


def fit_system(
    forests: list[Forest],
    features: pd.DataFrame | None,
    labels: Array,
    splits: Array,
    rbf_weight: float = 1.0,
) -> Fit:
    """Fit SVR on the sum of each forest's tree kernel and an RBF kernel over `features`."""
    tree_gram = sum_kernels(forests) if forests else None
    grams: dict[float, Array] = {}  # of the latest gamma only

    def get_gram(gamma: float) -> Array:
        if features is None:
            assert tree_gram is not None
            return tree_gram
        if gamma not in grams:
            grams.clear()
            # One scale for all folds lets them share the matrix. It does not depend on the labels.
            values = features.to_numpy(np.float64)
            scaled = StandardScaler().fit(values[(splits == TRAIN).any(axis=0)]).transform(values)
            grams[gamma] = _compute_rbf(scaled, gamma, rbf_weight)
            if tree_gram is not None:
                grams[gamma] += tree_gram
        return grams[gamma]

    def predict_segments(train: Array, path: list[Hyperparameters]) -> Array:
        points = [(point.cost, point.epsilon) for point in path]
        return predict_by_svr(get_gram(path[0].gamma), train, labels[train], points)

    gammas = [np.nan] if features is None else [g / features.shape[1] for g in GAMMA_SCALES]
    return validate_learner(predict_segments, list(map(_list_path, gammas)), labels, splits)


def _list_path(gamma: float) -> list[Hyperparameters]:
    """Consecutive points differ by one step, and cost never falls, so solutions stay feasible."""
    return [
        Hyperparameters(cost, epsilon, gamma)
        for index, cost in enumerate(COSTS)
        for epsilon in (EPSILONS[::-1] if index % 2 else EPSILONS)
    ]
