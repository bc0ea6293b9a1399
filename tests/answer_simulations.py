"""Seeded tables and studies whose true answer is known. benchmarks/calibration.py runs more."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from simulations import create_result, resample_averages

from drm_core.reporting.effect_answer import judge_relation
from drm_core.reporting.effect_findings import find_established_pairs
from drm_core.reporting.relation import select_relation
from drm_core.statistics.effects import Effects, estimate_residuals
from drm_core.statistics.lines import fit_least_squares
from drm_core.statistics.resampling import Scores


def create_table(x, y, **options):
    """`x` is [systems], and `y` is [systems] or [systems, seeds]."""
    x, y = (Scores(np.reshape(values, (len(values), -1))) for values in (x, y))
    names = np.strings.add("s", np.arange(len(x.runs)).astype(str))
    return Effects(names, {"x": x}, {"y": y}, **{"scales": {"x": "auto"}} | options)


def create_checkpoints(x, y, **options):
    """`x` and `y` are [runs, steps]."""
    runs, steps = np.indices(x.shape).reshape(2, -1)
    effects = create_table(x.ravel(), y.ravel(), clusters=[runs], steps=steps, **options)
    effects.systems = np.strings.add("r", runs.astype(str))
    return effects


def draw_linear(rng, slope, count=12, seed_count=1, draw_x=None):
    x = np.linspace(60, 93, count) if draw_x is None else draw_x(rng, count)
    return create_table(x, slope * x[:, None] + rng.normal(20, 0.5, (count, seed_count)))


def draw_distant_system(rng, slope, distant_x=70):
    """The distant system is eight times as noisy as the other eleven."""
    x = np.append(distant_x, rng.uniform(85, 90, 11))
    return create_table(x, slope * x + rng.normal(25, [2] + 11 * [0.25]))


def draw_saturating(rng, slope):
    """The score rises by 0.3 a point up to 78, and by `slope` above it."""
    x = np.linspace(60, 93, 12)
    y = 0.3 * np.minimum(x, 78) + slope * np.maximum(x - 78, 0)
    return create_table(x, rng.normal(y[:, None], 0.3, (12, 3)))


def draw_sizes(rng, slope):
    """`slope` is for each doubling."""
    x = np.array([150, 300, 600, 1200, 2500, 5000, 10_000.0])
    return create_table(x, slope * np.log2(x)[:, None] + rng.normal(0.3, 0.012, (7, 3)))


def draw_perplexities(rng, slope):
    """Six runs, which all score 0 at step 0. `slope` is for each doubling."""
    x = np.outer(np.linspace(1.4, 0.5, 6), [0, 90, 30, 15, 10]) * rng.lognormal(0, 0.05, (6, 5))
    x[:, 0] = rng.lognormal(11, 1.5, 6)
    y = 48 + slope * np.log2(x) + rng.normal(0, 0.2, (6, 1)) + rng.normal(0, 0.15, x.shape)
    y[:, 0] = 0
    return create_checkpoints(x, y, lower_is_better=frozenset("x"))


def draw_training_trend(rng, slope, run_count=6):
    """Both scores rise with the step, and each run drifts. `slope` is at equal step."""
    progress = 1 - np.exp(-np.arange(1, 21) / 5)
    x_drift, y_drift = rng.normal(0, 1, (2, run_count, 20)).cumsum(axis=2)
    x = 70 + 15 * progress + 0.15 * x_drift + rng.normal(0, 0.3, (run_count, 1))
    y = 20 + 7 * progress + 0.1 * y_drift + rng.normal(0, 0.2, (run_count, 1))
    return create_checkpoints(x, y + slope * x)


def draw_checkpoints(rng, slope):
    """Eight runs whose scores follow one line, across steps and at equal step alike."""
    x = np.linspace(70, 72, 8)[:, None] + np.linspace(0, 1, 10)
    drift = rng.normal(0, 0.3, (8, 1)) + rng.normal(0, 0.15, x.shape).cumsum(axis=1)
    return create_checkpoints(x, slope * x + drift)


def draw_study_scores(rng, slope, replicate_spread=0.0, scatter=0.0, size=400):
    """Return the scores of 11 classifiers, the last 7 on a line of `slope`, and of a new one.

    Each of 3 replicates redraws every classifier's training sample and tuning, and has its own
    offset and slope. The segments' noise is that of about 10,000 real sentences.
    """
    accuracies = np.array([66, 74, 78, 80, 82, 84, 85, 86, 87.5, 88.5, 89, 90])[:, None]
    accuracies = accuracies + rng.normal(0, 0.15, 3) + rng.normal(0, 0.2, (12, 3))
    slopes = rng.normal(slope, replicate_spread, 3)
    y = 0.02 * np.minimum(accuracies, 82) + slopes * np.maximum(accuracies - 82, 0)
    y += rng.normal(30, 0.1, 3) + rng.normal(0, 0.05, y.shape) + rng.normal(0, scatter, (12, 1))

    def draw_noise(per_point, per_system):
        noise = (accuracies[..., None] - 82) * rng.normal(0, per_point, size)
        return np.sqrt(size) * (noise + rng.normal(0, per_system, (12, 1, size)))

    x, y = accuracies[..., None] + draw_noise(0.015, 0.06), y[..., None] + draw_noise(0.012, 0.03)
    return resample_averages(x, count=100), resample_averages(y, count=100)


def draw_study(rng, slope, **options):
    x, y = (part.select_systems(slice(11)) for part in draw_study_scores(rng, slope, **options))
    names = np.array(list("abcdefghijk"))
    return Effects(names, {"x": x}, {"y": y}, top_systems=list(names[4:]))


class Case(NamedTuple):
    draw: Callable
    slope: float  # the true one, where there is an effect
    is_logarithmic: bool = False


def draw_normal(rng, count):
    return rng.normal(80, 5, count)


def draw_wide(rng, count):
    return rng.uniform(2, 60, count)


LINEAR_CASES = {
    "12 systems": Case(draw_linear, 0.1),
    "12 systems, 3 seeds": Case(partial(draw_linear, seed_count=3), 0.1),
    "6 random systems": Case(partial(draw_linear, count=6, draw_x=draw_normal), 0.3),
    "12 random systems, 2 to 60": Case(partial(draw_linear, draw_x=draw_wide), 0.1),
    "8 runs, 10 checkpoints": Case(draw_checkpoints, 1),
}
CASES = LINEAR_CASES | {
    "distant system": Case(draw_distant_system, 0.3),
    "less distant system": Case(partial(draw_distant_system, distant_x=82), 0.3),
    "saturating": Case(draw_saturating, 0.1),
    "sizes": Case(draw_sizes, 0.027, True),
    "perplexities": Case(draw_perplexities, -5.9, True),
    "training trend": Case(draw_training_trend, 1),
    "top slope": Case(draw_study, 0.13),
    "top slope, varies between replicates": Case(partial(draw_study, replicate_spread=0.03), 0.13),
    "top slope, scatter": Case(partial(draw_study, scatter=0.08), 0.13),
}


def judge_effects(effects):
    return judge_relation(select_relation(create_result(effects))).verdict


def measure_false_findings(case, trial_count):
    """Return how often the verdict is yes or opposite, where the answer's true slope is 0."""
    draws = (case.draw(np.random.default_rng([0, seed]), 0) for seed in range(trial_count))
    verdicts = [judge_effects(each) for each in draws]
    return np.isin(verdicts, ["yes", "opposite"]).mean()


