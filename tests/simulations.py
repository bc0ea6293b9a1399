"""Seeded experiments whose truth is known. benchmarks/calibration.py runs many more of them."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from drm_core import ResultsTable
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import FITTED, TOP, Design, ExperimentResult, Terms
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.reordering.evaluation import score_confusions
from drm_core.pipeline.tasks import map_leaves
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import resample_scores
from drm_core.systems.translation.pipeline import resolve_value

SLOPE = 0.06
GROUPS = np.repeat(["hd", "dd"], 9)


def resample_averages(values, seed=1, count=1000):
    """Return the Scores of the means of `values` [systems, runs, segments]."""
    size = values.shape[2]
    return resample_scores(values[..., None], lambda totals: totals[..., 0] / size, seed, count)


def summarise_trials(estimates, truth):
    """`width_ratio` compares with the interval for a known standard deviation of the estimate."""
    value, low, high, p = np.transpose(estimates)
    return {
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "width_ratio": np.mean(high - low) / (2 * 1.96 * value.std(ddof=1)),
        "significant": np.mean(p < 0.05),
    }


class Curve(NamedTuple):
    """Classifiers that share each tuning run's weights, and agree on most sentences."""

    slope: float = SLOPE
    span: float = 16  # in points of accuracy
    run_spread: float = 0.1  # of a run's slope, relative to SLOPE
    scatter: float = 0.0  # of the systems' true scores about the line
    tuning_noise: float = 0.0  # of each system's run on its own
    run_count: int = 3

    def draw_segments(self, rng, size, accuracies=None):
        """Return intrinsic [systems, 1, size] and extrinsic [systems, runs, size] scores."""
        accuracies = np.linspace(90 - self.span, 90, 10) if accuracies is None else accuracies
        shape = len(accuracies), self.run_count, 1
        is_right = (100 * rng.random(size) < accuracies[:, None])[:, None]
        is_right ^= rng.random(is_right.shape) < 0.01
        gains = 100 * rng.normal(self.slope, SLOPE * self.run_spread, shape[1:])
        gains = gains + rng.normal(0, 8, size) + rng.normal(0, 4, (self.run_count, size))
        y = rng.normal(30, 20, size) + rng.normal(0, 0.3, shape[1:]) + is_right * gains
        y += rng.normal(0, self.scatter, (shape[0], 1, 1)) + rng.normal(0, self.tuning_noise, shape)
        return 100.0 * is_right, y

    def simulate(self, seed, size=1000):
        x, y = (
            resample_averages(values, count=200)
            for values in self.draw_segments(np.random.default_rng(seed), size)
        )
        return Effects(np.arange(10), {"x": x}, {"y": y})


CURVES = {
    "shared weights": Curve(),
    "slope varies between runs": Curve(run_spread=0.4),
    "one run": Curve(run_spread=0, run_count=1),
    "own weights": Curve(span=4, tuning_noise=0.15),
    "scatter about the line": Curve(scatter=0.2),
}
NULL_CURVES = {
    "no effect": Curve(slope=0),
    "equal classifiers": Curve(span=0),
    "unrelated system differences": Curve(slope=0, scatter=0.3),
}


def measure_power(curve, gain, size, trial_count):
    """Return how often a paired z test finds that `gain` in accuracy improves one run."""
    rng, accuracies, wins = np.random.default_rng(0), np.array([74, 74 + gain / 0.98]), 0
    for _ in range(trial_count):
        worse, better = curve._replace(run_count=1).draw_segments(rng, size, accuracies)[1][:, 0]
        wins += (better - worse).mean() > 1.96 * (better - worse).std() / np.sqrt(size)
    return wins / trial_count


class Layout(NamedTuple):
    """A results table. The noise terms are standard deviations of the extrinsic score."""

    system_count: int = 12
    seed_count: int = 3
    step_count: int = 1
    segment_count: int = 1
    system_noise: float = 0.0
    shared_seed_noise: float = 0.0
    run_noise: float = 0.3
    intrinsic_noise: float = 0.0  # of a run's intrinsic score, in its own units

    def _draw_scores(self, rng):
        """Return x, y with the slope 1, and y without an effect."""
        shape = systems, seeds, steps, segments = self[:4]
        system, _, step, _ = np.indices(shape)
        x = 2 * system / systems + step / steps
        y = rng.normal(0, self.system_noise, (systems, 1, 1, 1)) + np.zeros(shape)
        y += rng.normal(0, self.shared_seed_noise, (seeds, 1, 1))
        y += rng.normal(0, self.run_noise, (systems, seeds, 1, 1))
        if steps > 1:  # each run drifts
            y += rng.normal(0, 0.15, (systems, seeds, steps, 1)).cumsum(axis=2)
        if segments > 1:  # some segments are harder, and some respond more to the component
            y += rng.normal(0, 5, segments) + x * rng.normal(0, 1, segments)
            y += rng.normal(0, 2, (systems, 1, 1, segments)) + rng.normal(0, 1, shape)
        measured = x + rng.normal(0, self.intrinsic_noise, (systems, seeds, 1, 1))
        return measured, x + y, y

    def simulate(self, seed, count):
        """Return `count` independent estimates of the slope 1, and as many of the slope 0."""
        rng, roles = np.random.default_rng(seed), ["system", "seed", "step", "segment"]
        columns = dict(zip(roles, np.indices(self[:4]), strict=True))
        names = [[f"{name}{n}" for n in range(count)] for name in "xyz"]
        for trial in zip(*names, strict=True):
            columns |= zip(trial, self._draw_scores(rng), strict=True)
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
        options = {role: role for role in roles if table[role].any() or role == "system"}
        options |= {"scale": "linear", "higher_is_better": [*names[0], *names[1], *names[2]]}
        effects = ResultsTable(table, names[0], names[1] + names[2], **options).effects
        return [
            [effects.fit_line(*pair).slope for pair in zip(names[0], extrinsic, strict=True)]
            for extrinsic in names[1:]
        ]


