"""The answer: what a point of accuracy buys, and how many points a test set can detect."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.curve import (
    BOTH_PAIR_TYPES,
    CURVE,
    CURVE_CONSTANT,
    CURVE_ORACLE,
    CURVE_TOP,
)
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.statistics.effects import Effects
from drm_core.statistics.power import compute_power_table
from drm_core.statistics.resampling import Scores
from drm_core.studies.reordering.system_tables import EXTRINSIC, INTRINSIC, LOWER_IS_BETTER

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study

PREDICTORS = [*INTRINSIC, "log_loss"]
MIN_FIT_SYSTEMS = 3
# Accuracies on different pairs are not comparable, so each pair type has its own fit.
FAMILIES = {BOTH_PAIR_TYPES: list(CURVE)} | {
    pair_type: [name for name, spec in TABLE_4.items() if spec.pair_type == pair_type]
    for pair_type in PAIR_TYPES
}
_BEST_SCORES = {"accuracy": 100.0, "macro_f1": 100.0, "log_loss": 0.0}


def _convert_to_points(scores: Scores) -> Scores:
    return Scores._make(100 * each if isinstance(each, np.ndarray) else each for each in scores)


def select_effects(study: Study, systems: list[str]) -> Effects:
    """The scores of `systems`, with accuracy and macro-F1 in points from 0 to 100."""
    intrinsic = study.resample_classifiers(systems, PREDICTORS)
    intrinsic |= {name: _convert_to_points(intrinsic[name]) for name in INTRINSIC}
    extrinsic = study.select_scores(systems, EXTRINSIC)
    top = [name for name in systems if name in CURVE_TOP]
    # The paper's classifiers are all close to their best, so their slope is also their top slope.
    top = top if len(top) >= MIN_FIT_SYSTEMS else systems
    return Effects(np.array(systems), intrinsic, extrinsic, LOWER_IS_BETTER, top_systems=top)


def fit_families(study: Study) -> dict[str, Effects]:
    families = {
        pair_type: [name for name in members if name in study.plan.predictors]
        for pair_type, members in FAMILIES.items()
    }
    return {
        pair_type: select_effects(study, members)
        for pair_type, members in families.items()
        if len(members) >= MIN_FIT_SYSTEMS
    }


def _concatenate_families(
    study: Study, build_table: Callable[[Effects], pd.DataFrame], columns: list[str]
) -> pd.DataFrame:
    """`columns` are those of the empty table, if no family has enough systems."""
    tables = {name: build_table(effects) for name, effects in study.family_effects.items()}
    if not tables:
        return pd.DataFrame(columns=["pair_type", "intrinsic", "extrinsic", *columns])
    return pd.concat(tables, names=["pair_type"]).reset_index("pair_type").reset_index(drop=True)


def build_effect_table(study: Study) -> pd.DataFrame:
    columns = ["rho", "slope", "slope_low", "slope_high", "noise_ceiling"]
    columns += ["top_slope", "top_slope_low", "top_slope_high"]
    return _concatenate_families(study, lambda effects: effects.table, columns)


def build_power_table(study: Study) -> pd.DataFrame:
    columns = ["test_size", "min_difference", "min_gain", "min_gain_low", "min_gain_high"]
    return _concatenate_families(
        study, lambda effects: compute_power_table(effects, _BEST_SCORES), columns
    )


def build_predictor_table(study: Study) -> pd.DataFrame:
    return _concatenate_families(study, lambda effects: effects.predictors, ["pearson_r"])


def _describe_systems(study: Study, systems: list[str]) -> pd.DataFrame:
    classifiers = study.classifiers[study.classifiers["system"].isin(systems)]
    design = ["system", "pair_type", "features", "fraction", "training_pairs"]
    translation = ["system", "bleu", "bleu_gain", "gain_low", "gain_high", "ter", "chrf"]
    table = classifiers.reindex(columns=[*design, *PREDICTORS])
    return table.merge(study.system_means[translation], on="system")


def build_curve_table(study: Study) -> pd.DataFrame:
    return _describe_systems(study, list(CURVE))


def build_control_table(study: Study) -> pd.DataFrame:
    table = _describe_systems(study, [CURVE_CONSTANT, CURVE_ORACLE])
    return table.drop(columns=["features", "fraction", "training_pairs"])
