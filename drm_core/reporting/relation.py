"""The relation of one extrinsic metric to one intrinsic metric, and its slopes as sentences."""

import math
from typing import NamedTuple

from drm_core.experiment.metrics import find_translation_metric
from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.formats import (
    format_estimate,
    format_number,
    format_sentence,
)
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.effects import Effects, Shape
from drm_core.statistics.lines import Line


class Relation(NamedTuple):
    """It writes all its slopes for the same gain in `x`, so that they are comparable."""

    result: ExperimentResult
    x: str
    y: str

    @property
    def effects(self) -> Effects:
        return self.result.effects

    @property
    def top(self) -> Effects:
        """The systems of the answer."""
        return self.effects.select_answer_range(self.x, self.y)

    @property
    def line(self) -> Line:
        """The line through `top`."""
        return self.top.fit_line(self.x, self.y)

    @property
    def overall_line(self) -> Line:
        return self.effects.fit_line(self.x, self.y)

    @property
    def signed_slope(self) -> Estimate:
        """The slope of `line`, positive if a better component gives a better system."""
        return self.top.estimate_signed_slope(self.x, self.y)

    @property
    def shape(self) -> Shape:
        return self.effects.fit_shape(self.x, self.y)

    @property
    def is_trend_only(self) -> bool:
        return self.effects.is_trend_only(self.x, self.y)

    @property
    def regressor_name(self) -> str:
        is_logarithmic = self.effects.is_logarithmic(self.x)
        return f"the logarithm of {self.x_name}" if is_logarithmic else self.x_name

    @property
    def x_name(self) -> str:
        return self.result.get_label(self.x)

    @property
    def y_name(self) -> str:
        return self.result.get_label(self.y)

    def choose_gain(self) -> tuple[float, str]:
        """Return a round improvement of `x` within the observed span, signed, and its name."""
        sign = self.effects.get_sign(self.x)
        if self.effects.is_logarithmic(self.x):
            return sign, f"{'doubling' if sign > 0 else 'halving'} of {self.x_name}"
        if self.result.metrics[self.x].in_points:
            return sign, f"{'point of' if sign > 0 else 'drop of one point in'} {self.x_name}"
        span = self.effects.compute_span(self.x, self.y)
        gain = 1.0 if 1 <= span <= 100 else 10.0 ** math.floor(math.log10(span))
        amount = self.result.format_amount(self.x, format_number(gain, 1))
        return sign * gain, f"{'rise' if sign > 0 else 'drop'} of {amount} in {self.x_name}"

    def format_change(self, slope: Estimate) -> str:
        """Return the predicate, such as "adds about 0.13 BLEU (95 % interval 0.10 to 0.16)"."""
        change, name = slope.scale(self.choose_gain()[0]), self.y_name
        unit, is_rise = self.result.metrics[self.y].unit, change.value > 0
        if not change.is_significant:
            amount = format_estimate(change, unit)
            if self.result.design.is_controlled:
                return f"changes {name} by {amount}"
            return f"goes with a change of {amount} in {name}"
        amount = format_estimate(change if is_rise else change.scale(-1), unit)
        if not self.result.design.is_controlled:
            return f"goes with a {'rise' if is_rise else 'drop'} of about {amount} in {name}"
        if is_rise and (metric := find_translation_metric(self.y)) and not metric.lower_is_better:
            return f"adds about {format_estimate(change, name)}"
        return f"{'raises' if is_rise else 'lowers'} {name} by about {amount}"

    def format_clause(self, slope: Estimate, *scopes: str) -> str:
        """Return a clause that claims no more than the interval. `scopes` say which systems."""
        scope = ", ".join(filter(None, scopes))
        points = f"the {self.result.terms.points}"
        if math.isnan(slope.value):
            text = f"{points} have the same {self.x_name}"
        elif slope.low == slope.high and not slope.is_significant:
            text = f"{points} differ in {self.x_name}, but {self.y_name} does not follow it"
        else:
            text = f"each {self.choose_gain()[1]} {self.format_change(slope)}"
            if math.isnan(slope.p):
                text += ", but there are too few independent runs to say how certain that is"
            elif not slope.is_significant:
                text += ", which cannot be told from zero"
        return f"{scope}, {text}" if scope else text

    def format_scope(self) -> str:
        """Say within what the systems are compared, such as "at equal step"."""
        scope = self.result.terms.scope.strip()
        if self.effects.steps is None:
            return scope
        return f"{'over training' if self.is_trend_only else 'at equal step'} {scope}".strip()

    def describe_slope(self, slope: Estimate, systems: str = "") -> str:
        return format_sentence(self.format_clause(slope, systems, self.format_scope()))


def select_relation(result: ExperimentResult) -> Relation:
    """Return the relation that the answer is about."""
    return Relation(result, *result.primary)
