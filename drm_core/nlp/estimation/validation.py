"""Tune and test a learner: on one split, or by cross-validation with a jackknife over its folds."""

from collections.abc import Callable
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.estimation.partition import DEV, TEST, TRAIN
from drm_core.utils.arrays import Array

_TUNING_GROUP_COUNT = 3


class Hyperparameters(NamedTuple):
    cost: float = np.nan
    epsilon: float = np.nan
    gamma: float = np.nan


class Fit(NamedTuple):
    predictions: Array  # by segment; one that is in no test set has the first fold's model's
    tuning: pd.DataFrame  # by fold: dev_rmse and the chosen hyperparameters
    # [folds, segments]: the predictions of a cross-validation without that fold; NaN within it.
    jackknife: Array | None = None


# A path is a list of grid points with one gamma, which a learner fits in one pass.
Grid = list[list[Hyperparameters]]
# Maps (training rows, path) to predictions [points of the path, segments].
Learner = Callable[[Array, list[Hyperparameters]], Array]


def validate_learner(learner: Learner, grid: Grid, labels: Array, splits: Array) -> Fit:
    """`splits` is [folds, segments]. No prediction depends on a label of its own test set."""
    if len(splits) > 1:
        return _cross_validate(learner, grid, labels, splits)
    train, dev = (np.flatnonzero(splits[0] == role) for role in (TRAIN, DEV))
    candidates = np.concatenate([learner(train, path) for path in grid])
    errors = np.sqrt(np.mean((candidates[:, dev] - labels[dev]) ** 2, axis=1))
    best = errors.argmin()
    return Fit(candidates[best], _tabulate_choices([([*chain(*grid)][best], errors[best])]))


def _tabulate_choices(choices: list[tuple[Hyperparameters, float]]) -> pd.DataFrame:
    return pd.DataFrame({"dev_rmse": rmse, **point._asdict()} for point, rmse in choices)


def _tune_folds(
    learner: Learner, grid: Grid, labels: Array, is_test: Array
) -> list[tuple[Hyperparameters, float]]:
    """Return each fold's best grid point and its RMSE; last, the best over all the folds.

    The grid is fitted once on each group of folds, and scored on the folds outside that group. A
    fold uses the scores that were neither trained nor measured on it.
    """
    points, folds, groups = [*chain(*grid)], np.arange(len(is_test)), np.arange(_TUNING_GROUP_COUNT)
    is_member = folds % _TUNING_GROUP_COUNT == groups[:, None]
    trains = [np.flatnonzero(is_test[members].any(axis=0)) for members in is_member]
    squared_errors = np.concatenate(  # [groups, folds, grid points]
        [[is_test @ (learner(t, path) - labels).T ** 2 for t in trains] for path in grid], axis=2
    )
    masks = [~is_member & ~is_member[:, [fold]] & (folds != fold) for fold in folds]
    errors = np.array(
        [
            squared_errors[mask].sum(axis=0) / (mask @ is_test.sum(axis=1)).sum()
            for mask in [*masks, ~is_member]
        ]
    )
    return [(points[row.argmin()], np.sqrt(row.min())) for row in errors]


def _cross_validate(learner: Learner, grid: Grid, labels: Array, splits: Array) -> Fit:
    is_test, folds = splits == TEST, range(len(splits))
    *choices, (overall, _) = _tune_folds(learner, grid, labels, is_test)
    # The jackknife does not tune again: it overstates the variance of a discrete choice.
    points: dict[tuple[int, ...], Hyperparameters] = dict.fromkeys(combinations(folds, 2), overall)
    points |= {(fold,): choices[fold][0] for fold in folds}
    models = {}  # by the folds that it holds out: each model's predictions
    for held_out in sorted(points, key=lambda key: points[key].gamma):  # to reuse each kernel
        train = np.flatnonzero((splits[list(held_out)] == TRAIN).all(axis=0))
        models[held_out] = learner(train, [points[held_out]])[0]

    predictions, jackknife = models[0,].copy(), np.full(splits.shape, np.nan)
    for fold, rows in enumerate(is_test):
        predictions[rows] = models[fold,][rows]
        for deleted in set(folds) - {fold}:
            jackknife[deleted, rows] = models[min(fold, deleted), max(fold, deleted)][rows]
    return Fit(predictions, _tabulate_choices(choices), jackknife)
