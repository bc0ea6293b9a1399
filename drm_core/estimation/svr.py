"""Epsilon-insensitive support vector regression by dual coordinate descent (Ho and Lin 2012).

libsvm cannot start from a previous solution, and tuning inside each fold needs thousands of fits.
The kernel is centred on the training set, which fixes the intercept at the mean training label.
"""

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel, vectorised

TOLERANCE = 0.01  # on the projected gradient, in units of the standardised labels
_MAX_EPOCHS = 2000
_ORDER_COUNT = 4


@vectorised
def _subtract_row(residuals: Array, step: float, row: Array) -> None:
    scale = np.float32(step)
    for index in range(len(row)):
        residuals[index] -= scale * row[index]


@kernel
def _descend(
    gram: Array,
    orders: Array,
    cost: float,
    epsilon: float,
    tolerance: float,
    coefficients: Array,
    residuals: Array,
) -> None:
    """Update `coefficients` and `residuals` (labels minus fitted values) in place."""
    diagonal = np.empty(len(gram))
    for index in range(len(gram)):
        diagonal[index] = max(gram[index, index], 1e-6)
    for epoch in range(_MAX_EPOCHS):
        is_converged = True
        for index in orders[epoch % len(orders)]:
            curvature, previous = diagonal[index], coefficients[index]
            pull = previous * curvature + residuals[index]
            updated = np.sign(pull) * min(max(abs(pull) - epsilon, 0.0) / curvature, cost)
            step = updated - previous
            # A step that a bound cuts short can be small while the gradient is large.
            gradient = residuals[index] - epsilon * np.sign(previous if previous else updated)
            if step != 0 and abs(gradient) > tolerance:
                coefficients[index], is_converged = updated, False
                _subtract_row(residuals, step, gram[index])
        if is_converged:
            break


class SvrSolver:
    """Solves for one kernel matrix and many hyperparameters, each from the previous solution."""

    def __init__(self, gram: Array, labels: Array, tolerance: float = TOLERANCE) -> None:
        """`gram` is float32 [training segments, training segments]; it is centred in place."""
        self._row_means = gram.mean(axis=1)
        offsets = self._row_means - self._row_means.mean() / 2
        gram -= offsets
        gram -= offsets[:, None]
        self._gram, self._tolerance = gram, tolerance
        self._mean, self._scale = labels.mean(), labels.std() or 1.0
        self._residuals = ((labels - self._mean) / self._scale).astype(np.float32)
        self._coefficients = np.zeros(len(labels))
        rng = np.random.default_rng(0)  # the order affects only the time to converge
        self._orders = np.array([rng.permutation(len(labels)) for _ in range(_ORDER_COUNT)])

    def solve(self, cost: float, epsilon: float) -> Array:
        """Return the weights for `predict`. `epsilon` is in standard deviations of the labels."""
        state = self._coefficients, self._residuals
        _descend(self._gram, self._orders, cost, epsilon, self._tolerance, *state)
        return self._coefficients - self._coefficients.mean()

    def predict(self, gram: Array, weights: Array) -> Array:
        """`gram` is the uncentred kernel [segments, training segments]."""
        centred = gram @ weights.astype(np.float32) - self._row_means @ weights
        return self._mean + self._scale * centred
