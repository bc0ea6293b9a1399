"""Fit a system in each fold: tune on its development set, and predict its test set."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from drm_core.estimation.partition import DEV, TEST, TRAIN
from drm_core.estimation.svr import SvrSolver
from drm_core.estimation.tree_kernel import Forest, sum_kernels
from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel

# Labels are standardised, so that one grid serves scores on any scale.
COSTS = 0.03, 0.1, 0.3, 1.0, 3.0, 10.0
EPSILONS = 1.1, 0.8, 0.5, 0.2
GAMMA_SCALES = 0.051, 0.17, 0.51, 1.7  # divided by the feature count: 0.003 to 0.1 for WMT12's 17


class Hyperparameters(NamedTuple):
    cost: float = np.nan
    epsilon: float = np.nan
    gamma: float = np.nan


class Fit(NamedTuple):
    predictions: Array  # by segment; NaN for one that is in no test set
    tuning: pd.DataFrame  # by fold: dev_rmse and the chosen hyperparameters


# Maps (training rows, rows to predict, hyperparameters or None for the grid) to the candidates.
Learner = Callable[[Array, Array, Hyperparameters | None], Iterator[tuple[Hyperparameters, Array]]]


def _run_folds(learn: Learner, labels: Array, splits: Array) -> Fit:
    """`splits` is [folds, segments]. Cross-validation refits on training and development data."""
    predictions = np.full(len(labels), np.nan)
    rows = []
    for roles in splits:
        train, dev, test = (np.flatnonzero(roles == role) for role in (TRAIN, DEV, TEST))
        candidates = list(learn(train, np.append(dev, test), None))
        errors = [np.sqrt(np.mean((y[: len(dev)] - labels[dev]) ** 2)) for _, y in candidates]
        chosen, estimates = candidates[np.argmin(errors)]
        predictions[test] = estimates[len(dev) :]
        if len(splits) > 1:
            predictions[test] = next(learn(np.union1d(train, dev), test, chosen))[1]
        rows.append({"dev_rmse": min(errors), **chosen._asdict()})
    return Fit(predictions, pd.DataFrame(rows))


def fit_line(values: Array, labels: Array, splits: Array) -> Fit:
    """Rescale `values` to the labels by least squares. Constant `values` predict the mean."""

    def learn(train: Array, rows: Array, _: object) -> Iterator[tuple[Hyperparameters, Array]]:
        centred = values - values[train].mean()
        x, y = centred[train], labels[train]
        slope = x @ y / (x @ x) if np.ptp(x) else 0.0
        yield Hyperparameters(), y.mean() + slope * centred[rows]

    return _run_folds(learn, labels, splits)


@kernel
def _add_submatrix(block: Array, gram: Array, rows: Array, columns: Array) -> None:
    for row in range(len(rows)):
        source, target = gram[rows[row]], block[row]
        for column in range(len(columns)):
            target[column] += source[np.uint64(columns[column])]


def _compute_rbf(
    features: Array, rows: Array, columns: Array, gamma: float, weight: float
) -> Array:
    """In float32 and in place: scikit-learn's takes several times the time and the memory."""
    halved_norms, ones = -(features**2).sum(axis=1) / 2, np.ones(len(features))
    left = (
        2
        * gamma
        * np.column_stack([features, halved_norms + np.log(weight) / (2 * gamma), ones])[rows]
    )
    right = np.column_stack([features, ones, halved_norms])[columns]
    block = left.astype(np.float32) @ right.astype(np.float32).T
    return np.exp(block, out=block)


def fit_system(
    forests: list[Forest],
    features: pd.DataFrame | None,
    labels: Array,
    splits: Array,
    rbf_weight: float = 1.0,
) -> Fit:
    """Fit SVR on the sum of each forest's tree kernel and an RBF kernel over `features`."""
    tree_gram = sum_kernels(forests) if forests else None
    gammas = [np.nan] if features is None else [g / features.shape[1] for g in GAMMA_SCALES]

    def build_gram(rows: Array, train: Array, gamma: float) -> Array:
        if features is None:
            block = np.zeros((len(rows), len(train)), np.float32)
        else:
            values = features.to_numpy(np.float64)
            scaled = StandardScaler().fit(values[train]).transform(values)
            block = _compute_rbf(scaled, rows, train, gamma, rbf_weight)
        if tree_gram is not None:
            _add_submatrix(block, tree_gram, rows, train)
        return block

    def learn(
        train: Array, rows: Array, chosen: Hyperparameters | None
    ) -> Iterator[tuple[Hyperparameters, Array]]:
        for gamma in [chosen.gamma] if chosen else gammas:
            solver = SvrSolver(build_gram(train, train, gamma), labels[train])
            grid = [(chosen.cost, chosen.epsilon)] if chosen else _list_grid()
            weights = np.column_stack([solver.solve(*point) for point in grid])
            estimates = solver.predict(build_gram(rows, train, gamma), weights)
            for point, column in zip(grid, estimates.T, strict=True):
                yield Hyperparameters(*point, gamma), column

    return _run_folds(learn, labels, splits)


def _list_grid() -> list[tuple[float, float]]:
    """Consecutive points differ by one step, and cost never falls, so solutions stay feasible."""
    return [
        (cost, epsilon)
        for index, cost in enumerate(COSTS)
        for epsilon in (EPSILONS[::-1] if index % 2 else EPSILONS)
    ]
