"""The answer: whether a better component gives a better system, and by how much."""

import math

import numpy as np
import pandas as pd

from drm_core.reporting.answer import Answer, Verdict
from drm_core.reporting.labels import find_translation_metric
from drm_core.reporting.power_findings import describe_detectable_gain
from drm_core.reporting.slope_sentences import SlopeWriter, format_sentence
from drm_core.reporting.wording import (
    DEFAULT_WORDING,
    Wording,
    describe_missing_directions,
    format_number,
)
from drm_core.statistics.effects import Effects
from drm_core.statistics.significance import ALPHA

_CANNOT_TELL = "This experiment cannot tell."
_SMALL_FRACTION = 0.05  # of an MT metric's mean: less over the systems' whole span is "a little"
_NEGLIGIBLE_FRACTION = 0.01  # likewise, for a gain that does not matter
_MIN_RELATIVE_SPAN = 0.1  # of the intrinsic mean; over a narrower span any gain is small
NEGLIGIBLE_PER_POINT = 0.025  # in points of an MT metric for each intrinsic point
_PLATEAU_FRACTION = 0.25  # of the slope below a plateau
MIN_BOUNDING_SEGMENTS = 1000  # on fewer, systems may agree throughout by chance
POWER_RATIO = 2.80 / 1.96  # the effect that has 80 % power, in half-widths of the interval
_MAX_SIZE_FACTOR = 100


def _compute_relevant_slope(writer: SlopeWriter) -> float:
    """Return the smallest slope that matters; NaN if the metrics' scales do not define one."""
    effects, x, y, wording = writer
    if (shape := effects.fit_shape(x, y)).kind == "plateau":
        return _PLATEAU_FRACTION * abs(shape.parts[0].fit_line(x, y).slope.value)
    if not find_translation_metric(y):
        return np.nan
    if x in wording.in_points:
        return NEGLIGIBLE_PER_POINT
    top = effects.select_answer_range(x, y)
    span, scores = top.compute_span(x, y), top.select_sample(x, y).scores
    min_span = 1 if effects.is_logarithmic(x) else _MIN_RELATIVE_SPAN * abs(scores[0].means).mean()
    return _NEGLIGIBLE_FRACTION * abs(scores[1].means.mean()) / span if span > min_span else np.nan


def decide_verdict(writer: SlopeWriter) -> tuple[Verdict, str]:
    """Return the verdict and the answer's first sentence."""
    effects, x, y, _ = writer
    top, shape = effects.select_answer_range(x, y), effects.fit_shape(x, y)
    benefit = top.estimate_signed_slope(x, y)
    if {x, y} & effects.unknown_direction:
        return "undecided", ""
    if np.isnan(benefit.p) or effects.is_trend_only(x, y):
        return "undecided", _CANNOT_TELL
    if top.fit_line(x, y).is_decided_by_distant:
        return "undecided", _CANNOT_TELL
    if benefit.is_significant:
        if benefit.value < 0:
            return "opposite", "No, the opposite."
        total = benefit.value * top.compute_span(x, y)
        is_small = total < _SMALL_FRACTION * np.nanmean(top.extrinsic[y].means)
        return "yes", "Yes, a little." if is_small and find_translation_metric(y) else "Yes."
    is_negligible = benefit.high < _compute_relevant_slope(writer)
    if shape.kind == "plateau" and shape.parts[0].estimate_signed_slope(x, y).value > 0:
        if is_negligible:
            return "negligible", "Not any more: the gain has levelled off."
        return "yes", "Yes, but the gain levels off."
    if is_negligible and not 0 < top.extrinsic[y].segment_count < MIN_BOUNDING_SEGMENTS:
        return "negligible", "Hardly, if at all."
    return "undecided", _CANNOT_TELL


def describe_range(writer: SlopeWriter) -> str:
    """Name the systems of the answer's slope, as "among the 7 best classifiers"; empty for all."""
    effects, x, y, wording = writer
    top, shape = effects.select_answer_range(x, y), effects.fit_shape(x, y)
    if top is effects:
        return ""
    if shape.kind == "plateau":
        return f"{'above' if effects.get_sign(x) > 0 else 'below'} {_format_knot(writer)}"
    if x in effects.unknown_direction:
        return f"among the {len(top.systems):,} {wording.points} with the highest {writer.x_name}"
    return f"among the {len(top.systems):,} best {wording.points}"


def _format_knot(writer: SlopeWriter) -> str:
    knot = writer.effects.fit_shape(writer.x, writer.y).knot
    number = format_number(knot, 3)
    number = number.rstrip("0").rstrip(".") if "." in number else number
    return writer.wording.format_amount(writer.x, number)


def _describe_plateau(writer: SlopeWriter, verdict: Verdict) -> list[str]:
    effects, x, y, _ = writer
    lower, top = (part.fit_line(x, y).slope for part in effects.fit_shape(x, y).parts)
    limit = f"{'up' if effects.get_sign(x) > 0 else 'down'} to {_format_knot(writer)}"
    opening = f"The curve levels off {describe_range(writer)}"
    if verdict == "negligible":
        opening = f"There is no further gain {describe_range(writer)}"
    return [
        writer.describe_slope(lower, limit),
        f"{opening}: {writer.format_clause(top)}.",
    ]


