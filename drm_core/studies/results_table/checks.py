"""Refusals of tables that have too few systems for the analysis."""

from itertools import product

import numpy as np
import pandas as pd

from drm_core.studies.results_table.options import TableOptions
from drm_core.studies.results_table.outputs import Outputs
from drm_core.studies.results_table.rows import MIN_SYSTEMS
from drm_core.studies.results_table.translations import Translations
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
