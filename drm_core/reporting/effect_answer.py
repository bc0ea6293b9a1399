"""The answer: whether a better component gives a better system, and by how much."""

import math

import numpy as np

from drm_core.experiment.metrics import find_translation_metric
from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.answer import (
    MIN_BOUNDING_SEGMENTS,
    NEGLIGIBLE_PER_POINT,
    VERDICT_NAMES,
    Answer,
    Verdict,
    compute_size_factor,
    decide_verdict,
)
from drm_core.reporting.formats import (
    format_number,
    format_sentence,
)
from drm_core.reporting.power_findings import describe_detectable_gain
from drm_core.reporting.relation import Relation, select_relation
from drm_core.statistics.analysis import describe_missing_directions
from drm_core.statistics.significance import ALPHA

_CANNOT_TELL = "This experiment cannot tell."
_SMALL_FRACTION = 0.05  # of an MT metric's mean: less over the systems' whole span is "a little"
_NEGLIGIBLE_FRACTION = 0.01  # likewise, for a gain that does not matter
_MIN_RELATIVE_SPAN = 0.1  # of the intrinsic mean; over a narrower span any gain is small
_PLATEAU_FRACTION = 0.25  # of the slope below a plateau
_MAX_SIZE_FACTOR = 100


def _compute_relevant_slope(relation: Relation) -> float:
    """Return the smallest slope that matters; NaN if the metrics' scales do not define one."""
    result, x, y = relation
    if (shape := relation.shape).kind == "plateau":
        return _PLATEAU_FRACTION * abs(shape.parts[0].fit_line(x, y).slope.value)
    if not find_translation_metric(y):
        return np.nan
    if result.metrics[x].in_points:
        return NEGLIGIBLE_PER_POINT
    top = relation.top
    span, scores = top.compute_span(x, y), top.select_sample(x, y).scores
    min_span = (
        1 if result.effects.is_logarithmic(x) else _MIN_RELATIVE_SPAN * abs(scores[0].means).mean()
    )
    return _NEGLIGIBLE_FRACTION * abs(scores[1].means.mean()) / span if span > min_span else np.nan


def judge_relation(relation: Relation) -> Answer:
    """Return the verdict and the answer's first sentence."""
    (result, x, y), top, shape, slope = (
        relation,
        relation.top,
        relation.shape,
        relation.signed_slope,
    )
    if {x, y} & result.unknown_direction:
        return Answer("undecided", "")
    if np.isnan(slope.p) or result.find_gain_obstacle(x, y):
        return Answer("undecided", _CANNOT_TELL)
    verdict = decide_verdict(slope, _compute_relevant_slope(relation))
    if verdict == "yes" and find_translation_metric(y):
        total = slope.value * top.compute_span(x, y)
        if total < _SMALL_FRACTION * np.nanmean(top.extrinsic[y].means):
            return Answer(verdict, "Yes, a little.")
    if not slope.is_significant:
        if shape.kind == "plateau" and shape.parts[0].estimate_signed_slope(x, y).value > 0:
            if verdict == "negligible":
                return Answer(verdict, "Not any more: the gain has levelled off.")
            return Answer("yes", "Yes, but the gain levels off.")
        if verdict == "undecided" or 0 < top.extrinsic[y].segment_count < MIN_BOUNDING_SEGMENTS:
            return Answer("undecided", _CANNOT_TELL)
    return Answer(verdict, format_sentence(VERDICT_NAMES[verdict]))


def describe_range(relation: Relation) -> str:
    """Name the systems of the answer's slope, as "among the 7 best classifiers"; empty for all."""
    (result, x, _), top, shape = relation, relation.top, relation.shape
    if top is result.effects:
        return ""
    if shape.kind == "plateau":
        return f"{'above' if result.effects.get_sign(x) > 0 else 'below'} {_format_knot(relation)}"
    if x in result.unknown_direction:
        points = f"{len(top.systems):,} {result.terms.points}"
        return f"among the {points} with the highest {relation.x_name}"
    return f"among the {len(top.systems):,} best {result.terms.points}"


def _format_knot(relation: Relation) -> str:
    knot = relation.shape.knot
    number = format_number(knot, 3)
    number = number.rstrip("0").rstrip(".") if "." in number else number
    return relation.result.format_amount(relation.x, number)


def _describe_plateau(relation: Relation, verdict: Verdict) -> list[str]:
    result, x, y = relation
    lower, top = (part.fit_line(x, y).slope for part in relation.shape.parts)
    limit = f"{'up' if result.effects.get_sign(x) > 0 else 'down'} to {_format_knot(relation)}"
    opening = f"The curve levels off {describe_range(relation)}"
    if verdict == "negligible":
        opening = f"There is no further gain {describe_range(relation)}"
    return [
        relation.describe_slope(lower, limit),
        f"{opening}: {relation.format_clause(top)}.",
    ]


