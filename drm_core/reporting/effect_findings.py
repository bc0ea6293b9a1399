"""The findings that follow the answer: the fit, the other slopes and the best predictor."""

import math
from itertools import product

import numpy as np
import pandas as pd

from drm_core.reporting.effect_answer import describe_range
from drm_core.reporting.labels import format_p_value
from drm_core.reporting.power_findings import describe_power
from drm_core.reporting.slope_sentences import SlopeWriter
from drm_core.reporting.wording import DEFAULT_WORDING, Wording
from drm_core.statistics.effects import Effects
from drm_core.statistics.significance import ALPHA, adjust_holm

_STRICT_ALPHA = 0.01  # for the secondary slopes, if the answer's own is not significant


def describe_effect(effects: Effects, x: str, y: str, wording: Wording = DEFAULT_WORDING) -> str:
    """State the slope of `y` on `x` over all systems, claiming no more than its interval does."""
    return SlopeWriter(effects, x, y, wording).describe_slope(effects.fit_line(x, y).slope)


def describe_fit(effects: Effects, x: str, y: str, wording: Wording) -> list[str]:
    """Say whether a straight line fits; nothing unless its slope is established."""
    line, writer = effects.fit_line(x, y), SlopeWriter(effects, x, y, wording)
    if not line.is_established:
        return []
    percent = f"{100 * line.r_squared:.{1 if line.r_squared > 0.99 else 0}f}"
    name = f"the logarithm of {writer.x_name}" if effects.is_logarithmic(x) else writer.x_name
    text = f"A straight line on {name} explains {percent} % of the variance in {writer.y_name}"
    text = f"{text} {writer.format_scope()}".strip() + "."
    if math.isnan(line.lack_of_fit_p):
        return [text]
    test = f"(lack-of-fit test, {format_p_value(line.lack_of_fit_p)})"
    if line.lack_of_fit_p < ALPHA:
        return [
            f"{text} The points depart from it by more than noise {test}, so its slope is an "
            "average, and the interval allows for that scatter."
        ]
    return [f"{text} The points' distances from it are consistent with noise {test}."]


def describe_bounded_points(effects: Effects, y: str, wording: Wording) -> list[str]:
    if not (count := effects.find_bounded_points(effects.extrinsic[y]).sum()):
        return []
    return [
        f"{count:,} {wording.points} are left out of the fit, because at their step every run has "
        f"the same {wording.get_label(y)}, the table's lowest or highest."
    ]


def find_established_pairs(effects: Effects, x: str, y: str) -> set[tuple[str, str]]:
    """Return the pairs of metrics, other than (`x`, `y`), that pass Holm's correction for all."""
    pairs = list(product(effects.intrinsic, effects.extrinsic))
    lines = [effects.select_answer_range(*pair).fit_line(*pair) for pair in pairs]
    adjusted = adjust_holm(np.array([line.slope.p for line in lines]))
    alpha = ALPHA if lines[pairs.index((x, y))].is_established else _STRICT_ALPHA
    return {
        pair
        for pair, line, p in zip(pairs, lines, adjusted, strict=True)
        if p < alpha and line.is_established and pair != (x, y)
    }


def describe_secondary_slopes(effects: Effects, x: str, y: str, wording: Wording) -> list[str]:
    """Return a paragraph on the other extrinsic metrics, and one for each other intrinsic one."""
    paragraphs = [[(x, other) for other in effects.extrinsic if other != y]]
    paragraphs += [[(other, y)] for other in effects.intrinsic if other != x]
    established = find_established_pairs(effects, x, y)
    count = len(effects.intrinsic) * len(effects.extrinsic)

    def describe_pair(pair: tuple[str, str]) -> str:
        writer = SlopeWriter(effects, *pair, wording)
        line = effects.select_answer_range(*pair).fit_line(*pair)
        slope, caveat = line.slope, ""
        if slope.is_significant and pair not in established:
            caveat = f"with {count} slopes tested that may be chance"
            if line.is_decided_by_distant:
                caveat = "one system decides that"
        if not caveat:
            return writer.describe_slope(slope, describe_range(writer))
        text = writer.describe_slope(slope._replace(p=1), describe_range(writer))
        return f"{text.removesuffix(', which cannot be told from zero.')}, but {caveat}."

    return [" ".join(dict.fromkeys(map(describe_pair, pairs))) for pairs in paragraphs if pairs]


def describe_predictors(effects: Effects, y: str, wording: Wording) -> list[str]:
    """Say which intrinsic metric predicts `y` best; nothing unless there are two to compare."""
    table = effects.predictors
    rows = table[(table["extrinsic"] == y) & table["pearson_r"].notna()]
    if len(rows) < 2:
        return []
    best, others = rows.iloc[0], rows.iloc[1:]
    correlations = ", ".join(
        f"{r:z.2f} for {wording.get_label(x)}"
        for x, r in zip(rows["intrinsic"], rows["pearson_r"], strict=True)
    )
    sentences = [f"The correlation (Pearson's r) with {wording.get_label(y)} is {correlations}."]
    correction = ", Holm-corrected" * (len(others) > 1)
    for _, row in others[others["p_holm"].notna()].iterrows():
        first, second = wording.get_label(best["intrinsic"]), wording.get_label(row["intrinsic"])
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
    has_verdict = not (
        {x, y} & effects.unknown_direction
        or effects.is_trend_only(x, y)
        or effects.select_answer_range(x, y).fit_line(x, y).is_decided_by_distant
    )
    return [
        *(describe_power(power, x, y, wording) if has_verdict else []),
        *describe_fit(effects, x, y, wording),
        *describe_bounded_points(effects, y, wording),
        *describe_secondary_slopes(effects, x, y, wording),
        *describe_predictors(effects, y, wording),
    ]
