"""The two slopes of a run, which of them is its answer, and the verdict that a slope supports."""

import math
from typing import Any, NamedTuple

import pandas as pd

from drm_core.reporting.answer import (
    MIN_BOUNDING_SEGMENTS,
    NEGLIGIBLE_PER_POINT,
    Verdict,
    decide_verdict,
)
from drm_core.statistics.contrasts import Estimate

# The columns of effects.csv for each `slope_kind`.
SLOPE_COLUMNS = {
    "top": ["top_slope", "top_slope_low", "top_slope_high", "top_p"],
    "average": ["slope", "slope_low", "slope_high", "p"],
}
SLOPE_SCOPES = {"top": "among the best classifiers", "average": "averaged over all classifiers"}
# Slopes are one quantity, which may be pooled or share an axis, only if these columns agree.
QUANTITY_COLUMNS = ["intrinsic", "slope_kind"]


def get_headline_slope(row: Any) -> Estimate:
    """Return the slope that the `slope_kind` of `row` names."""
    return Estimate(*(float(row[name]) for name in SLOPE_COLUMNS[row["slope_kind"]]))


def judge_slope(slope: Estimate, test_size: float) -> Verdict:
    """For a slope without a stored verdict. `test_size` counts test sentences."""
    can_bound = test_size >= MIN_BOUNDING_SEGMENTS
    return decide_verdict(slope, NEGLIGIBLE_PER_POINT if can_bound else math.nan)


class Comparison(NamedTuple):
    """What the findings and figures know of the runs. Each table has the column `experiment`."""

    labels: list[str]  # of the experiments
    effects: pd.DataFrame
    run_effects: pd.DataFrame
    power: pd.DataFrame
    thresholds: pd.DataFrame  # of BLEU, on each run's intrinsic metric
    system_means: pd.DataFrame  # with each run's `intrinsic`

    def select_seeds(self, row: pd.Series) -> pd.DataFrame:
        """Return the rows of `run_effects` that the `row` of `effects` pools."""
        keys = ["experiment", "pair_type"]
        return self.run_effects[(self.run_effects[keys] == row[keys]).all(axis=1)]
