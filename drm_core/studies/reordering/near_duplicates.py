"""The answer again, without the test sentences that nearly occur in the training set."""

from dataclasses import replace

import numpy as np
import pandas as pd

from drm_core.experiment.model import Experiment
from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.corpus.near_duplicates import TOKENS_PER_EDIT
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.pipeline.runner import Runner
from drm_core.reporting.formats import format_estimate
from drm_core.statistics.contrasts import Estimate
from drm_core.studies.reordering.families import select_families
from drm_core.systems.translation.inputs import MIN_TEST_ITEMS, TranslationInputs

_SLOPE_COLUMNS = ["slope", "slope_low", "slope_high", "p"]


def _summarise_result(result: ExperimentResult) -> list[float]:
    x, slope = result.primary[0], [np.nan] * len(_SLOPE_COLUMNS)
    if headline := next(iter(select_families(result).values()), None):
        slope = [*headline.effects.select_answer_range(x, "bleu").estimate_signed_slope(x, "bleu")]
    return [result.get_mean("bleu", BASELINE), *slope]


def tabulate_near_duplicates(
    experiment: Experiment, result: ExperimentResult, inputs: TranslationInputs, runner: Runner
) -> pd.DataFrame:
    """`result` is that of `experiment`. The second row is missing if too few sentences are left."""
    is_near = runner.get(inputs.near_duplicates)
    rows = [["all", len(is_near), *_summarise_result(result)]]
    grouping = inputs.plan_grouping(inputs.near_duplicates)
    assert grouping
    if len(set(runner.get(grouping.groups)) - {-1}) >= MIN_TEST_ITEMS:
        rest = replace(experiment, plan_grouping=lambda: grouping).run(
            runner, ["bleu", result.primary[0]]
        )
        rows.append(["without near-duplicates", (~is_near).sum(), *_summarise_result(rest)])
    return pd.DataFrame(rows, columns=["test_set", "sentences", "baseline_bleu", *_SLOPE_COLUMNS])


def describe_near_duplicates(table: pd.DataFrame) -> list[str]:
    """Return a finding, unless under 1 % of the test sentences are near-duplicates."""
    definition = (
        "near-duplicates: their source differs from a training sentence in at most one token in "
        f"{TOKENS_PER_EDIT}"
    )
    if len(table) == 1:
        return [f"Too few test sentences are left to score without the {definition}."]
    whole, rest = table.iloc[0], table.iloc[1]
    if (percent := 100 * (1 - rest["sentences"] / whole["sentences"])) < 1:
        return []
    text = (
        f"{percent:.0f} % of the test sentences are {definition}. Without them, the baseline "
        f"scores {rest['baseline_bleu']:.2f} BLEU in place of {whole['baseline_bleu']:.2f}"
    )
    if pd.notna(rest["slope"]):
        text += f", and a point adds {format_estimate(Estimate(*rest[_SLOPE_COLUMNS]), 'BLEU')}"
    return [f"{text}."]
