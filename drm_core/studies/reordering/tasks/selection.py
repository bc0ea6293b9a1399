"""Choosing among a study's systems on the tuning set, so that the test set stays unseen."""

import pandas as pd

from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.pipeline.runner import Runner
from drm_core.studies.reordering.tasks.predictors import CONTROL, UPPER_BOUND
from drm_core.studies.reordering.tasks.systems import SystemPlan

# It alone tunes on the whole tuning set, so `drm translate` uses its weights by default.
SELECTION_RUN = 1


def load_tuning_bleu(plan: SystemPlan, runner: Runner) -> pd.Series:
    """Return the tuning set's BLEU of each system but the controls and oracles."""
    names = [n for n, each in plan.predictors.items() if each.kind not in (CONTROL, UPPER_BOUND)]
    outputs = {name: plan.plan_tuning(name, SELECTION_RUN)["bleu"] for name in [BASELINE, *names]}
    return pd.Series(runner.get(outputs), name="tuning_bleu")
