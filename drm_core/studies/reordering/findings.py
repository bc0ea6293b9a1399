"""What a reordering study found, in plain sentences."""

import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.nlp.reordering.controls import CONSTANT, LADDER, TRAINED
from drm_core.nlp.reordering.curve import (
    CURVE_CONSTANT,
    CURVE_ORACLE,
    CURVE_STRONGEST,
)
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.reporting import effect_answer
from drm_core.reporting.answer import Answer
from drm_core.reporting.effect_findings import describe_effect, describe_effects
from drm_core.reporting.formats import format_estimate, format_p_value
from drm_core.reporting.rank_findings import (
    describe_ceiling,
    describe_correlation,
)
from drm_core.statistics.significance import ALPHA
from drm_core.studies.reordering.families import Families
from drm_core.studies.reordering.names import PAIR_TYPE_NAMES


def _format_difference(result: ExperimentResult, system: str, reference: str = BASELINE) -> str:
    """The BLEU of `system` minus that of `reference`, with its interval."""
    return format_estimate(result.estimate_difference("bleu", system, reference), "BLEU")


def _select_corrected_p(significance: pd.DataFrame) -> pd.Series:
    return significance.query("metric == 'bleu'").set_index("system")["p_holm"]


def build_answer(result: ExperimentResult, headline: ExperimentResult | None) -> Answer:
    """`headline` is the family that the answer is about, if there is any."""
    if headline:
        verdict, text = effect_answer.build_answer(headline)
        if result.has_variants([CURVE_STRONGEST, CURVE_ORACLE]):
            ceiling = _format_difference(result, CURVE_ORACLE, CURVE_STRONGEST)
            text += f" The ceiling is a perfect classifier, whose gain over the best is {ceiling}."
        return Answer(verdict, text)
    baseline = result.get_mean("bleu", BASELINE)
    gains = [f"`{name}` gains {_format_difference(result, name)}" for name in result.names[1:]]
    return Answer(
        "undecided",
        f"The baseline, which has no classifier, scores {baseline:.2f} BLEU"
        + (f"; {', and '.join(gains)}. " if gains else ". ")
        + "To learn what a better classifier is worth, add `curve` to `systems`.",
    )


def describe_classifiers(orientations: pd.DataFrame, classifiers: pd.DataFrame) -> list[str]:
    """The fraction of swaps and the classifiers' accuracy, which are known before any tuning."""
    swaps = " and ".join(
        f"{row.swap_percent:.0f} % of {PAIR_TYPE_NAMES[row.pair_type]}"
        for row in orientations.itertuples()
    )
    sentences = [f"In the training set, {swaps} swap their order in translation."]
    trained = classifiers[~classifiers["kind"].isin(["control", "upper bound"])]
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


def describe_findings(
    result: ExperimentResult, headline: ExperimentResult | None, significance: pd.DataFrame
) -> list[str]:
    """The findings that follow the answer."""
    findings = []
    if result.has_variants([RICH]):
        findings.append(_describe_rich(result, significance))
    if result.has_variants([CURVE_CONSTANT, CURVE_STRONGEST]):
        findings.append(_describe_controls(result))
    if headline:
        findings += describe_effects(headline)
    if result.has_variants(LADDER):
        findings.append(describe_ladder(result))
    return findings


def _describe_rich(result: ExperimentResult, significance: pd.DataFrame) -> str:
    text = (
        f"The baseline scores {result.get_mean('bleu', BASELINE):.2f} BLEU. The strongest built-in "
        f"classifier, `rich`, is {100 * result.get_mean('accuracy', RICH):.1f} % accurate, and "
        f"changes that score by {_format_difference(result, RICH)}."
    )
    p_holm = _select_corrected_p(significance)[RICH]
    if result.estimate_difference("bleu", RICH, BASELINE).p < ALPHA <= p_holm:
        text += (
            " That is not significant after Holm's correction for the number of systems "
            f"({format_p_value(p_holm)})."
        )
    return text


def _describe_controls(result: ExperimentResult) -> str:
    return (
        "A classifier's features can help even with constant probabilities. What its predictions "
        "add is its gain over that control: for the strongest classifier, "
        f"{_format_difference(result, CURVE_STRONGEST, CURVE_CONSTANT)}."
    )


def describe_ladder(result: ExperimentResult) -> str:
    trained, shuffled, oracle = (
        _format_difference(result, name, CONSTANT) for name in (TRAINED, "shuffled", "oracle")
    )
    return (
        f"On head-dep pairs alone, `{TRAINED}` differs from constant probabilities by {trained}, "
        f"its shuffled copy by {shuffled}, and an oracle by {oracle}."
    )


def describe_paper_systems(
    result: ExperimentResult,
    families: Families,
    paper: ExperimentResult,
    significance: pd.DataFrame,
) -> list[str]:
    """How the paper's 18 systems compare with the baseline and with each other."""
    baseline, bleu = result.get_mean("bleu", BASELINE), paper.scores["bleu"].means
    is_better, best = bleu > baseline, paper.names[bleu.argmax()]
    is_significant = is_better & (_select_corrected_p(significance)[paper.names] < ALPHA)
    return [
        f"The baseline's {baseline:.2f} BLEU is exceeded by {is_better.sum()} "
        f"of the {len(TABLE_4)} systems, and by {is_significant.sum()} significantly after Holm's "
        f"correction. The best, `{best}`, gains {_format_difference(result, best)}.",
        *(
            f"Among the nine {name} classifiers: {describe_effect(families[pair_type])}"
            for pair_type, name in PAIR_TYPES.items()
        ),
        describe_ceiling(paper, "classifiers"),
        describe_correlation(paper, paper.primary[0]),
    ]
