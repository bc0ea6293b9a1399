"""Refusals of tables that have too few systems for the analysis."""

from itertools import product

import numpy as np
import pandas as pd

from drm_core.experiment.result import MIN_SYSTEMS, ExperimentResult
from drm_core.experiment.table.options import TableOptions
from drm_core.experiment.table.outputs import Outputs
from drm_core.experiment.table.translations import Translations
from drm_core.statistics.baseline import remove_group_suffixes
from drm_core.utils.errors import InputError


def check_systems(
    outputs: Outputs, translations: Translations | None, options: TableOptions, source: str
) -> None:
    keys, baseline = outputs.keys, options.baseline
    noun = "checkpoints" if "step" in keys else "systems"
    masks = {name: scores.run_counts > 0 for name, scores in outputs.scores.items()}
    if translations:
        masks[options.extrinsic[0]] = translations.has_file
    all_groups = pd.factorize(keys["group"])[0]
    if "step" not in keys:  # a system has a metric if any of its runs has
        systems = pd.factorize(keys["system"])[0]
        masks = {name: np.bincount(systems, mask) > 0 for name, mask in masks.items()}
        all_groups = all_groups[np.unique(systems, return_index=True)[1]]
    for x, y in product(options.intrinsic, options.extrinsic):
        groups = all_groups[masks[x] & masks[y]]
        if len(groups) < MIN_SYSTEMS:
            raise InputError(
                f"{source} has {len(groups)} {noun} with scores for both {x} and {y}. "
                f"The analysis needs {MIN_SYSTEMS}."
            )
        if np.bincount(groups).max() == 1:
            raise InputError(
                f"No two {noun} share a value of {options.group!r}, so none can be compared."
            )
    names = keys.drop_duplicates("system")[["system", "group"]].to_numpy() if baseline else []
    if baseline and not any(name in (baseline, f"{baseline} ({group})") for name, group in names):
        raise InputError(f"{source} has no system {baseline!r} for --baseline.")


def check_comparisons(result: ExperimentResult, metric: str, source: str) -> None:
    """Raise InputError unless a system can be compared on `metric` with the named baseline."""
    (sample, baselines), baseline = result.select_baselines(metric), result.design.baseline
    compared = np.flatnonzero(baselines != np.arange(len(baselines)))
    has_groups = len(set(result.groups)) > 1
    if not len(compared):
        scope = " in one group" if has_groups else ""
        raise InputError(f"{source} has no two systems with {metric}{scope} to compare.")
    names = remove_group_suffixes(result.names, result.groups)
    for system in np.unique(sample.indices[baselines[compared]]):
        if baseline and baseline not in (names[system], result.names[system]):
            scope = f" in the group {str(result.groups[system])!r}" if has_groups else ""
            raise InputError(f"{source} has no {metric} for --baseline {baseline!r}{scope}.")
