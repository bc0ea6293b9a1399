"""What a quality-estimation study found, in plain sentences."""

import math

import pandas as pd

from drm_core.estimation.catalogue import (
    LENGTH,
    LENGTH_AND_WORDS,
    MEAN,
    RANDOM,
    RANDOM_NO_WORDS,
    WMT,
    WORDS,
)
from drm_core.reporting.effect_findings import describe_effect
from drm_core.reporting.labels import format_p_value
from drm_core.reporting.wording import Wording
from drm_core.statistics.significance import ALPHA
from drm_core.studies.quality_estimation.description import SIDE_NAMES
from drm_core.studies.quality_estimation.scores import DIFFERENT, EQUIVALENT, UNDECIDED
from drm_core.studies.quality_estimation.study import QualityStudy

WORDING = Wording("parser", "parsers", "test segments", in_points=frozenset({"f1"}))


def format_title(study: QualityStudy) -> str:
    question = "Does syntax help to estimate translation quality"
    return (
        question + ", and does a better parser help more" * bool(study.inputs.trained_sides) + "?"
    )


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
    test = f"; uncorrected {p}, Holm-corrected {p_holm}" * with_p
    return f"{value} (95 % interval {low} to {high}{test})"


def describe_syntax_answer(study: QualityStudy) -> str:
    pair, margin = study.catalogue.syntax_pair, study.settings.equivalence_margin
    row = get_comparison(study, pair)
    if row["p"] >= ALPHA:
        is_small = row["high"] < margin
        verdict = (
            "Syntax adds little or nothing" if is_small else "Whether syntax helps is undecided"
        )
    elif row["difference"] < 0:
        verdict = "Syntax does harm"
    else:
        verdict = "Syntax helps a little" if row["difference"] < margin else "Syntax helps"
    return (
        f"{verdict}: given length and words, syntax trees change the correlation between predicted "
        f"and true quality by {_format_gain(study, pair, with_p=False)}."
    )


def describe_parser_answer(study: QualityStudy) -> str:
    if not study.catalogue.parser_pairs:
        return "Parser accuracy was not tested, because that needs a treebank."
    pair, test = study.catalogue.parser_pairs[0], study.equivalence.iloc[0]
    is_equivalent = test["verdict"] == EQUIVALENT
    if test["difference_p"] >= ALPHA:
        has_slope = (study.effects.query("extrinsic == 'pearson_r'")["p"] < ALPHA).any()
        verdict = (
            "Parser accuracy matters little" + " or not at all" * (not has_slope)
            if is_equivalent
            else "Whether parser accuracy matters is undecided"
        )
    elif test["difference"] < 0:
        verdict = "The more accurate parser does worse"
    else:
        verdict = "Parser accuracy matters" + " a little" * is_equivalent
    return (
        f"{verdict}: an accurate parser in place of a weak one changes it by "
        f"{_format_gain(study, pair, with_p=False)}."
    )


def describe_answer(study: QualityStudy) -> str:
    return f"{describe_syntax_answer(study)} {describe_parser_answer(study)}"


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
    return [*_describe_combination(study), *_describe_sides(study), _describe_random_trees(study)]


def _describe_controls(study: QualityStudy) -> str:
    full = study.catalogue.full
    return (
        f"Without any syntax, r is {format_r(study, LENGTH)} from the lengths, "
        f"{format_r(study, WORDS)} from the words and {format_r(study, LENGTH_AND_WORDS)} from "
        f"both. Trees alone, which contain the words, reach {format_r(study, full)}. That differs "
        f"from the words alone by {_format_gain(study, (full, WORDS))}."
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


def _describe_curve(study: QualityStudy, side: str) -> str:
    curve = study.qe_curve[study.qe_curve["side"] == side]
    return (
        f"With {len(curve)} parsers of the {SIDE_NAMES[side]}, from F1 {curve['f1'].min():.0f} to "
        f"{curve['f1'].max():.0f}, r is between {curve['pearson_r'].min():z.3f} and "
        f"{curve['pearson_r'].max():z.3f}. "
        + describe_effect(study.curves[side].effects, "f1", "pearson_r", WORDING)
    )


def _describe_baseline(study: QualityStudy) -> str:
    reduced = f", which has only {study.features.shape[1]} features without parallel text,"
    return (
        f"The baseline{reduced * (not study.inputs.has_input('source'))} reaches r = "
        f"{format_r(study, WMT)}. Trees in its place change r by "
        f"{_format_gain(study, (study.catalogue.full, WMT))}."
    )


def _describe_combination(study: QualityStudy) -> list[str]:
    full, combined = study.catalogue.full, study.catalogue.combined
    rmse = study.qe_systems.set_index("system")["rmse"]
    return [
        f"The baseline and the trees together reach r = {format_r(study, combined)}. That differs "
        f"from the baseline by {_format_gain(study, (combined, WMT))}, and from the trees alone by "
        f"{_format_gain(study, (combined, full))}.",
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
        f"they reach {format_r(study, pair[1])}, and adding trees, with their words, changes "
        f"that by {_format_gain(study, pair)}."
    ]


def _describe_sides(study: QualityStudy) -> list[str]:
    forms = {"C": "constituency", "D": "dependency"}
    gains = [
        f"by {_format_gain(study, pair)} for {forms[pair[0][0]]} trees"
        for pair in study.catalogue.side_pairs
    ]
    text = "Parsing the source sentences in place of the translations changes r"
    return [f"{text} {', and '.join(gains)}."] if gains else []


def _describe_random_trees(study: QualityStudy) -> str:
    return (
        f"Random trees reach r = {format_r(study, RANDOM)} with the words in them, and "
        f"{format_r(study, RANDOM_NO_WORDS)} without. Parsed "
        "trees in place of random ones with words change r by "
        f"{_format_gain(study, (study.catalogue.full, RANDOM))}."
    )
