"""Seeded experiments with a known truth, for comparisons with a baseline, documents and plans."""

from typing import NamedTuple

import numpy as np

from drm_core.experiment.table.outputs import resample_units
from drm_core.statistics.baseline import compare_with_baselines
from drm_core.statistics.effects import Effects
from drm_core.statistics.planning import Design, fit_noise_model
from drm_core.statistics.resampling import Scores, arrange_scores


class Experiment(NamedTuple):
    """The standard deviations are those of one system's score."""

    system_count: int = 6
    run_count: int = 3
    document_count: int = 0  # without documents, a run has only its mean score
    run_sd: float = 0.3
    document_sd: float = 2.0  # of a system's advantage on a document, in all its runs
    segment_sd: float = 8.0
    document_size: int = 1
    size_spread: float = 0.0  # the standard deviation of a document's log size
    last_run_sd_factor: float = 1.0  # makes the last system less stable than the others

    def simulate_scores(self, rng, true_means=0.0):
        shape = self.system_count, self.run_count
        runs = rng.normal(0, self.run_sd, shape)
        runs[-1] *= self.last_run_sd_factor
        runs += np.reshape(true_means, (-1, 1))
        if not (count := self.document_count):
            return Scores(runs, independent_runs=True)
        sizes = np.ceil(self.document_size * rng.lognormal(0, self.size_spread, count))
        means = runs[..., None] + rng.normal(0, 10, count)
        means += rng.normal(0, self.document_sd, (shape[0], 1, count))
        means += rng.normal(0, self.segment_sd, (*shape, count)) / np.sqrt(sizes)
        sums = (means * sizes).reshape(-1, count)
        scores = resample_units(sums, np.broadcast_to(sizes, sums.shape))
        return arrange_scores(scores, shape, *np.indices(shape).reshape(2, -1))

    def compare_systems(self, rng, true_means=0.0):
        scores = self.simulate_scores(rng, true_means)
        return compare_with_baselines(scores, np.zeros(self.system_count, int))

    def measure_errors(self, trial_count):
        """With no true differences. An interval's error does not depend on the true difference."""
        rng = np.random.default_rng(0)
        trials = [self.compare_systems(rng) for _ in range(trial_count)]
        plain, corrected = (
            np.array([[getattr(row, kind) for row in rows] for rows in trials])
            for kind in ("plain", "corrected")
        )
        return {
            "false_findings": (corrected[..., 3] < 0.05).any(axis=1).mean(),
            "coverage": (plain[..., 1] * plain[..., 2] <= 0).mean(),
        }

    def measure_slope_errors(self, trial_count):
        """With a true slope of 0 for false findings, and of 0.5 for coverage."""
        rng, x = np.random.default_rng(0), np.arange(self.system_count, dtype=float)

        def estimate_slope(true_slope):
            scores = self.simulate_scores(rng, true_slope * x)
            return Effects(x, {"x": Scores(x[:, None])}, {"y": scores}).fit_line("x", "y").slope

        nulls, slopes = ([estimate_slope(s) for _ in range(trial_count)] for s in (0, 0.5))
        return {
            "false_findings": np.mean([slope.is_significant for slope in nulls]),
            "coverage": np.mean([slope.low <= 0.5 <= slope.high for slope in slopes]),
        }

    def measure_power(self, design, trial_count):
        """Plan from a new pilot in each trial, and test the planned gain in a new experiment."""
        rng, detections = np.random.default_rng(0), 0
        planned = self._replace(
            system_count=2, run_count=design.run_count, document_count=design.test_size
        )
        for _ in range(trial_count):
            noise = fit_noise_model(self.simulate_scores(rng), np.zeros(self.system_count, int))
            [row] = planned.compare_systems(rng, [0, noise.solve_min_gain(design)])
            detections += row.plain.low > 0
        return detections / trial_count


COMPARISONS = {
    "2 systems, 3 runs": Experiment(2),
    "6 systems, 3 runs": Experiment(),
    "20 systems, 2 runs": Experiment(20, 2),
    "6 systems, one with thrice the noise": Experiment(last_run_sd_factor=3),
    "6 systems, 3 runs, 100 segments": Experiment(document_count=100),
    "2 systems, 2 runs, 100 segments": Experiment(2, 2, 100, run_sd=1),
    "40 documents of 20 segments": Experiment(6, 1, 40, 0, document_size=20),
    "40 documents of unequal size": Experiment(6, 1, 40, 0, document_size=15, size_spread=1),
    "10 documents of unequal size": Experiment(6, 1, 10, 0, document_size=15, size_spread=1),
}
PLANS = {
    "runs only, 3 runs": (Experiment(), Design(3, 0)),
    "runs only, 10 runs": (Experiment(), Design(10, 0)),
    "segments only, 400": (Experiment(6, 1, 100, 0), Design(1, 400)),
    "3 runs on 400 segments": (Experiment(6, 3, 100, run_sd=1), Design(3, 400)),
    "10 runs on 100 segments": (Experiment(6, 3, 100, run_sd=1), Design(10, 100)),
    "5 runs on 80 documents": (
        Experiment(6, 3, 40, document_size=15, size_spread=1),
        Design(5, 80),
    ),
}
