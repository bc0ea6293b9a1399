"""What a quality-estimation study found, in plain sentences."""

import math

import numpy as np
import pandas as pd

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
from drm_core.reporting.answer import Answer, Verdict
from drm_core.reporting.effect_answer import POWER_RATIO
from drm_core.reporting.effect_findings import describe_effect
from drm_core.reporting.labels import format_p_value
from drm_core.reporting.wording import Wording, format_number
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.studies.quality_estimation.description import SIDE_NAMES
from drm_core.studies.quality_estimation.scores import DIFFERENT, EQUIVALENT, UNDECIDED
from drm_core.studies.quality_estimation.study import QualityStudy

WORDING = Wording("parser", "parsers", "segments", in_points=frozenset({"f1"}))
_FORM_NAMES = {"C": "constituency", "D": "dependency"}


def format_title(study: QualityStudy) -> str:
    question = "Does syntax help to estimate translation quality"
    if study.inputs.trained_sides:
        question += ", and does a better parser help more"
    return f"{question}?"


def format_r(study: QualityStudy, system: str) -> str:
    value = study.qe_systems.set_index("system").loc[system, "pearson_r"]
    return "undefined" if math.isnan(value) else f"{value:z.3f}"


def get_comparison(study: QualityStudy, pair: tuple[str, str]) -> pd.Series:
    table = study.qe_comparisons.set_index(["metric", "system_a", "system_b"])
    return table.loc["pearson_r", *pair]


def _format_gain(study: QualityStudy, pair: tuple[str, str], with_p: bool = True) -> str:
    row = get_comparison(study, pair)
    # A bound that prints as zero would hide its side.
    decimals = 4 if 0 < min(abs(row["low"]), abs(row["high"])) < 0.0005 else 3
    value, low, high = (f"{row[name]:+z.{decimals}f}" for name in ("difference", "low", "high"))
    p, p_holm = format_p_value(row["p"]), format_p_value(row["p_holm"])
    test = f"; uncorrected {p}, Holm-corrected {p_holm}" if with_p else ""
    return f"{value} (95 % interval {low} to {high}{test})"


def _describe_change(study: QualityStudy, pair: tuple[str, str]) -> str:
    """Return the predicate for a secondary comparison. It has a direction only after correction."""
    row, gain = get_comparison(study, pair), _format_gain(study, pair)
    if row["p_holm"] < ALPHA:
        return f"{'raises' if row['difference'] > 0 else 'lowers'} r: the change is {gain}"
    if row["p"] < ALPHA:
        return f"changes r by {gain}, which among so many comparisons may be chance"
    return f"changes r by {gain}, which cannot be told from zero"


def _describe_required_size(study: QualityStudy, pair: tuple[str, str]) -> str:
    """Say what size has 80 % power for the observed difference, or for the margin if larger."""
    row = get_comparison(study, pair)
    target = max(abs(row["difference"]), study.settings.equivalence_margin)
    ratio = POWER_RATIO * (row["high"] - row["low"]) / 2 / target
    size = float(f"{max(ratio**2, 2) * len(study.predictions):.2g}")
    segments = "segments" if study.is_cross_validated else "test segments"
    limit = f", above drm's limit of {MAX_SEGMENTS:,}," if size > MAX_SEGMENTS else ""
    return (
        f"It would take about {size:,.0f} {segments}{limit} to tell a change of "
        f"{format_number(target)} from zero."
    )


def _build_syntax_answer(study: QualityStudy) -> Answer:
    pair = study.catalogue.syntax_pair
    row = get_comparison(study, pair)
    is_small = row["high"] < study.settings.equivalence_margin
    verdict: Verdict
    if row["p"] < ALPHA and row["difference"] < 0:
        verdict, opening = "opposite", "Syntax does harm"
    elif row["p"] < ALPHA:
        verdict, opening = "yes", "Syntax helps a little" if is_small else "Syntax helps"
    elif is_small:
        verdict, opening = "negligible", "Syntax adds little or nothing"
    else:
        verdict, opening = "undecided", "This study cannot tell whether syntax helps"
    text = (
        f"{opening}: given length and words, syntax trees change the correlation between predicted "
        f"and true quality by {_format_gain(study, pair, with_p=False)}."
    )
    if verdict == "undecided":
        text += f" {_describe_required_size(study, pair)}"
    return Answer(verdict, text)


def _describe_parser_answer(study: QualityStudy) -> str:
    if not study.catalogue.parser_pairs:
        return "Parser accuracy was not tested, because that needs a treebank."
    pair, test = study.catalogue.parser_pairs[0], study.equivalence.iloc[0]
    is_equivalent, required_size = test["verdict"] == EQUIVALENT, ""
    if test["difference_p"] < ALPHA and test["difference"] < 0:
        opening = "The more accurate parser does worse"
    elif test["difference_p"] < ALPHA:
        opening = "Parser accuracy matters a little" if is_equivalent else "Parser accuracy matters"
    elif is_equivalent:
        opening = "Parser accuracy matters little"
        if not _list_established_slopes(study):
            opening += " or not at all"
    else:
        opening = "This study cannot tell whether parser accuracy matters"
        required_size = f" {_describe_required_size(study, pair)}"
    return (
        f"{opening}: an accurate parser in place of a weak one changes the correlation by "
        f"{_format_gain(study, pair, with_p=False)}.{required_size}"
    )


def build_answer(study: QualityStudy) -> Answer:
    """Answer both questions. The verdict is the first one's: whether syntax helps."""
    verdict, text = _build_syntax_answer(study)
    return Answer(verdict, f"{text} {_describe_parser_answer(study)}")


def describe_answer(study: QualityStudy) -> str:
    return build_answer(study).text


