"""The tables with a row for each system."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from drm_core.components.classifier.component import PAPER
from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.reordering.catalogue import BASELINE, NUMBERS, TABLE_4
from drm_core.nlp.reordering.controls import CONSTANT, LADDER
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.statistics.agreement import compute_agreement_grid
from drm_core.statistics.baseline import tabulate_significance
from drm_core.statistics.contrasts import estimate_differences
from drm_core.statistics.significance import adjust_holm
from drm_core.studies.reordering.families import PAPER_METRICS
from drm_core.utils.arrays import Array

_ALL_INTRINSIC = [*PAPER_METRICS, "balanced_accuracy", "mcc", "auc", "log_loss", "brier"]


def build_run_table(result: ExperimentResult, classifiers: pd.DataFrame) -> pd.DataFrame:
    table = result.tabulate_runs().merge(classifiers, on="system", how="left")
    metrics = [*PAPER_METRICS, *result.extrinsic]
    scores = {name: result.scores[name].runs.ravel() for name in result.intrinsic}
    columns = ["system", "pair_type", "features", "fraction", "run", *metrics, "kind"]
    return table.assign(**scores).fillna({"kind": BASELINE})[columns]


def _estimate_gains(result: ExperimentResult, column: str, reference: str) -> dict[str, Array]:
    """Each system's BLEU over `reference`, with its 95 % interval and p over sentences and runs."""
    estimates = estimate_differences(result.scores["bleu"], *result.find_rows([reference]))
    names = column, "gain_low", "gain_high", "gain_p"
    return dict(zip(names, np.array(estimates).T, strict=True))


def build_system_means(result: ExperimentResult, systems: pd.DataFrame) -> pd.DataFrame:
    means = systems.groupby("system", sort=False).agg(
        {"kind": "first", "pair_type": "first"} | dict.fromkeys(PAPER_METRICS, "mean")
    )
    means = means.assign(**{name: result.scores[name].means for name in result.extrinsic})
    means.insert(0, "number", pd.Series(NUMBERS, dtype="Int64"))
    return means.assign(**_estimate_gains(result, "bleu_gain", BASELINE)).reset_index()


def build_significance_table(
    result: ExperimentResult, means: pd.DataFrame, p_values: Mapping[str, Array]
) -> pd.DataFrame:
    """The paper's systems are one family of tests, and the others are another."""
    families, is_baseline = (means["kind"] == PAPER).to_numpy(), result.names == BASELINE
    tables = [
        tabulate_significance(
            result.names, metric, result.scores[metric], np.where(is_baseline, np.nan, p), families
        )
        for metric, p in p_values.items()
    ]
    return pd.concat(tables, ignore_index=True)


def build_ladder_table(result: ExperimentResult, means: pd.DataFrame, p: Array) -> pd.DataFrame:
    """`p` tests each system's BLEU against that of CONSTANT."""
    p = np.where(means["system"].isin(LADDER[1:]), p, np.nan)
    columns = _estimate_gains(result, "gain_over_constant", CONSTANT)
    columns |= {"p": p, "p_holm": adjust_holm(p)}
    table = means.assign(**columns).set_index("system").loc[LADDER]
    return table[["kind", *PAPER_METRICS, "bleu", *columns]].reset_index()


def join_scores(
    names: Iterable[str], classifiers: pd.DataFrame, means: pd.DataFrame
) -> pd.DataFrame:
    """Return the design and the scores of the classifiers `names`, and their systems' scores."""
    design = ["system", "pair_type", "features", "fraction", "training_pairs"]
    translation = ["system", "bleu", "bleu_gain", "gain_low", "gain_high", "ter", "chrf"]
    table = classifiers[classifiers["system"].isin(names)]
    return table.reindex(columns=[*design, *PAPER_METRICS, "log_loss"]).merge(means[translation])


def build_metric_agreement(classifiers: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    groups = np.array([PAIR_TYPES[spec.pair_type] for spec in TABLE_4.values()])
    intrinsic = classifiers.set_index("system").loc[list(TABLE_4), _ALL_INTRINSIC]
    extrinsic = means.set_index("system").loc[list(TABLE_4), list(METRICS)]
    lower = {"log_loss", "brier", *(name for name, each in METRICS.items() if each.lower_is_better)}
    return compute_agreement_grid(intrinsic, extrinsic, groups, frozenset(lower))
