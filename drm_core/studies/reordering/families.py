"""The parts of a reordering study's result that are analysed on their own."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from drm_core.experiment.result import (
    CONTROL,
    MIN_SYSTEMS,
    TOP,
    ExperimentResult,
    concatenate_tables,
)
from drm_core.nlp.reordering.catalogue import BASELINE, TABLE_4
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES, CURVE_CONSTANT, CURVE_ORACLE
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.systems.translation.evaluation import list_tested_metrics

PAPER_METRICS = ["accuracy", "macro_f1"]
# The columns of each table of the families, if no family has enough systems.
_EMPTY_COLUMNS = {
    "effects": """rho slope slope_low slope_high noise_ceiling
        top_slope top_slope_low top_slope_high""",
    "power": "test_size min_difference min_gain min_gain_low min_gain_high",
    "predictors": "pearson_r",
}

Families = dict[str, ExperimentResult]


def select_families(result: ExperimentResult) -> Families:
    """Accuracies on different pairs are not comparable, so each pair type has its own fit.

    The learning curve's, `hd+dd`, comes first.
    """
    controls = [name for name in (BASELINE, CURVE_CONSTANT, CURVE_ORACLE) if name in result.names]
    fitted, families = result.variants[result.variants["role"] != CONTROL], {}
    for pair_type in (BOTH_PAIR_TYPES, *PAIR_TYPES):
        names = fitted.loc[fitted["group"] == pair_type, "system"].tolist()
        if len(names) >= MIN_SYSTEMS:
            family = result.select(
                names, controls, [*result.intrinsic, *list_tested_metrics(result.extrinsic)]
            )
            if (family.variants["role"] == TOP).sum() < MIN_SYSTEMS:
                family.variants.loc[: len(names) - 1, "role"] = TOP
            families[pair_type] = family
    return families


def concatenate_families(
    name: str, families: Families, get_table: Callable[[ExperimentResult], pd.DataFrame]
) -> pd.DataFrame:
    if not families:
        columns = ["pair_type", "intrinsic", "extrinsic", *_EMPTY_COLUMNS[name].split()]
        return pd.DataFrame(columns=columns)
    return concatenate_tables({key: get_table(each) for key, each in families.items()}, "pair_type")


def select_paper_systems(result: ExperimentResult) -> ExperimentResult:
    """The paper ranks and pairs the 18 systems of its Table 4, whatever their pair type."""
    paper = result.select(
        list(TABLE_4), metrics=[*PAPER_METRICS, *list_tested_metrics(result.extrinsic)]
    )
    variants = paper.variants.assign(group=paper.variants["group"].map(PAIR_TYPES))
    return replace(
        paper, variants=variants, design=paper.design._replace(pairs_within_groups=False)
    )
