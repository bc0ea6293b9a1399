"""Quality estimation against parser accuracy, along one side's learning curve."""

import numpy as np
import pandas as pd

from drm_core.nlp.syntax.constituency.parseval import compute_f1
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.contrasts import estimate_contrasts
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import resample_scores
from drm_core.studies.quality_estimation.scores import SystemScores
from drm_core.utils.arrays import Array


class AccuracyCurve:
    def __init__(
        self, train_sizes: list[int], bracket_counts: Array, scores: SystemScores, seed: int
    ) -> None:
        """`bracket_counts` is [parsers, test trees, 3], and `scores` has a system for each."""
        self._scores, self._seed = scores, seed
        # Another seed: the treebank's test trees are independent of the segments.
        self._f1 = resample_scores(bracket_counts[:, None], compute_f1, seed + 1)
        self.effects = Effects(
            np.array(train_sizes), {"f1": self._f1}, scores.bootstrap.scores, frozenset({"rmse"})
        )

    def tabulate_points(self) -> pd.DataFrame:
        sizes = self.effects.systems
        f1 = pd.DataFrame(estimate_contrasts(self._f1, np.eye(len(sizes))))
        table = pd.DataFrame({"train_size": sizes, "f1": self._f1.means})
        table = table.join(self._scores.tabulate_scores())
        return table.assign(f1_low=f1["low"], f1_high=f1["high"])

    def tabulate_correlations(self) -> pd.DataFrame:
        effects, groups = self.effects, np.zeros(len(self.effects.systems))
        scores = effects.intrinsic, effects.extrinsic
        return Analysis(effects.systems, groups, *scores, seed=self._seed).correlations