def measure_answers(case, trial_count):
    """Measure the answer's interval where there is an effect.

    On the wrong scale it counts as not covering, and has no comparable width. `relative_width`
    compares it with that of one least-squares line through all points.
    """
    rows = []
    for seed in range(trial_count):
        effects = case.draw(np.random.default_rng([1, seed]), case.slope)
        slope = effects.select_answer_range("x", "y").fit_line("x", "y").slope
        plain = fit_least_squares(effects.select_pooled_sample("x", "y")).slope
        has_true_scale = effects.is_logarithmic("x") == case.is_logarithmic
        is_covered = has_true_scale and slope.low <= case.slope <= slope.high
        verdict = judge_effects(effects)
        is_bent = effects.fit_shape("x", "y").kind != "straight"
        widths = [each.high - each.low if has_true_scale else np.nan for each in (slope, plain)]
        rows.append([is_covered, verdict == "yes", is_bent, *widths])
    coverage, detected, bent, width, plain_width = np.nanmean(rows, axis=0)
    return {
        "coverage": coverage,
        "detected": detected,
        "bent": bent,
        "relative_margin": width / 2 / abs(case.slope),
        "relative_width": width / plain_width,
    }


def measure_secondary_findings(trial_count):
    """Return how often any slope of 4 by 3 unrelated metrics, on 12 systems, is established."""
    findings = []
    for seed in range(trial_count):
        scores = list(map(Scores, np.random.default_rng(seed).normal(50, 3, (7, 12, 1))))
        metrics = (
            dict(zip("abcd", scores[:4], strict=True)),
            dict(zip("efg", scores[4:], strict=True)),
        )
        effects = Effects(np.arange(12), *metrics)
        line = effects.select_answer_range("a", "e").fit_line("a", "e")
        findings.append(line.is_established or bool(find_established_pairs(effects, "a", "e")))
    return np.mean(findings)


def measure_prediction_coverage(trial_count, scatter):
    """Return how often a new classifier lies within the top line's prediction interval."""
    draws = (
        draw_study_scores(np.random.default_rng(seed), 0.13, scatter=scatter)
        for seed in range(trial_count)
    )
    residuals = [estimate_residuals(x, y, np.arange(4, 11))[11] for x, y in draws]
    return np.mean([not residual.is_significant for residual in residuals])
