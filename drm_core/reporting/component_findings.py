"""The ranking of several components, each with its own experiment, in sentences and a table."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.answer import Answer
from drm_core.reporting.effect_answer import describe_range
from drm_core.reporting.formats import format_estimate, format_p_value
from drm_core.reporting.power_findings import describe_detectable_gain
from drm_core.reporting.rank_findings import describe_correlation, describe_thresholds
from drm_core.reporting.relation import select_relation
from drm_core.statistics.contrasts import Estimate, estimate_differences
from drm_core.statistics.effects import compare_predictors
from drm_core.statistics.significance import ALPHA, adjust_holm


class ComponentSummary(NamedTuple):
    result: ExperimentResult  # its first variant is the reference
    description: str
    weak: str
    best: str
    oracle: str | None
    cpu_seconds: list[float]  # for each variant

    @property
    def span(self) -> Estimate:
        """The BLEU of the best variant minus that of the weak one."""
        return self.result.estimate_difference("bleu", self.best, self.weak)

    def estimate_gain(self, variant: str) -> Estimate:
        return self.result.estimate_difference("bleu", variant, self.result.names[0])


def rank_components(summaries: Mapping[str, ComponentSummary]) -> list[ComponentSummary]:
    return sorted(summaries.values(), key=lambda each: -each.span.value)


def build_answer(summaries: Mapping[str, ComponentSummary]) -> Answer:
    ranked = rank_components(summaries)
    names, spans = [each.result.terms.component for each in ranked], [each.span for each in ranked]
    is_significant = adjust_holm(np.array([span.p for span in spans])) < ALPHA
    amounts = [f"{name} {span.value:+z.2f}" for name, span in zip(names, spans, strict=True)]
    text = f"From a weak variant to the best available one, BLEU changes most with the {names[0]}: "
    text += f"{', '.join(amounts)}."
    if len(ranked) == 1:
        amount = format_estimate(spans[0], "BLEU")
        text = f"From a weak {names[0]} to the best available one, the change is {amount}."
    if unclear := [name for name, flag in zip(names, is_significant, strict=True) if not flag]:
        text += f" For the {' and the '.join(unclear)}, the change cannot be told from zero."
    neighbours = zip(pairwise(names), pairwise(spans), strict=True)
    if tied := [f"the {a} and the {b}" for (a, b), (x, y) in neighbours if x.low <= y.high]:
        text += f" The intervals overlap, so the order is uncertain, for {'; '.join(tied)}."
    signs = {np.sign(span.value) for span, flag in zip(spans, is_significant, strict=True) if flag}
    return Answer("yes" if 1 in signs else "opposite" if signs else "undecided", text)


def describe_component(summary: ComponentSummary) -> str:
    """Say what the best variant gains over the weak one, and what the intrinsic score is worth."""
    result, span = summary.result, format_estimate(summary.span, "BLEU")
    sentences = [
        f"{result.terms.component.capitalize()}: `{summary.best}` in place of `{summary.weak}` "
        f"changes the score by {span}, on {result.scores['bleu'].segment_count:,} "
        f"{result.terms.segments}."
    ]
    if result.intrinsic:
        relation = select_relation(result)
        sentences.append(relation.describe_slope(relation.line.slope, describe_range(relation)))
    if summary.oracle:
        ceiling = format_estimate(summary.estimate_gain(summary.oracle), "BLEU")
        sentences.append(
            f"A perfect {result.terms.component} would add {ceiling} to the reference."
        )
    return " ".join(sentences)


def _compare_first_predictors(result: ExperimentResult) -> str:
    """The component's first two metrics are its planned comparison, so it needs no correction."""
    (first, second, *_), y = result.intrinsic, result.primary[1]
    correlations, gap = compare_predictors(result.effects, second, first, y)
    labels = [result.get_label(name) for name in (second, first)]
    opening = f"The data do not show whether {labels[0]} or {labels[1]} predicts BLEU better"
    if gap.is_significant:
        better, worse = labels if gap.value > 0 else labels[::-1]
        opening = f"As a predictor of BLEU, {better} is better than {worse}"
    return (
        f"{opening}. The size of the correlation (Pearson's r) is {correlations[0]:.2f} for "
        f"{labels[0]} and {correlations[1]:.2f} for {labels[1]}, a difference of "
        f"{format_estimate(gap)}, with {format_p_value(gap.p)}."
    )


def describe_curve(result: ExperimentResult) -> list[str]:
    """Return the rank correlation, the threshold, the detectable gain and the best predictor."""
    if not result.intrinsic:
        return ["These variants have no score of their own, so no line is fitted."]
    x = result.primary[0]
    return [
        *([_compare_first_predictors(result)] if len(result.intrinsic) > 1 else []),
        f"{describe_correlation(result, x)} {describe_thresholds(result)[0]}",
        describe_detectable_gain(select_relation(result))
        or f"The slope does not say what gain in {result.get_label(x)} a test would detect.",
    ]


def tabulate_variants(summary: ComponentSummary) -> pd.DataFrame:
    """Return the rows of components.csv: every variant but the reference."""
    result, bleu = summary.result, summary.result.scores["bleu"]
    x, gains = result.primary[0], np.array(estimate_differences(bleu, 0))
    roles = {summary.weak: "weak", summary.best: "best", summary.oracle: "oracle"}
    table = pd.DataFrame(
        {
            "variant": result.names,
            "intrinsic": x or None,
            "intrinsic_score": result.scale_scores(x).means if x else np.nan,
            "bleu": bleu.means,
            **dict(zip(("bleu_gain", "gain_low", "gain_high", "gain_p"), gains.T, strict=True)),
            "cpu_s": np.round(summary.cpu_seconds, 1),
            "role": list(map(roles.get, result.names)),
            "test_sentences": bleu.segment_count,
            "reference_bleu": bleu.means[0],
            **{name: result.scale_scores(name).means for name in [*result.intrinsic][1:]},
        }
    )
    return table.iloc[1:].astype({"intrinsic": "str", "role": "str"})
