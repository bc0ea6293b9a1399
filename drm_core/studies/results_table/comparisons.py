"""Each system of a results table against a baseline."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from drm_core.metrics.registry import METRICS
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.contrasts import estimate_contrasts
from drm_core.statistics.resampling import Scores, average_runs
from drm_core.statistics.samples import Sample
from drm_core.statistics.significance import adjust_holm, compute_randomisation_p
from drm_core.studies.results_table.translations import Translations
from drm_core.utils.arrays import Array


def _iterate_samples(
    analysis: Analysis, baseline: str | None
) -> Iterator[tuple[str, Sample, Array]]:
    """Also yield each system's baseline: `baseline` in its group, or else the group's first."""
    for metric in analysis.extrinsic:
        sample = analysis.select_sample(metric)
        baselines = np.unique(sample.groups, return_index=True)[1]
        for index, system in enumerate(sample.indices):
            if analysis.systems[system] in (baseline, f"{baseline} ({analysis.groups[system]})"):
                baselines[sample.groups[index]] = index
        yield metric, sample, baselines[sample.groups]


def _adjust_p_values(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(p_holm=table.groupby("metric")["p"].transform(adjust_holm))


def compute_differences(analysis: Analysis, baseline: str | None) -> pd.DataFrame:
    """Return differences.csv. The intervals and p values cover segments and runs."""
    rows = []
    for metric, sample, baselines in _iterate_samples(analysis, baseline):
        names, identity = analysis.systems[sample.indices], np.eye(len(baselines))
        estimates = estimate_contrasts(sample.scores[0], identity - identity[baselines])
        rows += [
            (names[index], names[baselines[index]], metric, *estimate)
            for index, estimate in enumerate(estimates)
            if index != baselines[index]
        ]
    columns = ["system", "baseline", "metric", "difference", "low", "high", "p"]
    return _adjust_p_values(pd.DataFrame(rows, columns=columns))


def _compute_spreads(scores: Scores) -> dict[str, Array]:
    assert scores.resampled is not None
    s_opt = pd.DataFrame(scores.runs).std(axis=1).to_numpy()
    return {"s_sel": average_runs(scores.resampled.std(axis=0, ddof=1)), "s_opt": s_opt}


def compute_significance(
    analysis: Analysis, baseline: str | None, translations: Translations, outputs: list[Array]
) -> pd.DataFrame:
    """Return significance.csv, MultEval's table. `outputs` has each system's output indices."""
    tables = []
    for metric, sample, baselines in _iterate_samples(analysis, baseline):
        statistics = [translations.average_statistics(metric, outputs[i]) for i in sample.indices]
        p_values = [
            np.nan
            if index == other
            else compute_randomisation_p(
                statistics[index][None, None],
                statistics[other][None],
                METRICS[metric].score,
                analysis.seed,
            )[0]
            for index, other in enumerate(baselines)
        ]
        scores = sample.scores[0]
        columns = {
            "system": analysis.systems[sample.indices],
            "metric": metric,
            "mean": scores.means,
        }
        tables.append(pd.DataFrame(columns | _compute_spreads(scores) | {"p": p_values}))
    return _adjust_p_values(pd.concat(tables, ignore_index=True))
