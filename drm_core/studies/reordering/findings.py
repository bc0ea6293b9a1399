"""What a reordering study found, in plain sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from drm_core.nlp.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.nlp.reordering.controls import CONSTANT, LADDER, TRAINED
from drm_core.nlp.reordering.curve import (
    BOTH_PAIR_TYPES,
    CURVE_CONSTANT,
    CURVE_ORACLE,
    CURVE_STRONGEST,
)
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.reporting.answer import Answer
from drm_core.reporting.effect_answer import build_answer
from drm_core.reporting.effect_findings import describe_effect, describe_effects
from drm_core.reporting.labels import format_p_value
from drm_core.reporting.verdicts import (
    describe_ceiling,
    describe_correlation,
    describe_threshold,
    find_row,
)
from drm_core.reporting.wording import format_estimate
from drm_core.statistics.contrasts import estimate_difference
from drm_core.statistics.effects import Effects
from drm_core.statistics.significance import ALPHA

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study

PAIR_TYPE_NAMES = {name: f"{text} pairs" for name, text in PAIR_TYPES.items()}
PAIR_TYPE_NAMES[BOTH_PAIR_TYPES] = "both pair types"


def select_headline(study: Study) -> tuple[Effects, pd.DataFrame, str] | None:
    """The lines, power table and intrinsic metric of the curve, or else of the first family."""
    for pair_type, effects in study.family_effects.items():
        return effects, study.power[study.power["pair_type"] == pair_type], study.intrinsic
    return None


def select_detectable_gains(study: Study) -> pd.DataFrame:
    """The rows of the power table that the answer is about."""
    if not (headline := select_headline(study)):
        return study.power
    _, power, intrinsic = headline
    return power[(power["intrinsic"] == intrinsic) & (power["extrinsic"] == "bleu")]


def format_difference(study: Study, system: str, reference: str = BASELINE) -> str:
    """The BLEU of `system` minus that of `reference`, with its interval."""
    rows = map(study.plan.names.index, (system, reference))
    return format_estimate(estimate_difference(study.scores["bleu"], *rows), "BLEU")


def decide_answer(study: Study) -> Answer:
    if headline := select_headline(study):
        verdict, text = build_answer(*headline, "bleu")
        if study.has_systems([CURVE_STRONGEST, CURVE_ORACLE]):
            ceiling = format_difference(study, CURVE_ORACLE, CURVE_STRONGEST)
            text += f" The ceiling is a perfect classifier, whose gain over the best is {ceiling}."
        return Answer(verdict, text)
    baseline = study.system_means.set_index("system").loc[BASELINE, "bleu"]
    gains = [f"`{name}` gains {format_difference(study, name)}" for name in study.plan.predictors]
    return Answer(
        "undecided",
        f"The baseline, which has no classifier, scores {baseline:.2f} BLEU"
        + (f"; {', and '.join(gains)}. " if gains else ". ")
        + "To learn what a better classifier is worth, add `curve` to `systems`.",
    )


def describe_classifiers(study: Study) -> list[str]:
    """The fraction of swaps and the classifiers' accuracy, which are known before any tuning."""
    swaps = " and ".join(
        f"{row.swap_percent:.0f} % of {PAIR_TYPE_NAMES[row.pair_type]}"
        for row in study.orientations.itertuples()
    )
    sentences = [f"In the training set, {swaps} swap their order in translation."]
    trained = study.classifiers[~study.classifiers["kind"].isin(["control", "upper bound"])]
    for pair_type, table in trained.groupby("pair_type", sort=False):
        span = dict.fromkeys(
            f"{100 * value:.1f}" for value in table["accuracy"].agg(["min", "max"])
        )
        sentences.append(
            f"On {PAIR_TYPE_NAMES[pair_type]}, the classifiers' accuracy is {' to '.join(span)} %; "
            f"always choosing the commoner order gives "
            f"{100 * table['majority_accuracy'].iloc[0]:.1f} %."
        )
    return sentences


def describe_findings(study: Study) -> list[str]:
    """The findings that follow the answer."""
    findings = []
    if study.has_systems([RICH]):
        findings.append(_describe_rich(study))
    if study.has_systems([CURVE_CONSTANT, CURVE_STRONGEST]):
        findings.append(_describe_controls(study))
    if headline := select_headline(study):
        findings += describe_effects(*headline, "bleu")
    if study.has_systems(LADDER):
        findings.append(describe_ladder(study))
    return findings


def _describe_rich(study: Study) -> str:
    means = study.system_means.set_index("system")
    text = (
        f"The baseline scores {means.loc[BASELINE, 'bleu']:.2f} BLEU. The strongest built-in "
        f"classifier, `rich`, is {100 * means.loc[RICH, 'accuracy']:.1f} % accurate, and changes "
        f"that score by {format_difference(study, RICH)}."
    )
    p_holm = _select_bleu_tests(study).loc[RICH, "p_holm"]
    if means.loc[RICH, "gain_p"] < ALPHA <= p_holm:
        text += (
            " That is not significant after Holm's correction for the number of systems "
            f"({format_p_value(p_holm)})."
        )
    return text


def _select_bleu_tests(study: Study) -> pd.DataFrame:
    return study.significance.query("metric == 'bleu'").set_index("system")


def _describe_controls(study: Study) -> str:
    return (
        "A classifier's features can help even with constant probabilities. What its predictions "
        "add is its gain over that control: for the strongest classifier, "
        f"{format_difference(study, CURVE_STRONGEST, CURVE_CONSTANT)}."
    )


def describe_ladder(study: Study) -> str:
    trained, shuffled, oracle = (
        format_difference(study, name, CONSTANT) for name in (TRAINED, "shuffled", "oracle")
    )
    return (
        f"On head-dep pairs alone, `{TRAINED}` differs from constant probabilities by {trained}, "
        f"its shuffled copy by {shuffled}, and an oracle by {oracle}."
    )


def describe_paper_systems(study: Study) -> list[str]:
    """How the paper's 18 systems compare with the baseline and with each other."""
    tests = _select_bleu_tests(study).loc[list(TABLE_4)]
    means = study.system_means.set_index("system")
    is_better = means.loc[list(TABLE_4), "bleu_gain"] > 0
    best = means.loc[list(TABLE_4), "bleu"].idxmax()
    is_significant = is_better & (tests["p_holm"] < ALPHA)
    return [
        f"The baseline's {means.loc[BASELINE, 'bleu']:.2f} BLEU is exceeded by {is_better.sum()} "
        f"of the {len(TABLE_4)} systems, and by {is_significant.sum()} significantly after Holm's "
        f"correction. The best, `{best}`, gains {format_difference(study, best)}.",
        *(
            f"Among the nine {name} classifiers: "
            + describe_effect(study.family_effects[pair_type], study.intrinsic, "bleu")
            for pair_type, name in PAIR_TYPES.items()
        ),
        describe_ceiling(study.analysis, "bleu", "classifiers", "pair type"),
        describe_correlation(study.analysis, study.intrinsic, "bleu", "pair type"),
    ]


def describe_thresholds(study: Study) -> list[str]:
    thresholds = study.analysis.thresholds
    return [describe_threshold(find_row(thresholds, x, "bleu")) for x in study.analysis.intrinsic]
