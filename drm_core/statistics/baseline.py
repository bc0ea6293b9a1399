"""Each system's difference from a baseline, corrected for the number of comparisons."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.statistics.contrasts import (
    Estimate,
    VarianceComponent,
    compute_segment_noise,
    create_estimate,
    create_segment_component,
    list_run_components,
)
from drm_core.statistics.resampling import Scores
from drm_core.statistics.samples import Sample
from drm_core.statistics.significance import ALPHA, adjust_holm, compute_spreads
from drm_core.utils.arrays import Array


class BaselineDifference(NamedTuple):
    system: int
    baseline: int
    plain: Estimate
    corrected: Estimate  # Bonferroni's: the intervals of all comparisons hold jointly


def _list_components(scores: Scores) -> list[list[VarianceComponent]]:
    """Return the variance components of each later system's difference from system 0.

    The variance between runs is pooled over all systems. A pair's own variance replaces it where
    that is larger, or else a system that is less stable than the others would give false findings.
    """
    count = len(scores.runs) - 1
    weights = np.column_stack([np.full(count, -1), np.eye(count)])
    rows, noise = list_run_components(scores, weights), compute_segment_noise(scores)
    for system, row in enumerate(rows, 1):
        [own] = list_run_components(scores.select_systems([0, system]), np.array([[-1, 1]]))
        if own and own[0].excess > row[0].excess:
            row[0] = own[0]._replace(degrees_of_freedom=row[0].degrees_of_freedom)
        if noise is not None:
            row.append(create_segment_component(noise[:, system] - noise[:, 0], scores))
    return rows


def compare_with_baselines(scores: Scores, baselines: Array) -> list[BaselineDifference]:
    """Compare system i with system `baselines[i]`, unless it is its own baseline."""
    is_compared, means = baselines != np.arange(len(baselines)), scores.means
    count, differences = int(is_compared.sum()), []
    for baseline in np.unique(baselines[is_compared]).tolist():
        systems = np.flatnonzero(is_compared & (baselines == baseline)).tolist()
        rows = _list_components(scores.select_systems([baseline, *systems]))
        for system, components in zip(systems, rows, strict=True):
            plain, wide = (
                create_estimate(means[system] - means[baseline], components, alpha)
                for alpha in (ALPHA, ALPHA / count)
            )
            corrected = wide._replace(p=float(np.minimum(count * plain.p, 1)))
            differences.append(BaselineDifference(system, baseline, plain, corrected))
    return differences


def remove_group_suffixes(names: Array, groups: Array) -> list[str]:
    """Return `names` without the suffix that tells one system's groups apart."""
    return [name.removesuffix(f" ({group})") for name, group in zip(names, groups, strict=True)]


def find_baselines(sample: Sample, names: Array, groups: Array, baseline: str | None) -> Array:
    """Return the index in `sample` of each of its systems' baselines.

    By default, a group's baseline is its system called "baseline", or else its first.
    """
    baselines = np.unique(sample.groups, return_index=True)[1]
    plain_names = remove_group_suffixes(names, groups)
    for index, system in enumerate(sample.indices):
        is_default = not baseline and plain_names[system].lower() == "baseline"
        if is_default or baseline in (plain_names[system], names[system]):
            baselines[sample.groups[index]] = index
    return baselines[sample.groups]


def tabulate_significance(
    names: Array, metric: str, scores: Scores, p_values: Array, families: Array
) -> pd.DataFrame:
    """Return MultEval's table. Holm's correction is within each value of `families`."""
    s_sel, s_opt = compute_spreads(scores)
    columns = {"mean": scores.means, "s_sel": s_sel, "s_opt": s_opt, "p": p_values}
    table = pd.DataFrame({"system": names, "metric": metric} | columns)
    return table.assign(p_holm=table["p"].groupby(families).transform(adjust_holm))
