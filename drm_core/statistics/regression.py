"""Least squares over systems, with an intercept for each group, and the coefficient's variance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from drm_core.statistics.contrasts import (
    VarianceComponent,
    compute_segment_noise,
    create_segment_component,
    list_run_components,
)
from drm_core.statistics.resampling import Scores, centre_groups
from drm_core.statistics.samples import combine_codes
from drm_core.utils.arrays import Array


class Design(NamedTuple):
    """The coefficient of interest is the first regressor's."""

    regressors: Array  # [regressors, systems]: centred within groups, and mutually orthogonal
    groups: Array  # [systems], integer codes
    clusters: Sequence[Array] = ()  # codes [systems] of dependent points, finest level first

    @property
    def weights(self) -> Array:
        """[systems]: the coefficient is `weights @ response`."""
        return self.regressors[0] / (self.regressors[0] @ self.regressors[0])

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.groups) - len(np.unique(self.groups)) - len(self.regressors)

    def compute_residuals(self, values: Array) -> Array:
        """Subtract the least-squares fit from `values` [..., systems]."""
        basis = self.regressors / np.linalg.norm(self.regressors, axis=1, keepdims=True)
        return centre_groups(values, self.groups) - values @ basis.T @ basis


class CoefficientVariance(NamedTuple):
    components: list[VarianceComponent]
    lack_of_fit_p: float = np.nan  # against residuals that are only noise of segments and runs


def _sum_by_code(codes: Array, values: Array) -> Array:
    """Sum the rows of `values` [points, ...] that have the same one of consecutive `codes`."""
    sizes = np.bincount(codes)
    return np.add.reduceat(values[np.argsort(codes, kind="stable")], sizes.cumsum() - sizes)


def _delete_clusters(design: Design, clusters: Array) -> tuple[Array, Array]:
    """Return the Gram matrix without each cluster, and each point's regressors [points, k].

    A point's regressors are centred on the mean of its group without its own cluster.
    """
    regressors, cells = design.regressors.T, combine_codes(clusters, design.groups)
    remaining = np.bincount(design.groups)[design.groups] - np.bincount(cells)[cells]
    shifted = (
        regressors + _sum_by_code(cells, regressors)[cells] / np.maximum(remaining, 1)[:, None]
    )
    grams = _sum_by_code(clusters, regressors[:, :, None] * shifted[:, None])
    return regressors.T @ regressors - grams, shifted


def compute_leverages(design: Design, clusters: Array) -> Array:
    """Return the fraction of the first regressor's sum of squares lost without each cluster."""
    regressor = design.regressors[0]
    return 1 - _delete_clusters(design, clusters)[0][:, 0, 0] / (regressor @ regressor)


def _compute_jackknife_variance(design: Design, clusters: Array, values: Array) -> float:
    """Leave out each cluster in turn. The result is averaged over the rows of `values`."""
    grams, shifted = _delete_clusters(design, clusters)
    influence = (np.linalg.pinv(grams, hermitian=True)[clusters, 0] * shifted).sum(axis=1)
    changes = _sum_by_code(clusters, (influence * design.compute_residuals(values)).T)
    return float(clusters.max() * changes.var(axis=0).mean())


def _list_cluster_components(
    design: Design, means: Array, noise: Array | None
) -> list[VarianceComponent]:
    components: list[VarianceComponent] = []
    for clusters in design.clusters:
        if compute_leverages(design, clusters).max() > 1 - 1e-9:  # a deletion leaves no slope
            return []
        explained = 0.0 if noise is None else _compute_jackknife_variance(design, clusters, noise)
        explained += sum(component.excess for component in components)
        observed = _compute_jackknife_variance(design, clusters, means[None])
        components.append(VarianceComponent(observed, explained, float(clusters.max())))
    return components


def estimate_scatter(design: Design, response: Scores, noise: Array | None) -> CoefficientVariance:
    """Compare the residuals with what the noise of segments and runs would leave (Box's F test)."""
    degrees_of_freedom = design.degrees_of_freedom
    projection = design.compute_residuals(np.eye(len(design.groups)))
    run_parts = [row[0] for row in list_run_components(response, projection) if row]
    run_squares = sum(part.observed for part in run_parts)
    run_excess = max(run_squares - sum(part.explained for part in run_parts), 0)
    covariance = projection * run_excess / degrees_of_freedom
    if noise is not None:
        residual_noise = noise @ projection
        covariance += residual_noise.T @ residual_noise / len(noise)
    observed, expected = ((projection @ response.means) ** 2).sum(), covariance.trace()
    factor = design.weights @ design.weights / degrees_of_freedom
    component = VarianceComponent(observed * factor, expected * factor, degrees_of_freedom)
    if expected < 1e-20:
        return CoefficientVariance([component])
    numerator_df, denominator_df = expected**2 / (covariance**2).sum(), 1e6
    if run_excess:
        run_df = run_parts[0].degrees_of_freedom * (numerator_df if response.has_blocks else 1)
        denominator_df = run_df * max(expected / run_squares, 1) ** 2
    p = float(fdtrc(numerator_df, denominator_df, observed / expected))
    return CoefficientVariance([component], p)


def estimate_coefficient_variance(
    design: Design, response: Scores, regressor_noise: Array | float = 0.0
) -> CoefficientVariance:
    """Return the coefficient's variance over segments, runs and the scatter about the fit.

    `regressor_noise` [resamples] is the coefficient's change through the noise in the regressors.
    """
    noise, components = compute_segment_noise(response), []
    if noise is not None:
        deviations = noise @ design.weights + regressor_noise
        components.append(create_segment_component(deviations, response))
    if design.clusters:
        between = _list_cluster_components(design, response.means, noise)
        return CoefficientVariance(components + between if between else [])
    components += list_run_components(response, design.weights[None])[0]
    if design.degrees_of_freedom < 1:
        return CoefficientVariance(components)
    scatter = estimate_scatter(design, response, noise)
    return scatter._replace(components=components + scatter.components)
