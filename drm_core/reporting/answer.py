"""The one rule for a verdict, and answer.json, which gives it to programs."""

import json
import math
from typing import Literal, NamedTuple

import numpy as np

from drm_core.statistics.contrasts import Estimate

ANSWER_FILE = "answer.json"
Verdict = Literal["yes", "opposite", "negligible", "undecided"]

VERDICT_NAMES: dict[Verdict, str] = {
    "yes": "yes",
    "opposite": "no, the opposite",
    "negligible": "hardly, if at all",
    "undecided": "cannot tell",
}
NEGLIGIBLE_PER_POINT = 0.025  # in points of an MT metric for each intrinsic point
MIN_BOUNDING_SEGMENTS = 1000  # on fewer, systems may agree throughout by chance
_POWER_RATIO = 2.80 / 1.96  # the effect that has 80 % power, in half-widths of the interval


class Answer(NamedTuple):
    verdict: Verdict
    text: str


def decide_verdict(gain: Estimate, min_relevant: float = math.nan) -> Verdict:
    """A positive `gain` is an improvement, and one below `min_relevant` does not matter."""
    if gain.is_significant:
        return "yes" if gain.value > 0 else "opposite"
    return "negligible" if gain.high < min_relevant else "undecided"


def compute_size_factor(estimate: Estimate, min_relevant: float) -> tuple[float, float]:
    """Return the larger of `estimate` and `min_relevant`, and by what factor the experiment must
    grow to have 80 % power for it.
    """
    target = float(np.fmax(abs(estimate.value), min_relevant))
    margin = _POWER_RATIO * (estimate.high - estimate.low) / 2
    return target, (margin / target) ** 2 if target else math.inf


def format_answer_file(verdict: Verdict, text: str) -> str:
    return json.dumps({"verdict": verdict, "text": text}, indent=1, ensure_ascii=False) + "\n"
