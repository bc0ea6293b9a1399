"""The two slopes of a run, which of them is its answer, and the verdict that a slope supports."""

from typing import Any

from drm_core.reporting.answer import Verdict
from drm_core.reporting.effect_answer import MIN_BOUNDING_SEGMENTS, NEGLIGIBLE_PER_POINT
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


def decide_verdict(slope: Estimate, test_size: float) -> Verdict:
    """For a slope without a stored verdict. `test_size` counts test sentences."""
    if slope.is_significant:
        return "yes" if slope.value > 0 else "opposite"
    is_negligible = slope.high < NEGLIGIBLE_PER_POINT and test_size >= MIN_BOUNDING_SEGMENTS
    return "negligible" if is_negligible else "undecided"
