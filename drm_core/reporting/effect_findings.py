"""The answer in plain sentences: what a better component buys, and how much better it must be."""

import math

import numpy as np
import pandas as pd

from drm_core.metrics.registry import METRICS
from drm_core.reporting.answer import Answer, Verdict
from drm_core.reporting.labels import format_p_value, get_label
from drm_core.reporting.power_findings import describe_detectable_gain, describe_power
from drm_core.reporting.wording import DEFAULT_WORDING, Wording, format_estimate, format_number
from drm_core.statistics.effects import Effects
from drm_core.statistics.significance import ALPHA

_SMALL_FRACTION = 0.05  # of an MT metric's mean: less over the systems' whole span is "a little"
_TIGHT_BOUND = 0.025  # in points of an MT metric for each intrinsic point
_MIN_BOUNDING_SEGMENTS = 1000  # on fewer, systems may agree throughout by chance


def _choose_step(effects: Effects, x: str, y: str, wording: Wording) -> tuple[float, str]:
    """Return a round intrinsic gain within the observed span, and its name."""
    if x in wording.in_points:
        return 1.0, f"point of {get_label(x)}"
    span = effects.compute_span(x, y)
    step = 1.0 if 1 <= span <= 100 else 10.0 ** math.floor(math.log10(span))
    change = "rise" if effects.get_sign(x) > 0 else "drop"
    return step, f"{change} of {format_number(step, 1)} in {get_label(x)}"


def describe_effect(effects: Effects, x: str, y: str, wording: Wording = DEFAULT_WORDING) -> str:
    """State the slope of `y` on `x` and its interval, claiming no more than the interval does."""
    benefit, name = effects.estimate_benefit(x, y), get_label(y)
    if math.isnan(benefit.value):
        return f"The {wording.points}{wording.scope} have the same {get_label(x)}."
    step, step_name = _choose_step(effects, x, y, wording)
    subject = f"{wording.scope.strip()}, each" if wording.scope else "each"
    subject = f"{subject[0].upper()}{subject[1:]} {step_name}"
    change = benefit.scale(step * effects.get_sign(y))
    if math.isnan(benefit.p):
        return (
            f"{subject} changes {name} by {format_estimate(change)}, but there are too few "
            "independent runs to say how certain that is."
        )
    if not benefit.is_significant:
        if change.low == change.high:
            return f"The {wording.points} differ in {get_label(x)}, but {name} does not follow it."
        return (
            f"{subject} changes {name} by {format_estimate(change)}, which cannot be told "
            "from zero."
        )
    if change.value > 0 and y in METRICS and not METRICS[y].lower_is_better:
        return f"{subject} adds about {format_estimate(change, name)}."
    verb, size = ("raises", change) if change.value > 0 else ("lowers", change.scale(-1))
    return f"{subject} {verb} {name} by about {format_estimate(size)}."


def _describe_verdict(effects: Effects, x: str, y: str, wording: Wording) -> str:
    benefit = effects.estimate_benefit(x, y)
    if math.isnan(benefit.p):
        return "This experiment cannot tell."
    if not benefit.is_significant:
        is_tight = x in wording.in_points and y in METRICS and benefit.high < _TIGHT_BOUND
        is_tight &= effects.extrinsic[y].segment_count >= _MIN_BOUNDING_SEGMENTS
        return "Hardly, if at all." if is_tight else "No effect was found."
    if benefit.value < 0:
        return "No, the opposite."
    total = benefit.value * effects.compute_span(x, y)
    is_small = y in METRICS and total < _SMALL_FRACTION * np.nanmean(effects.extrinsic[y].means)
    return "Yes, a little." if is_small else "Yes."


def describe_answer(
    effects: Effects, power: pd.DataFrame, x: str, y: str, wording: Wording = DEFAULT_WORDING
) -> str:
    """Answer "does a better `x` give a better `y`, and how much better must it be?"."""
    text = f"{_describe_verdict(effects, x, y, wording)} {describe_effect(effects, x, y, wording)}"
    return f"{text} {describe_detectable_gain(effects, power, x, y, wording)}".strip()


def build_answer(
    effects: Effects, power: pd.DataFrame, x: str, y: str, wording: Wording = DEFAULT_WORDING
) -> Answer:
    benefit = effects.estimate_benefit(x, y)
    verdict: Verdict = "yes" if benefit.value > 0 else "opposite"
    text = describe_answer(effects, power, x, y, wording)
    return Answer(verdict if benefit.is_significant else "undecided", text)


def describe_fit(effects: Effects, x: str, y: str) -> list[str]:
    """Say whether a straight line fits; nothing if no effect was found."""
    line = effects.fit_line(x, y)
    if not line.slope.is_significant:
        return []
    percent = f"{100 * line.r_squared:.{1 if line.r_squared > 0.99 else 0}f}"
    text = (
        f"A straight line on {get_label(x)} explains {percent} % of the variance "
        f"in {get_label(y)}{' within groups' * (effects.groups is not None)}."
    )
    if math.isnan(line.lack_of_fit_p):
        return [text]
    test = f"(lack-of-fit test, {format_p_value(line.lack_of_fit_p)})"
    if line.lack_of_fit_p < ALPHA:
        return [
            f"{text} The points depart from it by more than noise {test}, so the slope is an "
            "average, and its interval allows for that scatter."
        ]
    return [f"{text} The points' distances from it are consistent with noise {test}."]


def describe_predictors(effects: Effects, y: str) -> list[str]:
    """Say which intrinsic metric predicts `y` best; nothing unless there are two to compare."""
    table = effects.predictors
    rows = table[(table["extrinsic"] == y) & table["pearson_r"].notna()]
    if len(rows) < 2:
        return []
    best, others = rows.iloc[0], rows.iloc[1:]
    correlations = ", ".join(
        f"{r:z.2f} for {get_label(x)}"
        for x, r in zip(rows["intrinsic"], rows["pearson_r"], strict=True)
    )
    sentences = [f"The correlation (Pearson's r) with {get_label(y)} is {correlations}."]
    correction = ", Holm-corrected" * (len(others) > 1)
    for _, row in others[others["p_holm"].notna()].iterrows():
        first, second = get_label(best["intrinsic"]), get_label(row["intrinsic"])
        test = f"({format_p_value(row['p_holm'])}{correction})"
        sentences.append(
            f"As a predictor, {first} is better than {second} {test}."
            if row["p_holm"] < ALPHA
            else f"The data do not show that {first} predicts better than {second} {test}."
        )
    return [" ".join(sentences)]


def describe_effects(
    effects: Effects, power: pd.DataFrame, x: str, y: str, wording: Wording = DEFAULT_WORDING
) -> list[str]:
    """Return the findings that follow the answer about `x` and `y`."""
    pairs = [(x, other) for other in effects.extrinsic if other != y]
    pairs += [(other, y) for other in effects.intrinsic if other != x]
    slopes = dict.fromkeys(describe_effect(effects, *pair, wording) for pair in pairs)
    return [
        *describe_power(power, x, y, wording),
        *describe_fit(effects, x, y),
        *([" ".join(slopes)] if slopes else []),
        *describe_predictors(effects, y),
    ]
