"""Classifiers' scores on bootstrap samples of the test sentences."""

import numpy as np

from drm_core.reordering.evaluation import Evaluation, score_confusions
from drm_core.statistics.resampling import Scores, resample_scores
from drm_core.utils.arrays import Array


def resample_evaluations(evaluations: list[Evaluation], metric: str, seed: int) -> Scores:
    """`metric` is `log_loss`, or a score of the confusion matrix, from 0 to 1."""
    statistics = np.stack(
        [np.column_stack([each.confusions, each.log_losses]) for each in evaluations]
    )

    def score_totals(totals: Array) -> Array:
        if metric == "log_loss":
            return totals[..., -1] / np.maximum(totals[..., :-1].sum(axis=-1), 1)
        return score_confusions(totals[..., :-1].round())[metric]

    return resample_scores(statistics[:, None], score_totals, seed)
