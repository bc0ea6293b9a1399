"""Tables of the systems' scores and of the differences between them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from drm_core.nlp.estimation.catalogue import MEAN, PAPER_SCORES
from drm_core.nlp.estimation.partition import TEST, Partition
from drm_core.nlp.estimation.validation import Fit
from drm_core.statistics.predictions import RESAMPLES, PredictionScores, StudentEstimate
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.utils.arrays import Array

EQUIVALENT, DIFFERENT, UNDECIDED = "equivalent", "different", "undecided"
_METRICS = "rmse", "pearson_r"


class SystemScores:
    """Several systems' scores on the same test segments."""

    def __init__(
        self,
        fits: Mapping[str, Fit],
        labels: Array,
        partition: Partition,
        seed: int,
        resample_count: int = RESAMPLES,
    ) -> None:
        is_tested = (partition.splits == TEST).any(axis=0)
        self._fits, self._labels = fits, labels[is_tested]
        self.predictions = {name: fit.predictions[is_tested] for name, fit in fits.items()}
        units, jackknife = partition.units, None
        if len(partition.splits) > 1:
            units = (partition.splits == TEST).argmax(axis=0)
            jackknife = np.array([fit.jackknife for fit in fits.values()])[..., is_tested]
        predictions = np.array(list(self.predictions.values()))
        self.bootstrap = PredictionScores(
            predictions, self._labels, units[is_tested], seed, resample_count, jackknife
        )

    def estimate(self, metric: str, system: str, other: str | None = None) -> StudentEstimate:
        """Estimate the score of `system`, minus that of `other` if there is one."""
        weights = np.array([(name == system) - (name == other) for name in self._fits], float)
        return self.bootstrap.estimate_contrast(metric, weights)

    def tabulate_scores(self) -> pd.DataFrame:
        """Return RMSE and r with 95 % intervals, a row for each system."""
        table = pd.DataFrame({name: self.bootstrap.scores[name].means for name in _METRICS})
        for metric in _METRICS:
            intervals = [self.estimate(metric, name).compute_interval() for name in self._fits]
            table[[f"{metric}_low", f"{metric}_high"]] = intervals
        return table

    def tabulate_systems(self, with_paper: bool) -> pd.DataFrame:
        table = pd.DataFrame({"system": list(self._fits)}).join(self.tabulate_scores())
        # In cross-validation, the mean varies between folds but estimates nothing.
        has_r = np.array([name != MEAN and np.ptp(y) > 0 for name, y in self.predictions.items()])
        table.loc[~has_r, table.filter(like="pearson_r").columns] = np.nan
        paper_scores = PAPER_SCORES if with_paper else {}
        table[["paper_rmse", "paper_pearson_r"]] = [
            paper_scores.get(name, (np.nan, np.nan)) for name in self._fits
        ]
        tunings = [fit.tuning for fit in self._fits.values()]
        table["dev_rmse"] = [tuning["dev_rmse"].mean() for tuning in tunings]
        for name in ("cost", "epsilon", "gamma"):
            table[name] = [np.quantile(tuning[name], 0.5, method="lower") for tuning in tunings]
        for name, correlate in (
            ("spearman_rho", stats.spearmanr),
            ("kendall_tau", stats.kendalltau),
        ):
            table[name] = [
                correlate(estimates, self._labels).statistic if is_defined else np.nan
                for estimates, is_defined in zip(self.predictions.values(), has_r, strict=True)
            ]
        return table

    def tabulate_comparisons(self, pairs: list[tuple[str, str]]) -> pd.DataFrame:
        rows = [
            (metric, *pair, gain.value, *gain.compute_interval(), gain.compute_difference_p())
            for metric in _METRICS
            for pair in pairs
            if metric == "rmse" or MEAN not in pair
            for gain in [self.estimate(metric, *pair)]
        ]
        columns = ["metric", "system_a", "system_b", "difference", "low", "high", "p"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(p_holm=table.groupby("metric")["p"].transform(adjust_holm))

    def tabulate_equivalence(self, pairs: list[tuple[str, str]], margin: float) -> pd.DataFrame:
        rows = []
        for pair in pairs:
            gain = self.estimate("pearson_r", *pair)
            p, difference_p = gain.compute_equivalence_p(margin), gain.compute_difference_p()
            verdict = EQUIVALENT if p < ALPHA else DIFFERENT if difference_p < ALPHA else UNDECIDED
            interval = gain.compute_interval(90)
            rows.append((*pair, gain.value, *interval, margin, p, verdict, difference_p))
        columns = ["system_a", "system_b", "difference", "low", "high", "margin", "p", "verdict"]
        return pd.DataFrame(rows, columns=[*columns, "difference_p"])