LAYOUTS = {
    "one row for each system": Layout(seed_count=1),
    "seeds": Layout(),
    "seeds, 6 systems": Layout(6, 5),
    "seeds, systems off the line": Layout(system_noise=0.4),
    "seeds that affect all systems": Layout(shared_seed_noise=0.6),
    "seeds, noisy intrinsic score": Layout(intrinsic_noise=0.25),
    "checkpoints": Layout(8, 3, 10),
    "checkpoints, systems off the line": Layout(8, 3, 10, system_noise=0.5),
    "checkpoints of 6 runs": Layout(1, 6, 20),
    "segments": Layout(10, 1, 1, 200, run_noise=0),
    "segments and seeds": Layout(10, 3, 1, 100),
    "segments, seeds and checkpoints": Layout(6, 2, 4, 50),
}


class StudySegments(NamedTuple):
    """A finished study's statistics for each test sentence, to draw smaller test sets from."""

    confusions: np.ndarray  # [systems, runs, sentences, 4]
    bleu: np.ndarray  # [systems, runs, sentences, statistics]

    @classmethod
    def from_study(cls, study, systems):
        def gather_statistics(metric):
            evaluation = study.experiment.evaluations[metric][0]
            statistics = map_leaves(partial(resolve_value, study.runner), evaluation.statistics)
            return statistics.gather(list(map(evaluation.variants.index, systems)))

        return cls(gather_statistics("accuracy")[..., :4].astype(int), gather_statistics("bleu"))

    def resample(self, sentences=slice(None), count=1000):
        """Return the intrinsic and the extrinsic metrics on `sentences`."""
        confusions = self.confusions[:, :, sentences]
        x = resample_scores(confusions, lambda t: 100 * score_confusions(t)["accuracy"], 1, count)
        y = resample_scores(self.bleu[:, :, sentences], METRICS["bleu"].score, 1, count)
        return {"x": x}, {"y": y}


def simulate_paper(seed, rho, effect, group_gap=0.0, size=100, run_count=3):
    """Return an analysis of 18 systems, and their true scores. The means have noise of about 1."""
    rng = np.random.default_rng(seed)
    truth = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 18).T * [[3], [effect]]
    truth += 100 + group_gap * (GROUPS == "dd")
    difficulty = 20 * rng.normal(size=size)
    # A system's noise on a sentence is shared by its runs, and in part by its classifier.
    noise = 7 * rng.normal(size=(18, 1, size))
    x = truth[0][:, None, None] + difficulty + 0.2 * noise + 8 * rng.normal(size=noise.shape)
    tuning = rng.normal(size=run_count) + rng.normal(size=(18, run_count))
    y = (truth[1][:, None] + tuning)[..., None] + difficulty + noise
    y += 7 * rng.normal(size=y.shape)
    x, y = resample_averages(x), resample_averages(y)
    return Analysis(np.arange(18), GROUPS, {"x": x}, {"y": y}, seed=seed), truth


def measure_rho_coverage(rho, trial_count):
    """Return the coverage and the mean width of the interval for the true scores' rho."""
    rows = []
    for seed in range(trial_count):
        analysis, truth = simulate_paper(seed, rho, effect=2)
        low, high = analysis.correlations.loc[0, ["rho_low", "rho_high"]]
        rows.append([low <= spearmanr(*truth).statistic <= high, high - low])
    return np.mean(rows, axis=0)


def measure_null_thresholds(trial_count):
    """Without an effect: how often a threshold exists, is significant, and the study can rank."""
    rows = []
    for seed in range(trial_count):
        # The pair types differ in both scores, which alone makes a threshold likely.
        analysis = simulate_paper(seed, 0, effect=0, group_gap=2)[0]
        threshold, p = analysis.thresholds.loc[0, ["threshold", "p"]]
        rows.append([np.isfinite(threshold), p < 0.05, analysis.estimate_reliability("y").can_rank])
    return np.mean(rows, axis=0)


def create_result(statistics, is_controlled=True, **specs):
    """Return a result with the given `Effects` or `Analysis`. `specs` has MetricSpecs by name."""

    def describe_metrics(metrics):
        return {
            name: specs.get(name)
            or MetricSpec(name in statistics.lower_is_better, in_points=name == "accuracy")
            for name in metrics
        }

    is_top = np.isin(statistics.systems, getattr(statistics, "top_systems", []))
    variants = {"system": statistics.systems, "group": "all", "role": np.where(is_top, TOP, FITTED)}
    result = ExperimentResult(
        pd.DataFrame(variants),
        statistics.intrinsic | statistics.extrinsic,
        describe_metrics(statistics.intrinsic),
        describe_metrics(statistics.extrinsic),
        Terms("classifier", "classifiers") if is_controlled else Terms(),
        Design(is_controlled),
    )
    setattr(result, "analysis" if isinstance(statistics, Analysis) else "effects", statistics)
    return result
