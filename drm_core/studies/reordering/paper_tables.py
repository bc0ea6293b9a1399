"""The paper's own analysis, which is about the 18 systems of its Table 4 alone."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.predictors import compute_agreement_grid
from drm_core.studies.reordering.system_tables import EXTRINSIC, INTRINSIC, LOWER_IS_BETTER
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study

_ALL_INTRINSIC = [*INTRINSIC, "balanced_accuracy", "mcc", "auc", "log_loss", "brier"]


def build_analysis(study: Study) -> Analysis:
    systems = list(TABLE_4)
    if not study.has_systems(systems):
        raise InputError("The paper's analysis needs its 18 systems. Add `paper` to `systems`.")
    return Analysis(
        np.array(systems),
        np.array([PAIR_TYPES[spec.pair_type] for spec in TABLE_4.values()]),
        study.resample_classifiers(systems, INTRINSIC),
        study.select_scores(systems, EXTRINSIC),
        LOWER_IS_BETTER,
        seed=study.settings.seed,
    )


def build_metric_agreement(study: Study) -> pd.DataFrame:
    groups = study.analysis.groups
    intrinsic = study.classifiers.set_index("system").loc[list(TABLE_4), _ALL_INTRINSIC]
    extrinsic = study.system_means.set_index("system").loc[list(TABLE_4), list(METRICS)]
    return compute_agreement_grid(intrinsic, extrinsic, groups, LOWER_IS_BETTER)
