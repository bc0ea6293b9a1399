"""Each system of a results table against a baseline."""

import numpy as np
import pandas as pd

from drm_core.nlp.metrics.registry import METRICS
from drm_core.statistics.baseline import compare_with_baselines
from drm_core.statistics.resampling import Scores, average_runs
from drm_core.statistics.samples import Sample, select_sample
from drm_core.statistics.significance import adjust_holm, compute_randomisation_p
from drm_core.studies.results_table.outputs import SEED, SystemScores
from drm_core.studies.results_table.translations import Translations
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

CORRECTED_COLUMNS = ["difference", "corrected_low", "corrected_high", "p_bonferroni"]


def list_plain_names(systems: SystemScores) -> list[str]:
    """Return the names without the suffix that tells one system's groups apart."""
    pairs = zip(systems.names, systems.groups, strict=True)
    return [name.removesuffix(f" ({group})") for name, group in pairs]


def select_baselines(
    systems: SystemScores, metric: str, baseline: str | None
) -> tuple[Sample, Array]:
    """Return the systems that have `metric`, and the index among them of each one's baseline.

    By default, a group's baseline is its system called "baseline", or else its first.
    """
    sample = select_sample([systems.scores[metric]], systems.groups)
    baselines = np.unique(sample.groups, return_index=True)[1]
    names = list_plain_names(systems)
    for index, system in enumerate(sample.indices):
        is_default = not baseline and names[system].lower() == "baseline"
        if is_default or baseline in (names[system], systems.names[system]):
            baselines[sample.groups[index]] = index
    return sample, baselines[sample.groups]


def check_comparisons(
    systems: SystemScores, metric: str, baseline: str | None, source: str
) -> None:
    """Raise InputError unless a system can be compared on `metric` with the named baseline."""
    sample, baselines = select_baselines(systems, metric, baseline)
    compared = np.flatnonzero(baselines != np.arange(len(baselines)))
    if not len(compared):
        scope = " in one group" if len(set(systems.groups)) > 1 else ""
        raise InputError(f"{source} has no two systems with {metric}{scope} to compare.")
    names = list_plain_names(systems)
    for system in np.unique(sample.indices[baselines[compared]]):
        if baseline and baseline not in (names[system], systems.names[system]):
            group = systems.groups[system]
            scope = f" in the group {str(group)!r}" if len(set(systems.groups)) > 1 else ""
            raise InputError(f"{source} has no {metric} for --baseline {baseline!r}{scope}.")


def _adjust_p_values(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(p_holm=table.groupby("metric")["p"].transform(adjust_holm))


def compute_differences(
    systems: SystemScores, metrics: list[str], baseline: str | None
) -> pd.DataFrame:
    """Return differences.csv. The intervals and p values cover segments and runs."""
    rows = []
    for metric in metrics:
        sample, baselines = select_baselines(systems, metric, baseline)
        names = systems.names[sample.indices]
        rows += [
            (names[row.system], names[row.baseline], metric, *row.plain, *row.corrected[1:])
            for row in compare_with_baselines(sample.scores[0], baselines)
        ]
    columns = ["system", "baseline", "metric", "difference", "low", "high", "p"]
    return _adjust_p_values(pd.DataFrame(rows, columns=columns + CORRECTED_COLUMNS[1:]))


def _compute_spreads(scores: Scores) -> dict[str, Array]:
    assert scores.resampled is not None
    s_opt = pd.DataFrame(scores.runs).std(axis=1).to_numpy()
    return {"s_sel": average_runs(scores.resampled.std(axis=0, ddof=1)), "s_opt": s_opt}


def compute_significance(
    systems: SystemScores, baseline: str | None, translations: Translations, outputs: list[Array]
) -> pd.DataFrame:
    """Return significance.csv, MultEval's table. `outputs` has each system's output indices."""
    tables = []
    for metric in translations.metrics:
        sample, baselines = select_baselines(systems, metric, baseline)
        statistics = [translations.average_statistics(metric, outputs[i]) for i in sample.indices]
        p_values = [
            np.nan
            if index == other
            else compute_randomisation_p(
                statistics[index][None, None], statistics[other][None], METRICS[metric].score, SEED
            )[0]
            for index, other in enumerate(baselines)
        ]
        scores = sample.scores[0]
        columns = {"system": systems.names[sample.indices], "metric": metric, "mean": scores.means}
        tables.append(pd.DataFrame(columns | _compute_spreads(scores) | {"p": p_values}))
    return _adjust_p_values(pd.concat(tables, ignore_index=True))
