"""The findings that follow the answer: the fit, the other slopes and the best predictor."""

import math
from itertools import product

import numpy as np

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.effect_answer import describe_range
from drm_core.reporting.formats import (
    format_p_value,
)
from drm_core.reporting.power_findings import describe_power
from drm_core.reporting.relation import Relation, select_relation
from drm_core.statistics.effects import Effects
from drm_core.statistics.significance import ALPHA, adjust_holm

_STRICT_ALPHA = 0.01  # for the secondary slopes, if the answer's own is not significant


def describe_effect(result: ExperimentResult) -> str:
    """State the slope over all systems, claiming no more than its interval does."""
    relation = select_relation(result)
    return relation.describe_slope(relation.overall_line.slope)


def describe_fit(relation: Relation) -> list[str]:
    """Say whether a straight line fits; nothing unless its slope is established."""
    line = relation.overall_line
    if not line.is_established:
        return []
    percent = f"{100 * line.r_squared:.{1 if line.r_squared > 0.99 else 0}f}"
    name = relation.regressor_name
    text = f"A straight line on {name} explains {percent} % of the variance in {relation.y_name}"
    text = f"{text} {relation.format_scope()}".strip() + "."
    if math.isnan(line.lack_of_fit_p):
        return [text]
    test = f"(lack-of-fit test, {format_p_value(line.lack_of_fit_p)})"
    if line.lack_of_fit_p < ALPHA:
        return [
            f"{text} The points depart from it by more than noise {test}, so its slope is an "
            "average, and the interval allows for that scatter."
        ]
    return [f"{text} The points' distances from it are consistent with noise {test}."]


def describe_bounded_points(result: ExperimentResult, y: str) -> list[str]:
    if not (count := result.effects.find_bounded_points(result.effects.extrinsic[y]).sum()):
        return []
    return [
        f"{count:,} checkpoints are left out of the fit, because at their step every run has "
        f"the same {result.get_label(y)}, the table's lowest or highest."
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


def describe_secondary_slopes(result: ExperimentResult) -> list[str]:
    """Return a paragraph on the other extrinsic metrics, and one for each other intrinsic one."""
    effects, (x, y) = result.effects, result.primary
    paragraphs = [[(x, other) for other in effects.extrinsic if other != y]]
    paragraphs += [[(other, y)] for other in effects.intrinsic if other != x]
    established = find_established_pairs(effects, x, y)
    count = len(effects.intrinsic) * len(effects.extrinsic)

    def describe_pair(pair: tuple[str, str]) -> str:
        relation = Relation(result, *pair)
        line = relation.line
        slope, caveat = line.slope, ""
        if slope.is_significant and pair not in established:
            caveat = f"with {count} slopes tested that may be chance"
            if line.is_decided_by_distant:
                caveat = "one system decides that"
        if not caveat:
            return relation.describe_slope(slope, describe_range(relation))
        text = relation.describe_slope(slope._replace(p=1), describe_range(relation))
        return f"{text.removesuffix(', which cannot be told from zero.')}, but {caveat}."

    return [" ".join(dict.fromkeys(map(describe_pair, pairs))) for pairs in paragraphs if pairs]


def describe_predictors(result: ExperimentResult, y: str) -> list[str]:
    """Say which intrinsic metric predicts `y` best; nothing unless there are two to compare."""
    table = result.effects.predictors
    rows = table[(table["extrinsic"] == y) & table["pearson_r"].notna()]
    if len(rows) < 2:
        return []
    best, others = rows.iloc[0], rows.iloc[1:]
    correlations = ", ".join(
        f"{r:z.2f} for {result.get_label(x)}"
        for x, r in zip(rows["intrinsic"], rows["pearson_r"], strict=True)
    )
    sentences = [f"The correlation (Pearson's r) with {result.get_label(y)} is {correlations}."]
    correction = ", Holm-corrected" if len(others) > 1 else ""
    for _, row in others[others["p_holm"].notna()].iterrows():
        first, second = result.get_label(best["intrinsic"]), result.get_label(row["intrinsic"])
        test = f"({format_p_value(row['p_holm'])}{correction})"
        sentences.append(
            f"As a predictor, {first} is better than {second} {test}."
            if row["p_holm"] < ALPHA
            else f"The data do not show that {first} predicts better than {second} {test}."
        )
    return [" ".join(sentences)]


def describe_effects(result: ExperimentResult) -> list[str]:
    """Return the findings that follow the answer."""
    relation = select_relation(result)
    return [
        *([] if result.find_gain_obstacle(*result.primary) else describe_power(relation)),
        *describe_fit(relation),
        *describe_bounded_points(result, relation.y),
        *describe_secondary_slopes(result),
        *describe_predictors(result, relation.y),
    ]