def _describe_shape(writer: SlopeWriter) -> str:
    effects, x, y, wording = writer
    if not (shape := effects.fit_shape(x, y)).parts:
        return ""
    lower, top = (part.fit_line(x, y).slope for part in shape.parts)
    opening = {
        "straight": "The data do not show that the curve bends",
        "steeper": "The curve is steeper at the top",
        "flatter": "The curve levels off at the top",
    }[shape.kind]
    if lower.is_significant and top.is_significant and lower.value * top.value < 0:
        opening = "The curve reverses"
    others = "other" if x in effects.unknown_direction else "weaker"
    return f"{opening}: {writer.format_clause(lower, f'among the {others} {wording.points}')}."


def _describe_distant_system(writer: SlopeWriter) -> list[str]:
    top = writer.effects.select_answer_range(writer.x, writer.y)
    line = top.fit_line(writer.x, writer.y)
    name, unit = top.systems[line.distant_indices[0]], "system"
    if len(top.clusters) == 1 and (top.systems == name).sum() > len(line.distant_indices):
        name, unit = f"one run of {name}", "run"
    return [
        writer.describe_slope(line.slope_without_distant, f"without {name}"),
        f"The slope is significant only with that one {unit}, which is furthest from the others in "
        f"{writer.x_name}. More {unit}s with scores like it could tell.",
    ]


def _describe_trend(writer: SlopeWriter) -> str:
    effects, x, y, _ = writer
    if effects.steps is None:
        return ""
    if effects.is_trend_only(x, y):
        return (
            "That is only a trend: any two scores that improve with training show one. Three or "
            f"more runs that differ in {writer.x_name} at the same steps could tell."
        )
    scope = f"with the trend over training included{writer.wording.scope}"
    return format_sentence(writer.format_clause(effects.fit_trend(x, y).slope, scope))


def _describe_required_size(writer: SlopeWriter) -> str:
    """Say what size has 80 % power for the estimated slope, or for one that matters if larger."""
    effects, x, y, wording = writer
    top = effects.select_answer_range(x, y)
    line, sample = top.fit_line(x, y), top.select_sample(x, y)
    if not (margin := (line.slope.high - line.slope.low) / 2) > 0:
        return ""
    target = np.fmax(abs(line.slope.value), _compute_relevant_slope(writer))
    ratio = POWER_RATIO * margin / target if target else np.inf
    is_reachable = ratio**2 <= _MAX_SIZE_FACTOR
    factor = max(math.ceil(ratio**2), 2) if is_reachable else 4
    extrinsic, sizes = sample.scores[1], []
    run_count = int(np.median(extrinsic.run_counts))
    if extrinsic.resampled is not None:
        sizes.append(f"{factor * extrinsic.segment_count:,} {wording.segments}")
    if sample.clusters:
        units = "systems" if len(sample.clusters) > 1 else wording.runs
        sizes.append(f"{factor * (sample.clusters[-1].max() + 1):,} {units}")
    elif not line.lack_of_fit_p >= ALPHA:  # more runs would not reduce the scatter
        sizes.append(f"{factor * len(sample.indices):,} such {wording.points}")
    elif run_count > 1:
        sizes.append(f"{factor * run_count:,} {wording.runs} of each system")
    if not is_reachable:
        return f"It would take about {' and '.join(sizes)} to halve that interval."
    change = format_number(abs(target * writer.choose_gain()[0]))
    return (
        f"It would take about {' and '.join(sizes)} to tell a change of "
        f"{wording.format_amount(y, change)} from zero."
    )


def build_answer(
    effects: Effects, power: pd.DataFrame, x: str, y: str, wording: Wording = DEFAULT_WORDING
) -> Answer:
    """Answer "does a better `x` give a better `y`, and how much better must it be?"."""
    writer, shape = SlopeWriter(effects, x, y, wording), effects.fit_shape(x, y)
    line = effects.select_answer_range(x, y).fit_line(x, y)
    verdict, opening = decide_verdict(writer)
    sentences = [opening]
    if line.is_decided_by_distant:
        sentences += _describe_distant_system(writer)
    elif shape.kind == "plateau":
        sentences += _describe_plateau(writer, verdict)
    else:
        sentences += [
            writer.describe_slope(line.slope, describe_range(writer)),
            _describe_shape(writer),
        ]
    is_testable = not (effects.is_trend_only(x, y) or line.is_decided_by_distant)
    if opening == _CANNOT_TELL and is_testable:
        sentences.append(_describe_required_size(writer))
    sentences.append(_describe_trend(writer))
    if verdict == "yes" and line.is_established:
        sentences.append(describe_detectable_gain(effects, power, x, y, wording))
    if not wording.is_experiment and is_testable and (line.is_established or shape.parts):
        sentences.append(
            f"This is an association: the table does not show that {writer.x_name} is the cause."
        )
    if names := [name for name in (x, y) if name in effects.unknown_direction]:
        sentences += ["There is no verdict.", describe_missing_directions(names)]
    return Answer(verdict, " ".join(filter(None, sentences)))
