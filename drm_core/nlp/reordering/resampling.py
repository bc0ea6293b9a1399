"""Classifiers' scores on bootstrap samples of the test sentences."""

import numpy as np

from drm_core.nlp.reordering.evaluation import ClassifierScores as Evaluation
from drm_core.nlp.reordering.evaluation import score_confusions
from drm_core.statistics.resampling import Scores, resample_scores
from drm_core.utils.arrays import Array


def resample_evaluations(evaluations: list[list[Evaluation]], metric: str, seed: int) -> Scores:
    """Score `evaluations` [systems][runs] by `log_loss`, or by a confusion score from 0 to 1."""
    statistics = np.array(
        [
            [np.column_stack([run.confusions, run.log_losses]) for run in runs]
            for runs in evaluations
        ]
    )

    def score_totals(totals: Array) -> Array:
        if metric == "log_loss":
            return totals[..., -1] / np.maximum(totals[..., :-1].sum(axis=-1), 1)
        return score_confusions(totals[..., :-1].round())[metric]

    return resample_scores(statistics, score_totals, seed)