def describe_findings(study: QualityStudy) -> list[str]:
    return [
        _describe_controls(study),
        *_describe_equivalence(study),
        *(_describe_curve(study, side) for side in study.curves),
        _describe_baseline(study),
        *_describe_scores(study),
    ]


def describe_other_comparisons(study: QualityStudy) -> list[str]:
    """Return the findings on the paper's remaining claims."""
    sides = [_describe_sides(study, pair) for pair in study.catalogue.side_pairs]
    return [*_describe_combination(study), *sides, _describe_random_trees(study)]


def _describe_controls(study: QualityStudy) -> str:
    full = study.catalogue.full
    return (
        f"Without any syntax, r is {format_r(study, LENGTH)} from the lengths, "
        f"{format_r(study, WORDS)} from the words and {format_r(study, LENGTH_AND_WORDS)} from "
        f"both. Trees alone, which contain the words, reach {format_r(study, full)}. Using them in "
        f"place of the words {_describe_change(study, (full, WORDS))}."
    )


def _describe_equivalence(study: QualityStudy) -> list[str]:
    table, margin = study.equivalence, study.settings.equivalence_margin
    if table.empty:
        return []
    counts = table["verdict"].value_counts()
    outcomes = {
        EQUIVALENT: f"smaller than {margin:g}",
        DIFFERENT: f"not zero and possibly above {margin:g}",
        UNDECIDED: "undecided",
    }
    tally = "; ".join(f"{text} for {counts[v]}" for v, text in outcomes.items() if v in counts)
    p_values = [get_comparison(study, pair)["p_holm"] for pair in study.catalogue.parser_pairs]
    return [
        f"{len(table)} pairs of systems see only trees, and differ only in their parsers. By "
        f"uncorrected tests, the difference in r is {tally}. After Holm's correction, it is "
        f"significant for {sum(p < ALPHA for p in p_values) or 'none'}."
    ]


def _list_established_slopes(study: QualityStudy) -> list[str]:
    """Return the sides whose slope passes Holm's correction and does not rest on one parser."""
    lines = [curve.effects.fit_line("f1", "pearson_r") for curve in study.curves.values()]
    p_values = adjust_holm(np.array([line.slope.p for line in lines]))
    tests = zip(study.curves, lines, p_values, strict=True)
    return [side for side, line, p in tests if line.is_established and p < ALPHA]


def _describe_curve(study: QualityStudy, side: str) -> str:
    curve, effects = study.qe_curve[study.qe_curve["side"] == side], study.curves[side].effects
    text = (
        f"With {len(curve)} parsers of the {SIDE_NAMES[side]}, from F1 {curve['f1'].min():.0f} to "
        f"{curve['f1'].max():.0f}, r is between {curve['pearson_r'].min():z.3f} and "
        f"{curve['pearson_r'].max():z.3f}. {describe_effect(effects, 'f1', 'pearson_r', WORDING)}"
    )
    line = effects.fit_line("f1", "pearson_r")
    if line.is_decided_by_distant:
        return f"{text} That rests on one parser, whose F1 is far from the others'."
    if line.slope.is_significant and side not in _list_established_slopes(study):
        return f"{text} With both sides tested, that may be chance."
    return text


def _describe_baseline(study: QualityStudy) -> str:
    subject = "The baseline"
    if not study.inputs.has_input("source"):
        subject += f", which has only {study.features.shape[1]} features without parallel text,"
    return (
        f"{subject} reaches r = {format_r(study, WMT)}. Using trees in its place "
        f"{_describe_change(study, (study.catalogue.full, WMT))}."
    )


def _describe_combination(study: QualityStudy) -> list[str]:
    full, combined = study.catalogue.full, study.catalogue.combined
    rmse = study.qe_systems.set_index("system")["rmse"]
    return [
        f"The baseline and the trees together reach r = {format_r(study, combined)}. Adding the "
        f"trees to the baseline {_describe_change(study, (combined, WMT))}. Adding the baseline to "
        f"the trees {_describe_change(study, (combined, full))}.",
        f"The typical error of a prediction (RMSE) is {rmse[full]:.4f} with trees, and "
        f"{rmse[MEAN]:.4f} for always predicting the mean.",
    ]


def _describe_scores(study: QualityStudy) -> list[str]:
    if not (names := study.settings.score_columns):
        return []
    pair = study.catalogue.scores_pair
    scores = ", ".join(f"{format_r(study, name)} for `{name}`" for name in names)
    return [
        f"The scores that came with the segments reach r = {scores}. With the baseline's features "
        f"they reach {format_r(study, pair[1])}, and adding trees, with their words, "
        f"{_describe_change(study, pair)}."
    ]


def _describe_sides(study: QualityStudy, pair: tuple[str, str]) -> str:
    row, trees = get_comparison(study, pair), f"{_FORM_NAMES[pair[0][0]]} trees"
    margin, required_size = study.settings.equivalence_margin, ""
    if row["p_holm"] < ALPHA:
        comparison = "more" if row["difference"] > 0 else "less"
        opening = f"The source's {trees} help {comparison} than the translation's"
    elif max(-row["low"], row["high"]) < margin:
        opening = f"Both sides' {trees} help equally, to within {margin:g}"
    else:
        opening = f"This study cannot tell which side's {trees} help more"
        required_size = f" {_describe_required_size(study, pair)}"
    return (
        f"{opening}: parsing the source sentences in place of the translations changes r by "
        f"{_format_gain(study, pair)}.{required_size}"
    )


def _describe_random_trees(study: QualityStudy) -> str:
    return (
        f"Random trees reach r = {format_r(study, RANDOM)} with the words in them, and "
        f"{format_r(study, RANDOM_NO_WORDS)} without. Using parsed trees in place of random ones "
        f"with words {_describe_change(study, (study.catalogue.full, RANDOM))}."
    )
