"""The scores that the systems would have with unlimited runs and test segments.

Resampling adds noise to noisy scores, which biases a correlation towards zero, so here it only
measures the noise. The true scores are modelled as bivariate normal about their group's mean, with
unknown spreads and correlation, and are drawn from their posterior given the observed ones.
Systems that agree on most segments share their noise and have similar true scores, so the prior's
shape lies anywhere between independent systems and the shape of the noise.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import softmax

from drm_core.statistics.contrasts import compute_segment_noise
from drm_core.statistics.resampling import Scores, estimate_run_variance
from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

MAX_SYSTEMS = 50  # the cost is cubic in the number of systems
_CANDIDATES, _CHAINS, _BURN_IN, _DRAWS = 256, 64, 6, 10  # the last two count steps of each chain
_MAX_SPREAD = 3.0  # of the true scores, in observed standard deviations


def _compute_noise_covariance(intrinsic: Scores, extrinsic: Scores) -> Array:
    """Of the systems' means: all the intrinsic ones, then all the extrinsic ones."""
    both = intrinsic, extrinsic
    variances = [estimate_run_variance(scores) for scores in both]
    covariance = np.diag(
        np.concatenate([v / scores.run_counts for v, scores in zip(variances, both, strict=True)])
    )
    noises = [compute_segment_noise(scores) for scores in both]
    if present := [noise for noise in noises if noise is not None]:
        return covariance + np.cov(
            np.hstack([0 * present[0] if n is None else n for n in noises]).T
        )
    if intrinsic.runs.shape == extrinsic.runs.shape:  # a table's seed may help both its scores
        summed = estimate_run_variance(Scores(intrinsic.runs + extrinsic.runs))
        limit = np.sqrt(np.prod(variances))
        shared = np.clip((summed - sum(variances)) / 2, -limit, limit)
        counts = np.maximum(intrinsic.run_counts, extrinsic.run_counts)
        covariance += np.kron(1 - np.eye(2), np.diag(shared / counts))
    return covariance


def _compute_root(covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T


class _Model(NamedTuple):
    """The model of the within-group contrasts. Its five parameters lie in the unit cube."""

    observed: Array  # [2 * size]
    noise: Array  # [2 * size, 2 * size], positive definite
    shapes: list[Array]  # for each metric [size, size]: the root of its noise's shape

    def build_priors(self, points: Array) -> Array:
        """[points, 2 * size, 2 * size]: roots of the true scores' covariance."""
        x_spread, y_spread, x_blend, y_blend, angle = points.T[..., None, None]
        size = len(self.shapes[0])
        shared = x_blend * self.shapes[0] + (1 - x_blend) * np.eye(size)
        separate = y_blend * self.shapes[1] + (1 - y_blend) * np.eye(size)
        priors = np.zeros((len(points), 2 * size, 2 * size))
        priors[:, :size, :size] = _MAX_SPREAD * x_spread * shared
        priors[:, size:, :size] = _MAX_SPREAD * y_spread * np.cos(np.pi * angle) * shared
        priors[:, size:, size:] = _MAX_SPREAD * y_spread * np.sin(np.pi * angle) * separate
        return priors

    def compute_log_likelihoods(self, points: Array) -> Array:
        priors = self.build_priors(points)
        # With the observation as a last row, the Cholesky factor's last row is its whitened form.
        bordered = np.full((len(points), *2 * [len(self.observed) + 1]), 1e30)
        bordered[:, :-1, :-1] = self.noise + priors @ priors.mT
        bordered[:, -1, :-1] = bordered[:, :-1, -1] = self.observed
        factors = np.linalg.cholesky(bordered)
        log_determinants = np.log(np.linalg.diagonal(factors)[:, :-1]).sum(axis=1)
        return -(factors[:, -1, :-1] ** 2).sum(axis=1) / 2 - log_determinants

    def draw_parameters(self, rng: np.random.Generator) -> list[Array]:
        """Run parallel Metropolis chains, started by importance resampling from the prior."""
        points = rng.random((_CANDIDATES, 5))
        likelihoods = self.compute_log_likelihoods(points)
        chosen = rng.choice(_CANDIDATES, _CHAINS, p=softmax(likelihoods))
        points, likelihoods, history = points[chosen], likelihoods[chosen], []
        for _ in range(_BURN_IN + _DRAWS):  # short and long steps, reflected at the boundary
            strides = 0.03 * 15 ** rng.random((_CHAINS, 1)) * (rng.random(points.shape) < 0.5)
            moved = 1 - abs(1 - abs(points + strides * rng.normal(size=points.shape)) % 2)
            # Reversing the correlation keeps its sign balanced where the data say little.
            is_reversed = rng.random(_CHAINS) < 1 / 3
            moved[is_reversed] = points[is_reversed] * [1, 1, 1, 1, -1] + [0, 0, 0, 0, 1]
            proposed = self.compute_log_likelihoods(moved)
            is_accepted = np.log(rng.random(_CHAINS)) < proposed - likelihoods
            points = np.where(is_accepted[:, None], moved, points)
            likelihoods = np.where(is_accepted, proposed, likelihoods)
            history.append(points)
        return history[_BURN_IN:]


def draw_true_scores(
    intrinsic: Scores, extrinsic: Scores, groups: Array, seed: int
) -> Array | None:
    """[2, draws, systems] up to scale; None without measured noise, or above MAX_SYSTEMS."""
    if len(groups) > MAX_SYSTEMS or len(np.unique(groups)) == len(groups):
        return None
    noise = _compute_noise_covariance(intrinsic, extrinsic)
    if noise.max() < 1e-20:
        return None
    # Only differences within a group inform the prior; the groups' means are free.
    contrasts = linalg.null_space((np.unique(groups)[:, None] == groups).astype(float)).T
    size, count = contrasts.shape
    observed = np.concatenate([intrinsic.means, extrinsic.means])
    scales, shapes = [], []
    for side in slice(0, count), slice(count, None):
        shape, total = contrasts @ noise[side, side] @ contrasts.T, noise[side, side].trace()
        # For tied systems the contrasts are rounding error, so the total noise bounds the scale.
        spread = max(((contrasts @ observed[side]) ** 2).sum(), shape.trace(), 1e-5 * total)
        scales.append(np.sqrt(spread / size) if spread > 1e-20 else 1)
        has_shape = shape.trace() > 1e-9 * total + 1e-20
        shapes.append(_compute_root(shape * size / shape.trace()) if has_shape else np.eye(size))
    scale, project = np.repeat(scales, count), np.kron(np.eye(2), contrasts)
    observed, noise_root = observed / scale, _compute_root(noise / np.outer(scale, scale))
    projected_root = project @ noise_root
    jitter = 1e-10 * np.eye(2 * size)
    model = _Model(project @ observed, projected_root @ projected_root.T + jitter, shapes)

    rng, errors = create_rng(seed, "true scores"), []
    for points in model.draw_parameters(rng):  # Matheron's rule
        priors, error = model.build_priors(points), rng.normal(size=(_CHAINS, 2 * count))
        simulated = error @ projected_root.T + np.matvec(priors, rng.normal(size=priors.shape[:2]))
        totals = model.noise + priors @ priors.mT
        update = np.linalg.solve(totals, (model.observed - simulated)[..., None])[..., 0]
        errors.append((error + update @ projected_root) @ noise_root)
    return (observed - np.vstack(errors)).round(9).reshape(-1, 2, count).transpose(1, 0, 2)
