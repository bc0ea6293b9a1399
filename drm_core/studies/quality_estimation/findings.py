"""What a quality-estimation study found, in plain sentences."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.io.limits import MAX_SEGMENTS
from drm_core.nlp.estimation.catalogue import (
    LENGTH,
    LENGTH_AND_WORDS,
    MEAN,
    RANDOM,
    RANDOM_NO_WORDS,
    WMT,
    WORDS,
)
from drm_core.reporting.answer import Answer, compute_size_factor, decide_verdict
from drm_core.reporting.effect_findings import describe_effect
from drm_core.reporting.formats import format_number, format_p_value
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.studies.quality_estimation.description import SIDE_NAMES
from drm_core.studies.quality_estimation.scores import DIFFERENT, EQUIVALENT, UNDECIDED
from drm_core.systems.quality_estimation.inputs import QualityInputs

_FORM_NAMES = {"C": "constituency", "D": "dependency"}
_SYNTAX_OPENINGS = {
    "yes": "Syntax helps",
    "opposite": "Syntax does harm",
    "negligible": "Syntax adds little or nothing",
    "undecided": "This study cannot tell whether syntax helps",
}


class QualityResults(NamedTuple):
    inputs: QualityInputs
    qe_systems: pd.DataFrame
    qe_comparisons: pd.DataFrame
    equivalence: pd.DataFrame
    curves: dict[str, ExperimentResult]  # by side
    test_size: int
    feature_count: int  # of the baseline


def format_title(inputs: QualityInputs) -> str:
    question = "Does syntax help to estimate translation quality"
    if inputs.trained_sides:
        question += ", and does a better parser help more"
    return f"{question}?"


def format_r(results: QualityResults, system: str) -> str:
    value = results.qe_systems.set_index("system").loc[system, "pearson_r"]
    return "undefined" if math.isnan(value) else f"{value:z.3f}"


def get_comparison(results: QualityResults, pair: tuple[str, str]) -> pd.Series:
    table = results.qe_comparisons.set_index(["metric", "system_a", "system_b"])
    return table.loc["pearson_r", *pair]


def _get_estimate(results: QualityResults, pair: tuple[str, str]) -> Estimate:
    return Estimate(*get_comparison(results, pair)[["difference", "low", "high", "p"]])


def list_steps(results: QualityResults) -> dict[str, Estimate]:
    """Map the label of each row of the answer's figure to its change in r."""
    catalogue = results.inputs.catalogue
    pairs = {
        "Adding words to length": (LENGTH_AND_WORDS, LENGTH),
        "Adding syntax trees to length and words": catalogue.syntax_pair,
    }
    if catalogue.parser_pairs:
        pairs["An accurate parser in place of a weak one"] = catalogue.parser_pairs[0]
    steps = {}
    for name, (after, before) in pairs.items():
        label = f"{name}\n(r: {format_r(results, before)} → {format_r(results, after)})"
        steps[label] = _get_estimate(results, (after, before))
    return steps


def _format_gain(results: QualityResults, pair: tuple[str, str], with_p: bool = True) -> str:
    row = get_comparison(results, pair)
    # A bound that prints as zero would hide its side.
    decimals = 4 if 0 < min(abs(row["low"]), abs(row["high"])) < 0.0005 else 3
    value, low, high = (f"{row[name]:+z.{decimals}f}" for name in ("difference", "low", "high"))
    p, p_holm = format_p_value(row["p"]), format_p_value(row["p_holm"])
    test = f"; uncorrected {p}, Holm-corrected {p_holm}" if with_p else ""
    return f"{value} (95 % interval {low} to {high}{test})"


def _describe_change(results: QualityResults, pair: tuple[str, str]) -> str:
    """Return the predicate for a secondary comparison. It has a direction only after correction."""
    row, gain = get_comparison(results, pair), _format_gain(results, pair)
    if row["p_holm"] < ALPHA:
        return f"{'raises' if row['difference'] > 0 else 'lowers'} r: the change is {gain}"
    if row["p"] < ALPHA:
        return f"changes r by {gain}, which among so many comparisons may be chance"
    return f"changes r by {gain}, which cannot be told from zero"


