"""Choosing among a study's systems on the tuning set, so that the test set stays unseen."""

import pandas as pd

from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.reordering.catalogue import BASELINE
from drm_core.studies.reordering.tasks.predictors import CONTROL, UPPER_BOUND
from drm_core.studies.reordering.tasks.systems import SHARED_KIND, SystemPlan
from drm_core.translation.selection import compute_bleu

SELECTION_RUN = 1  # also the run whose weights `drm translate` uses by default


def _list_candidates(plan: SystemPlan) -> list[str]:
    names = [
        name
        for name, predictor in plan.predictors.items()
        if predictor.kind not in (CONTROL, UPPER_BOUND, SHARED_KIND)
    ]
    return [BASELINE, *names]


def plan_tuning_bleu(plan: SystemPlan) -> TaskOutput:
    outputs = [
        plan.plan_translations(name, SELECTION_RUN, split="tune") for name in _list_candidates(plan)
    ]
    return create_task(
        "scoring",
        compute_bleu,
        outputs=outputs,
        references=plan.data.plan_target("tune"),
        words=plan.data.corpus["words"],
    )


def load_tuning_bleu(plan: SystemPlan, runner: Runner) -> pd.Series:
    """Return the tuning set's BLEU of each system but the controls and oracles."""
    return pd.Series(runner.get(plan_tuning_bleu(plan)), _list_candidates(plan), name="tuning_bleu")
