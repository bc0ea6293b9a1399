"""Epsilon-insensitive support vector regression by dual coordinate descent (Ho and Lin 2012).

libsvm cannot start from a previous solution, nor share one kernel matrix between training sets.
The kernel is centred on the training set, which fixes the intercept at the mean training label.
"""

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel, vectorised

TOLERANCE = 0.01  # on the projected gradient, in units of the standardised labels
_MAX_EPOCHS = 2000
_ORDER_COUNT = 4


@vectorised
def _subtract_centred_row(
    residuals: Array, step: float, gram: Array, offsets: Array, index: int
) -> None:
    scale, row, offset = np.float32(step), gram[index], offsets[index]
    for column in range(len(row)):
        residuals[column] -= scale * (row[column] - offsets[column] - offset)


@kernel
def _descend(
    gram: Array,
    offsets: Array,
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
        diagonal[index] = max(gram[index, index] - 2 * offsets[index], 1e-6)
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
                _subtract_centred_row(residuals, step, gram, offsets, index)
        if is_converged:
            break


def predict_by_svr(
    gram: Array,
    train: Array,
    labels: Array,
    path: list[tuple[float, float]],
    tolerance: float = TOLERANCE,
) -> Array:
    """Return predictions [points of `path`, segments]. Each fit starts from the previous solution.

    `gram` is float32 [segments, segments], and `labels` are those of its rows `train`. A point is
    a cost and an epsilon, which is in standard deviations of the labels.
    """
    # A small training set gets a copy with shorter rows. A large one works on `gram` itself.
    is_copied = 2 * len(train) < len(gram)
    block, rows = (
        (gram[np.ix_(train, train)], np.arange(len(train))) if is_copied else (gram, train)
    )
    row_means = block @ np.bincount(rows, minlength=len(block)).astype(np.float32) / len(rows)
    offsets = row_means - row_means[rows].mean() / 2
    mean, scale, targets = labels.mean(), labels.std() or 1.0, np.zeros(len(block), np.float32)
    targets[rows] = (labels - mean) / scale
    rng = np.random.default_rng(0)  # the order affects only the time to converge
    orders = np.array([rng.permutation(rows) for _ in range(_ORDER_COUNT)])
    coefficients, residuals, solutions = np.zeros(len(block)), targets.copy(), []
    for cost, epsilon in path:
        _descend(block, offsets, orders, cost, epsilon, tolerance, coefficients, residuals)
        solutions.append(coefficients - coefficients.mean() if is_copied else targets - residuals)
    fitted = np.array(solutions, np.float32)
    if is_copied:
        fitted = fitted @ gram[train]
        fitted -= fitted[:, train].mean(axis=1, keepdims=True)
    return mean + scale * fitted.astype(np.float64)