def _describe_required_size(results: QualityResults, pair: tuple[str, str]) -> str:
    """Say what size has 80 % power for the observed difference, or for the margin if larger."""
    settings = results.inputs.settings
    target, growth = compute_size_factor(_get_estimate(results, pair), settings.equivalence_margin)
    size = float(f"{max(growth, 2) * results.test_size:.2g}")
    segments = "segments" if settings.is_cross_validated else "test segments"
    limit = f", above drm's limit of {MAX_SEGMENTS:,}," if size > MAX_SEGMENTS else ""
    return (
        f"It would take about {size:,.0f} {segments}{limit} to tell a change of "
        f"{format_number(target)} from zero."
    )


def _build_syntax_answer(results: QualityResults) -> Answer:
    pair = results.inputs.catalogue.syntax_pair
    gain, margin = _get_estimate(results, pair), results.inputs.settings.equivalence_margin
    verdict = decide_verdict(gain, margin)
    opening = _SYNTAX_OPENINGS[verdict]
    if verdict == "yes" and gain.high < margin:
        opening += " a little"
    text = (
        f"{opening}: given length and words, syntax trees change the correlation between predicted "
        f"and true quality by {_format_gain(results, pair, with_p=False)}."
    )
    if verdict == "undecided":
        text += f" {_describe_required_size(results, pair)}"
    return Answer(verdict, text)


def _describe_parser_answer(results: QualityResults) -> str:
    if not results.inputs.catalogue.parser_pairs:
        return "Parser accuracy was not tested, because that needs a treebank."
    pair, test = results.inputs.catalogue.parser_pairs[0], results.equivalence.iloc[0]
    is_equivalent, required_size = test["verdict"] == EQUIVALENT, ""
    if test["difference_p"] < ALPHA and test["difference"] < 0:
        opening = "The more accurate parser does worse"
    elif test["difference_p"] < ALPHA:
        opening = "Parser accuracy matters a little" if is_equivalent else "Parser accuracy matters"
    elif is_equivalent:
        opening = "Parser accuracy matters little"
        if not _list_established_slopes(results):
            opening += " or not at all"
    else:
        opening = "This study cannot tell whether parser accuracy matters"
        required_size = f" {_describe_required_size(results, pair)}"
    return (
        f"{opening}: an accurate parser in place of a weak one changes the correlation by "
        f"{_format_gain(results, pair, with_p=False)}.{required_size}"
    )


def build_answer(results: QualityResults) -> Answer:
    """Answer both questions. The verdict is the first one's: whether syntax helps."""
    verdict, text = _build_syntax_answer(results)
    return Answer(verdict, f"{text} {_describe_parser_answer(results)}")


def describe_findings(results: QualityResults) -> list[str]:
    return [
        _describe_controls(results),
        *_describe_equivalence(results),
        *(_describe_curve(results, side) for side in results.curves),
        _describe_baseline(results),
        *_describe_scores(results),
    ]


def describe_other_comparisons(results: QualityResults) -> list[str]:
    """Return the findings on the paper's remaining claims."""
    sides = [_describe_sides(results, pair) for pair in results.inputs.catalogue.side_pairs]
    return [*_describe_combination(results), *sides, _describe_random_trees(results)]


def _describe_controls(results: QualityResults) -> str:
    full = results.inputs.catalogue.full
    return (
        f"Without any syntax, r is {format_r(results, LENGTH)} from the lengths, "
        f"{format_r(results, WORDS)} from the words and {format_r(results, LENGTH_AND_WORDS)} from "
        f"both. Trees alone, which contain the words, reach {format_r(results, full)}. Using them "
        f"in place of the words {_describe_change(results, (full, WORDS))}."
    )


def _describe_equivalence(results: QualityResults) -> list[str]:
    table, margin = results.equivalence, results.inputs.settings.equivalence_margin
    if table.empty:
        return []
    counts = table["verdict"].value_counts()
    outcomes = {
        EQUIVALENT: f"smaller than {margin:g}",
        DIFFERENT: f"not zero and possibly above {margin:g}",
        UNDECIDED: "undecided",
    }
    tally = "; ".join(f"{text} for {counts[v]}" for v, text in outcomes.items() if v in counts)
    p_values = [
        get_comparison(results, pair)["p_holm"] for pair in results.inputs.catalogue.parser_pairs
    ]
    return [
        f"{len(table)} pairs of systems see only trees, and differ only in their parsers. By "
        f"uncorrected tests, the difference in r is {tally}. After Holm's correction, it is "
        f"significant for {sum(p < ALPHA for p in p_values) or 'none'}."
    ]