def _describe_shape(relation: Relation) -> str:
    result, x, y = relation
    if not (shape := relation.shape).parts:
        return ""
    lower, top = (part.fit_line(x, y).slope for part in shape.parts)
    opening = {
        "straight": "The data do not show that the curve bends",
        "steeper": "The curve is steeper at the top",
        "flatter": "The curve levels off at the top",
    }[shape.kind]
    if lower.is_significant and top.is_significant and lower.value * top.value < 0:
        opening = "The curve reverses"
    others = "other" if x in result.unknown_direction else "weaker"
    return (
        f"{opening}: {relation.format_clause(lower, f'among the {others} {result.terms.points}')}."
    )


def _describe_distant_system(relation: Relation) -> list[str]:
    top, line = relation.top, relation.line
    name, unit = top.systems[line.distant_indices[0]], "system"
    if len(top.clusters) == 1 and (top.systems == name).sum() > len(line.distant_indices):
        name, unit = f"one run of {name}", "run"
    return [
        relation.describe_slope(line.slope_without_distant, f"without {name}"),
        f"The slope is significant only with that one {unit}, which is furthest from the others in "
        f"{relation.x_name}. More {unit}s with scores like it could tell.",
    ]


def _describe_trend(relation: Relation) -> str:
    result, x, y = relation
    if result.effects.steps is None:
        return ""
    if relation.is_trend_only:
        return (
            "That is only a trend: any two scores that improve with training show one. Three or "
            f"more runs that differ in {relation.x_name} at the same steps could tell."
        )
    scope = f"with the trend over training included{result.terms.scope}"
    return format_sentence(relation.format_clause(result.effects.fit_trend(x, y).slope, scope))


def _describe_required_size(relation: Relation) -> str:
    """Say what size has 80 % power for the estimated slope, or for one that matters if larger."""
    result, x, y = relation
    line, sample = relation.line, relation.top.select_sample(x, y)
    if not line.slope.high > line.slope.low:
        return ""
    target, growth = compute_size_factor(line.slope, _compute_relevant_slope(relation))
    is_reachable = growth <= _MAX_SIZE_FACTOR
    factor = max(math.ceil(growth), 2) if is_reachable else 4
    extrinsic, sizes = sample.scores[1], []
    run_count = int(np.median(extrinsic.run_counts))
    if extrinsic.resampled is not None:
        sizes.append(f"{factor * extrinsic.segment_count:,} {result.terms.segments}")
    if sample.clusters:
        units = "systems" if len(sample.clusters) > 1 else result.terms.runs
        sizes.append(f"{factor * (sample.clusters[-1].max() + 1):,} {units}")
    elif not line.lack_of_fit_p >= ALPHA:  # more runs would not reduce the scatter
        sizes.append(f"{factor * len(sample.indices):,} such {result.terms.points}")
    elif run_count > 1:
        sizes.append(f"{factor * run_count:,} {result.terms.runs} of each system")
    if not is_reachable:
        return f"It would take about {' and '.join(sizes)} to halve that interval."
    change = format_number(abs(target * relation.choose_gain()[0]))
    return (
        f"It would take about {' and '.join(sizes)} to tell a change of "
        f"{result.format_amount(y, change)} from zero."
    )


def build_answer(result: ExperimentResult) -> Answer:
    """Answer "does a better component give a better system, and how much better must it be?"."""
    relation = select_relation(result)
    shape, line = relation.shape, relation.line
    verdict, opening = judge_relation(relation)
    sentences = [opening]
    if line.is_decided_by_distant:
        sentences += _describe_distant_system(relation)
    elif shape.kind == "plateau":
        sentences += _describe_plateau(relation, verdict)
    else:
        sentences += [
            relation.describe_slope(line.slope, describe_range(relation)),
            _describe_shape(relation),
        ]
    is_testable = not (relation.is_trend_only or line.is_decided_by_distant)
    if opening == _CANNOT_TELL and is_testable:
        sentences.append(_describe_required_size(relation))
    sentences.append(_describe_trend(relation))
    if verdict == "yes" and line.is_established:
        sentences.append(describe_detectable_gain(relation))
    if not result.design.is_controlled and is_testable and (line.is_established or shape.parts):
        sentences.append(
            f"This is an association: the table does not show that {relation.x_name} is the cause."
        )
    if names := [name for name in result.primary if name in result.unknown_direction]:
        sentences += ["There is no verdict.", describe_missing_directions(names)]
    return Answer(verdict, " ".join(filter(None, sentences)))
