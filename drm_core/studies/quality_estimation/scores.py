"""Tables of the systems' scores and of the differences between them."""

import numpy as np
import pandas as pd
from scipy import stats

from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.estimation.catalogue import MEAN, PAPER_SCORES
from drm_core.nlp.estimation.validation import Fit
from drm_core.statistics.contrasts import compute_equivalence_p, estimate_contrasts
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.utils.arrays import Array

EQUIVALENT, DIFFERENT, UNDECIDED = "equivalent", "different", "undecided"
_DIFFERENCE_COLUMNS = ["system_a", "system_b", "difference", "low", "high"]


def _tabulate_scores(result: ExperimentResult, metrics: list[str]) -> pd.DataFrame:
    """Return a row for each variant: its `metrics`, and then their 95 % intervals."""
    table = pd.DataFrame({name: result.scores[name].means for name in metrics})
    for name in metrics:
        estimates = estimate_contrasts(result.scores[name], np.eye(len(table)))
        table[[f"{name}_low", f"{name}_high"]] = np.array(estimates)[:, 1:3]
    return table


def tabulate_curve(result: ExperimentResult) -> pd.DataFrame:
    f1, scores = _tabulate_scores(result, ["f1"]), _tabulate_scores(result, [*result.extrinsic])
    sizes = pd.DataFrame({"train_size": result.names.astype(int)})
    return pd.concat([sizes, f1.pop("f1"), scores, f1], axis=1)


def tabulate_systems(
    result: ExperimentResult, fits: list[Fit], predictions: pd.DataFrame, with_paper: bool
) -> pd.DataFrame:
    """`predictions` has a column for each system, and the column `label`."""
    table = result.variants[["system"]].join(_tabulate_scores(result, [*result.extrinsic]))
    # In cross-validation, the mean varies between folds but estimates nothing.
    has_r: Array = np.array([n != MEAN and np.ptp(predictions[n]) > 0 for n in result.names])
    table.loc[~has_r, table.filter(like="pearson_r").columns] = np.nan
    paper_scores = PAPER_SCORES if with_paper else {}
    table[["paper_rmse", "paper_pearson_r"]] = [
        paper_scores.get(name, (np.nan, np.nan)) for name in result.names
    ]
    table["dev_rmse"] = [fit.tuning["dev_rmse"].mean() for fit in fits]
    for name in ("cost", "epsilon", "gamma"):
        table[name] = [np.quantile(fit.tuning[name], 0.5, method="lower") for fit in fits]
    for name, correlate in (("spearman_rho", stats.spearmanr), ("kendall_tau", stats.kendalltau)):
        table[name] = [
            correlate(predictions[system], predictions["label"]).statistic if has_value else np.nan
            for system, has_value in zip(result.names, has_r, strict=True)
        ]
    return table


def tabulate_comparisons(result: ExperimentResult, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    rows = [
        (metric, *pair, *result.estimate_difference(metric, *pair))
        for metric in result.extrinsic
        for pair in pairs
        if metric == "rmse" or MEAN not in pair
    ]
    table = pd.DataFrame(rows, columns=["metric", *_DIFFERENCE_COLUMNS, "p"])
    return table.assign(p_holm=table.groupby("metric")["p"].transform(adjust_holm))


def tabulate_equivalence(
    result: ExperimentResult, pairs: list[tuple[str, str]], margin: float
) -> pd.DataFrame:
    rows = []
    for pair in pairs:
        gain = result.estimate_difference("pearson_r", *pair, alpha=2 * ALPHA)
        scores = result.scores["pearson_r"].select_systems(result.find_rows(pair))
        p = compute_equivalence_p(scores, np.array([1, -1]), margin)
        verdict = EQUIVALENT if p < ALPHA else DIFFERENT if gain.is_significant else UNDECIDED
        rows.append((*pair, *gain[:3], margin, p, verdict, gain.p))
    columns = [*_DIFFERENCE_COLUMNS, "margin", "p", "verdict", "difference_p"]
    return pd.DataFrame(rows, columns=columns)
