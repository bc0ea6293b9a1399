"""Whether higher or lower values of a column are better. A direction is never assumed."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import ExperimentResult
from drm_core.experiment.table.options import TableOptions
from drm_core.io.table_formats import normalise_heading
from drm_core.nlp.metrics.registry import METRICS
from drm_core.statistics.resampling import Scores
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

# The patterns match a heading in lower case, without its separators.
_PERPLEXITY_NAMES = "perplexity | perp | ppl"
_LOWER_NAMES = rf"""{_PERPLEXITY_NAMES} | (m?log | crossentropy | ce | nll | mse)? loss | nll
    | crossentropy | xent | brier | bp[bc] | bitsper(byte | char(acter)?) | r?mse | mae | mape
    | ece | m?err(ors?)?(rate)? | h?ter | [wcap]er | oovrate | metricx"""
_RATE_NAMES = r"""acc(uracy)?(norm)? | exactmatch | f1 | fscore | precision | recall | (roc)?auc
    | las | uas"""
_HIGHER_NAMES = rf"""{_RATE_NAMES} | correct | mcc | (sacre | sp)?bleu | chrf | ribes | meteor
    | rouge(l | lsum)? | x?comet(kiwi)? | bleurt | bertscore"""
# A prefix or suffix that keeps the direction: a split, an average, a unit or a component.
_QUALIFIERS = r"""train(ing)? | val(id(ation)?)? | dev | eval | test | metrics? | score | best
    | final | epoch | step | mean | avg | macro | micro | weighted | balanced | top\d+ | token
    | word | sentence | corpus | lm | parser | tagger | classifier | (wmt | newstest | flores)\d*"""


class Directions(NamedTuple):
    lower_is_better: frozenset[str]
    unknown: frozenset[str]
    reasons: dict[str, str]  # for each metric whose direction is known


def _has_known_name(heading: str, names: str) -> bool:
    # A leading minus sign stays, because it negates the metric.
    text = re.sub(r"[\s_./:@%+()\[\]]|(?<=\w)-", "", heading.lower())
    return bool(re.fullmatch(rf"({_QUALIFIERS})* ({names}) \d* ({_QUALIFIERS})*", text, re.VERBOSE))


def _look_up_direction(heading: str) -> tuple[bool, str] | None:
    """Return whether lower is better, and the reason; None for an unknown name."""
    if ("↓" in heading) != ("↑" in heading):
        return "↓" in heading, "by the arrow"
    for is_lower, names in (True, _LOWER_NAMES), (False, _HIGHER_NAMES):
        if _has_known_name(heading, names):
            return is_lower, "a known name"
    return None


def decide_directions(options: TableOptions) -> Directions:
    lower, higher = (
        set(map(normalise_heading, names))
        for names in (options.lower_is_better, options.higher_is_better)
    )
    analysed = set(map(normalise_heading, options.numeric_columns))
    if names := sorted((lower | higher) - analysed - {*options.scored_metrics}):
        direction = "lower" if names[0] in lower else "higher"
        raise InputError(f"{names[0]!r} is declared {direction}-is-better, but is not analysed.")
    if names := sorted(lower & higher):
        raise InputError(f"{names[0]!r} is declared both lower-is-better and higher-is-better.")
    decisions = {
        name: (key in lower, "as declared")
        if (key := normalise_heading(name)) in lower | higher
        else _look_up_direction(name)
        for name in options.numeric_columns
    }
    for name in options.scored_metrics:
        if normalise_heading(name) in lower and name not in METRICS:
            raise InputError(
                f"The function {name} must return higher scores for better translations."
            )
        decisions[name] = name in METRICS and METRICS[name].lower_is_better, "by definition"
    known = {name: decision for name, decision in decisions.items() if decision}
    return Directions(
        frozenset(name for name, (is_lower, _) in known.items() if is_lower),
        frozenset(decisions.keys() - known.keys()),
        {name: reason for name, (_, reason) in known.items()},
    )


def describe_directions(directions: Directions, result: ExperimentResult) -> list[str]:
    """Return a sentence for each direction and reason, for the metrics that have one."""
    labels: dict[tuple[bool, str], list[str]] = {}
    for name, reason in directions.reasons.items():
        decision = name in directions.lower_is_better, reason
        labels.setdefault(decision, []).append(result.get_label(name))
    return [
        f"{'Lower' if is_lower else 'Higher'} is better for {', '.join(names)} ({reason})."
        for (is_lower, reason), names in labels.items()
    ]


def describe_metrics(
    options: TableOptions, directions: Directions, scores: Mapping[str, Scores]
) -> dict[str, MetricSpec]:
    labels, units = map(options.match_metrics, (options.label, options.unit))
    return {
        name: MetricSpec(
            None if name in directions.unknown else name in directions.lower_is_better,
            find_best_score(name, each.runs, name in directions.lower_is_better),
            options.scale,
            unit=units.get(name, ""),
            label=labels.get(name, ""),
        )
        for name, each in scores.items()
    }


def find_best_score(heading: str, values: Array, is_lower_better: bool) -> float:
    """Return the perfect score of a known metric, or NaN. A rate above 1 is in percent."""
    if is_lower_better and _has_known_name(heading, _LOWER_NAMES):
        limit = 1.0 if _has_known_name(heading, _PERPLEXITY_NAMES) else 0.0
        return limit if np.nanmin(values) >= limit else np.nan
    if not is_lower_better and _has_known_name(heading, _RATE_NAMES):
        return next((limit for limit in (1.0, 100.0) if np.nanmax(values) <= limit), np.nan)
    return np.nan
