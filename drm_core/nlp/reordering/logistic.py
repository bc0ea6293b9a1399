"""L2-regularised logistic regression on one-hot features, in time linear in the instances.

It finds the optimum of scikit-learn's `LogisticRegression(alpha=alpha)` by stochastic dual
coordinate ascent. The number of epochs depends on `alpha` and on the active features of an
instance, and not on the number of instances. Newton and quasi-Newton solvers need more iterations
on more data, because frequent features worsen the Hessian's condition number.
"""

import math

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.jit import kernel
from drm_core.utils.prefetch import prefetch

TOLERANCE = 2e-4  # on the root mean square of the dual residuals, which are probabilities
MAX_EPOCHS = 1000
_LOOKAHEAD = 12  # instances between a prefetch and its use


def fit_logistic_regression(
    indices: Array, targets: Array, weight_count: int, alpha: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """Return the weights and the unpenalised intercept.

    `indices` [instances, features] has each instance's active weights, and `targets` is boolean.
    """
    order = rng.permutation(len(targets))
    indices, duals = indices[order].view(np.uint32), targets[order].astype(np.float64)
    weights, intercept, positive_count = np.zeros(weight_count), 0.0, targets.sum()
    for _ in range(MAX_EPOCHS):
        # A stride that is coprime to the instance count visits each instance once, in a new order.
        while math.gcd(stride := int(rng.integers(1, len(duals) + 1)), len(duals)) > 1:
            pass
        # The intercept has a prior centred on its previous value, which vanishes at convergence.
        shift = (positive_count - duals.sum()) / alpha
        intercept, residual = _run_epoch(indices, stride, alpha, weights, duals, intercept + shift)
        if max(residual, abs(shift) / 10) < TOLERANCE:
            return weights, intercept
    raise RuntimeError(f"Logistic regression did not converge in {MAX_EPOCHS} epochs.")


@kernel
def _run_epoch(
    indices: Array,
    stride: int,
    alpha: float,
    weights: Array,
    duals: Array,
    intercept: float,
) -> tuple[float, float]:
    """Update `duals` and `weights` in place. At the optimum a dual is its instance's prediction."""
    instance_count, feature_count = indices.shape
    coupling = (feature_count + 1) / alpha
    squared_residuals = 0.0
    instance, ahead = 0, _LOOKAHEAD * stride % instance_count
    for _ in range(instance_count):
        prefetch(indices, ahead * feature_count)
        prefetch(indices, (ahead + 1) * feature_count - 1)
        prefetch(duals, ahead)
        log_odds = intercept
        for feature in range(feature_count):
            log_odds += weights[indices[instance, feature]]
        primal, dual = 1 / (1 + math.exp(-log_odds)), duals[instance]
        # The sigmoid's steepest slope between the two probabilities bounds a safe step.
        steepest = min(max(0.5, min(primal, dual)), max(primal, dual))
        step = (dual - primal) / (1 + coupling * steepest * (1 - steepest))
        squared_residuals += (dual - primal) ** 2
        duals[instance] -= step
        step /= alpha
        intercept += step
        for feature in range(feature_count):
            weights[indices[instance, feature]] += step
        instance += stride - instance_count * (instance + stride >= instance_count)
        ahead += stride - instance_count * (ahead + stride >= instance_count)
    return intercept, math.sqrt(squared_residuals / instance_count)