def _list_established_slopes(results: QualityResults) -> list[str]:
    """Return the sides whose slope passes Holm's correction and does not rest on one parser."""
    lines = [curve.effects.fit_line(*curve.primary) for curve in results.curves.values()]
    p_values = adjust_holm(np.array([line.slope.p for line in lines]))
    tests = zip(results.curves, lines, p_values, strict=True)
    return [side for side, line, p in tests if line.is_established and p < ALPHA]


def _describe_curve(results: QualityResults, side: str) -> str:
    curve = results.curves[side]
    f1, r = (curve.scores[name].means for name in curve.primary)
    text = (
        f"With {len(f1)} parsers of the {SIDE_NAMES[side]}, from F1 {f1.min():.0f} to "
        f"{f1.max():.0f}, r is between {r.min():z.3f} and {r.max():z.3f}. {describe_effect(curve)}"
    )
    line = curve.effects.fit_line(*curve.primary)
    if line.is_decided_by_distant:
        return f"{text} That rests on one parser, whose F1 is far from the others'."
    if line.slope.is_significant and side not in _list_established_slopes(results):
        return f"{text} With both sides tested, that may be chance."
    return text


def _describe_baseline(results: QualityResults) -> str:
    subject = "The baseline"
    if not results.inputs.has_input("source"):
        subject += f", which has only {results.feature_count} features without parallel text,"
    return (
        f"{subject} reaches r = {format_r(results, WMT)}. Using trees in its place "
        f"{_describe_change(results, (results.inputs.catalogue.full, WMT))}."
    )


def _describe_combination(results: QualityResults) -> list[str]:
    full, combined = results.inputs.catalogue.full, results.inputs.catalogue.combined
    rmse = results.qe_systems.set_index("system")["rmse"]
    return [
        f"The baseline and the trees together reach r = {format_r(results, combined)}. Adding the "
        f"trees to the baseline {_describe_change(results, (combined, WMT))}. Adding the baseline "
        f"to the trees {_describe_change(results, (combined, full))}.",
        f"The typical error of a prediction (RMSE) is {rmse[full]:.4f} with trees, and "
        f"{rmse[MEAN]:.4f} for always predicting the mean.",
    ]


def _describe_scores(results: QualityResults) -> list[str]:
    if not (names := results.inputs.settings.score_columns):
        return []
    pair = results.inputs.catalogue.scores_pair
    scores = ", ".join(f"{format_r(results, name)} for `{name}`" for name in names)
    return [
        f"The scores that came with the segments reach r = {scores}. With the baseline's features "
        f"they reach {format_r(results, pair[1])}, and adding trees, with their words, "
        f"{_describe_change(results, pair)}."
    ]


def _describe_sides(results: QualityResults, pair: tuple[str, str]) -> str:
    row, trees = get_comparison(results, pair), f"{_FORM_NAMES[pair[0][0]]} trees"
    margin, required_size = results.inputs.settings.equivalence_margin, ""
    if row["p_holm"] < ALPHA:
        comparison = "more" if row["difference"] > 0 else "less"
        opening = f"The source's {trees} help {comparison} than the translation's"
    elif max(-row["low"], row["high"]) < margin:
        opening = f"Both sides' {trees} help equally, to within {margin:g}"
    else:
        opening = f"This study cannot tell which side's {trees} help more"
        required_size = f" {_describe_required_size(results, pair)}"
    return (
        f"{opening}: parsing the source sentences in place of the translations changes r by "
        f"{_format_gain(results, pair)}.{required_size}"
    )


def _describe_random_trees(results: QualityResults) -> str:
    return (
        f"Random trees reach r = {format_r(results, RANDOM)} with the words in them, and "
        f"{format_r(results, RANDOM_NO_WORDS)} without. Using parsed trees in place of random ones "
        f"with words {_describe_change(results, (results.inputs.catalogue.full, RANDOM))}."
    )
