"""The tables with a row for each classifier or system."""

import statistics
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.reordering.catalogue import BASELINE, NUMBERS, RICH, TABLE_4
from drm_core.nlp.reordering.controls import CONSTANT, LADDER
from drm_core.nlp.reordering.curve import CURVE_STRONGEST
from drm_core.nlp.reordering.evaluation import ClassifierScores as Evaluation
from drm_core.pipeline.tasks import TaskOutput
from drm_core.statistics.contrasts import estimate_differences
from drm_core.statistics.resampling import Scores
from drm_core.statistics.significance import adjust_holm, compute_spreads
from drm_core.studies.reordering.tasks.curve import list_curve_specs
from drm_core.studies.reordering.tasks.models import plan_language_model
from drm_core.studies.reordering.tasks.predictors import PAPER, count_training_pairs
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study

INTRINSIC = ["accuracy", "macro_f1"]
EXTRINSIC = [name for name, metric in METRICS.items() if not metric.is_exploratory]
LOWER_IS_BETTER = frozenset(
    {"log_loss", "brier", *(name for name, metric in METRICS.items() if metric.lower_is_better)}
)


def average_score(evaluations: list[Evaluation], score: str) -> float:
    return statistics.mean(each.scores[score] for each in evaluations)  # a count stays an int


def build_classifier_table(study: Study) -> pd.DataFrame:
    specs = TABLE_4 | {name: specs[0] for name, specs in list_curve_specs(study.data).items()}
    specs[RICH] = specs[CURVE_STRONGEST]
    rows = []
    for name, evaluations in study.evaluations.items():
        predictor = study.plan.predictors[name]
        rows.append(
            {"number": NUMBERS.get(name), "system": name, "kind": predictor.kind}
            | (specs[name]._asdict() if name in specs else {})
            | {"pair_type": "+".join(predictor.pair_types)}
            | {"training_pairs": count_training_pairs(study.runner, predictor)}
            | {score: average_score(evaluations, score) for score in evaluations[0].scores}
        )
    # These columns exist even if `systems` selects no classifier that fills them.
    columns = ["number", "system", "kind", "pair_type", "features", "fraction", "training_pairs"]
    table = pd.DataFrame(rows)
    table = table.reindex(columns=list(dict.fromkeys([*columns, *INTRINSIC, *table.columns])))
    texts = dict.fromkeys(["system", "kind", "pair_type", "features"], "str")
    return table.astype({"number": "Int64", "training_pairs": "Int64", **texts})


def build_model_sizes(study: Study) -> pd.DataFrame:
    rule_scores, lm = study.runner.get(
        [study.plan.model_plan.rule_scores, plan_language_model(study.data)]
    )
    rows = [("rules that can apply to the tuning and test sets", len(rule_scores))]
    for order, count in enumerate(lm.ngram_counts, 1):
        note = " (too little text to estimate discounts: 0.5, 1 and 1.5 were used)"
        rows.append((f"{order}-grams{note if order in lm.fallback_orders else ''}", count))
    if extra := study.data.lm_text:
        added, removed = study.runner.get([extra["added"], extra["held_out"]])
        rows += [("lines added from lm_text", added), ("left out as references", removed)]
    return pd.DataFrame(rows, columns=["part", "count"])


def _list_scores(study: Study) -> dict[str, Scores]:
    return study.scores | {"sacrebleu": study.standard_scoring.scores}


def _list_runs(study: Study) -> pd.DataFrame:
    return pd.DataFrame(list(study.plan.outputs), columns=["system", "run"])


def build_run_table(study: Study) -> pd.DataFrame:
    scores = {name: scores.runs.ravel() for name, scores in _list_scores(study).items()}
    table = _list_runs(study).assign(**scores).merge(study.classifiers, on="system", how="left")
    for metric in INTRINSIC:
        values = [each.scores[metric] for runs in study.evaluations.values() for each in runs]
        table.loc[table["system"] != BASELINE, metric] = np.array(values)
    columns = ["system", "pair_type", "features", "fraction", "run", *INTRINSIC, *scores, "kind"]
    return table.fillna({"kind": BASELINE})[columns]


def build_weight_table(study: Study) -> pd.DataFrame:
    weights = study.runner.get([study.plan.plan_weights(*run) for run in study.plan.outputs])
    # The model's class names its features, so nothing need be loaded.
    names = study.plan.model_plan.model.feature_names
    return _list_runs(study).join(pd.DataFrame(weights, columns=list(names)))


def build_system_means(study: Study) -> pd.DataFrame:
    means = study.systems.groupby("system", sort=False).agg(
        {"kind": "first", "pair_type": "first"} | dict.fromkeys(INTRINSIC, "mean")
    )
    means = means.assign(**{name: scores.means for name, scores in _list_scores(study).items()})
    means.insert(0, "number", pd.Series(NUMBERS, dtype="Int64"))
    return means.assign(**estimate_bleu_gains(study, "bleu_gain", BASELINE)).reset_index()


def estimate_bleu_gains(study: Study, column: str, reference: str) -> dict[str, Array]:
    """Each system's gain over `reference`, with its 95 % interval and p over sentences and runs."""
    estimates = estimate_differences(study.scores["bleu"], study.plan.names.index(reference))
    return dict(
        zip([column, "gain_low", "gain_high", "gain_p"], np.array(estimates).T, strict=True)
    )


def _adjust_p_values(
    study: Study, outputs: list[TaskOutput], families: pd.Series
) -> dict[str, pd.Series]:
    """Apply Holm's correction within each of `families`. A system without a family gets no p."""
    p = pd.Series(np.concatenate(study.runner.get(outputs))).where(families.notna())
    return {"p": p, "p_holm": p.groupby(families.fillna("")).transform(adjust_holm)}


def build_significance_table(study: Study) -> pd.DataFrame:
    means, tables = study.system_means, []
    families = means["kind"].where(means["kind"] == PAPER, "other")
    families = families.where(means["system"] != BASELINE)
    for metric in EXTRINSIC:
        s_sel, s_opt = compute_spreads(study.scores[metric])
        columns = {"metric": metric, "mean": means[metric], "s_sel": s_sel, "s_opt": s_opt}
        columns |= _adjust_p_values(study, study.scoring.plan_p_values(metric, BASELINE), families)
        tables.append(means[["system"]].assign(**columns))
    return pd.concat(tables, ignore_index=True)


def build_ladder_table(study: Study) -> pd.DataFrame:
    if not study.has_systems(LADDER):
        raise InputError("The ladder needs `ladder: true`, and all its rungs among `systems`.")
    means = study.system_means
    families = pd.Series("ladder", means.index).where(means["system"].isin(LADDER[1:]))
    columns = {
        **estimate_bleu_gains(study, "gain_over_constant", CONSTANT),
        **_adjust_p_values(study, study.scoring.plan_p_values("bleu", CONSTANT), families),
    }
    rungs = means.assign(**columns).set_index("system").loc[LADDER]
    return rungs[["kind", *INTRINSIC, "bleu", *columns]].reset_index()
