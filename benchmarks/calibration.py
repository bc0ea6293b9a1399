"""Check the intervals, tests and power figures where the truth is known.

    python benchmarks/calibration.py curves power tables answers paper   # seeded simulations
    python benchmarks/calibration.py --study outputs/en-tr/params.yml   # subsets of its test set

The exit status is 1 if a target is missed.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import answer_simulations
import simulations

from drm_core import Study
from drm_core.nlp.metrics.registry import METRICS
from drm_core.statistics.effects import Effects
from drm_core.statistics.power import TEST_SIZES, compute_power_table
from drm_core.statistics.significance import compute_randomisation_p

TARGETS = {
    "coverage": (0.9, 1),
    "gain_coverage": (0.9, 1),
    "table_width_ratio": (0, 1.5),
    "false_positives": (0, 0.06),
    "false_findings": (0, 0.07),
    "distant_false_findings": (0, 0.1),
    "linear_relative_width": (0, 1.25),  # at least four fifths of the precision
    "power": (0.72, 0.9),
}
_REPLICATES = 25  # simulated experiments in each table
missed = []


def print_result(name, **figures):
    parts = []
    for key, value in figures.items():
        low, high = TARGETS.get(key, (-np.inf, np.inf))
        is_met = low <= value <= high
        missed.extend([] if is_met else [f"{name}: {key}"])
        parts.append(f"{key} {value:.3f}{'' if is_met else ' (MISSED)'}")
    print(f"{name}: {', '.join(parts)}", flush=True)


def check_curves(trial_count):
    for name, curve in (simulations.CURVES | simulations.NULL_CURVES).items():
        slopes = [curve.simulate(seed).fit_line("x", "y").slope for seed in range(trial_count)]
        summary = simulations.summarise_trials(slopes, curve.slope)
        if name in simulations.NULL_CURVES:
            print_result(name, false_positives=summary["significant"])
        else:
            print_result(name, coverage=summary["coverage"], width_ratio=summary["width_ratio"])


def check_power(trial_count):
    curve = simulations.CURVES["shared weights"]
    tables = [compute_power_table(curve.simulate(seed, 24_000)) for seed in range(5)]
    for row, size in enumerate(TEST_SIZES):
        gains = [table["min_gain"][row] for table in tables]
        powers = [simulations.measure_power(curve, gain, size, trial_count // 5) for gain in gains]
        print_result(f"{size:,} sentences", min_gain=np.mean(gains), power=np.mean(powers))


def check_tables(trial_count, names=simulations.LAYOUTS):
    for name in names:
        layout = simulations.LAYOUTS[name]
        seeds = range(trial_count // _REPLICATES)
        slopes, nulls = np.hstack([layout.simulate(seed, _REPLICATES) for seed in seeds])
        summary = simulations.summarise_trials(slopes, 1)
        print_result(
            name,
            coverage=summary["coverage"],
            table_width_ratio=summary["width_ratio"],
            false_positives=simulations.summarise_trials(nulls, 0)["significant"],
        )


def check_answers(trial_count, names=answer_simulations.CASES):
    for name in names:
        case = answer_simulations.CASES[name]
        figures = answer_simulations.measure_answers(case, trial_count // 2)
        width = figures.pop("relative_width")
        if name in answer_simulations.LINEAR_CASES:
            figures["linear_relative_width"] = width
        key = "distant_false_findings" if "distant" in name else "false_findings"
        figures[key] = answer_simulations.measure_false_findings(case, trial_count)
        print_result(name, **figures)


def check_secondary_slopes(trial_count):
    rate = answer_simulations.measure_secondary_findings(trial_count)
    print_result("4 by 3 unrelated metrics", false_findings=rate)


def check_predictions(trial_count):
    for scatter in 0, 0.08:
        coverage = answer_simulations.measure_prediction_coverage(trial_count // 2, scatter)
        print_result(f"a new classifier, scatter {scatter}", coverage=coverage)


def check_paper(trial_count):
    for rho in 0, 0.5, 0.9:
        coverage, width = simulations.measure_rho_coverage(rho, trial_count // 10)
        print_result(f"true rho {rho}", coverage=coverage, mean_width=width)
    exists, significant, ranks = simulations.measure_null_thresholds(trial_count // 2)
    print_result("no effect", threshold_exists=exists, false_positives=significant, can_rank=ranks)


def measure_real_power(segments, accuracies, min_gain, size, trial_count):
    """Test one run of the pairs of systems whose gain is nearest `min_gain`, on new test sets."""
    rng, (_, run_count, sentence_count, _) = np.random.default_rng(0), segments.bleu.shape
    gains = accuracies[:, None] - accuracies
    nearest = np.argsort(abs(gains - min_gain), axis=None)[:5]
    pairs, wins = np.transpose(np.unravel_index(nearest, gains.shape)), 0
    for trial in range(trial_count):
        sentences = rng.integers(sentence_count, size=size)
        better, worse = segments.bleu[pairs[trial % 5], rng.integers(run_count)][:, None, sentences]
        score = METRICS["bleu"].score
        is_higher = score(better.sum(axis=(0, 1))) > score(worse.sum(axis=(0, 1)))
        wins += is_higher and compute_randomisation_p(better[None], worse, score, trial)[0] < 0.05
    return gains.ravel()[nearest].mean(), wins / trial_count


def remove_sampling_noise(metrics):
    """Return the scores of a test set that repeats this one 10,000 times."""
    return {
        name: scores._replace(
            resampled=scores.runs + (scores.resampled - scores.runs) / 100,
            segment_count=10_000 * scores.segment_count,
        )
        for name, scores in metrics.items()
    }


def check_subsets(segments, trial_count):
    """The whole test set is the population. Subsets are drawn with replacement, which is harder."""
    rng, (system_count, _, sentence_count, _) = np.random.default_rng(0), segments.confusions.shape
    population = Effects(np.arange(system_count), *segments.resample())
    slope, power = population.fit_line("x", "y").slope, compute_power_table(population)
    print(f"All {sentence_count:,} sentences: {slope}")
    metrics = map(remove_sampling_noise, (population.intrinsic, population.extrinsic))
    true_gains = compute_power_table(Effects(population.systems, *metrics))["min_gain"]
    for size, min_gain, true_gain in zip(TEST_SIZES, power["min_gain"], true_gains, strict=True):
        if size > sentence_count:
            print(f"The test set is too small to stand for one of {size:,} sentences.")
            continue
        slopes, covered = [], []
        for _ in range(trial_count // 5):
            metrics = segments.resample(rng.integers(sentence_count, size=size), count=200)
            effects = Effects(population.systems, *metrics)
            slopes.append(effects.fit_line("x", "y").slope)
            row = compute_power_table(effects, test_sizes=[size]).iloc[0]
            covered.append(row["min_gain_low"] <= true_gain <= row["min_gain_high"])
        summary = simulations.summarise_trials(slopes, slope.value)
        print_result(f"subsets of {size:,}", **summary, gain_coverage=np.mean(covered))
        if not min_gain <= population.compute_span("x", "y"):
            print(f"  No two systems differ by the smallest detectable gain, {min_gain:.1f}.")
            continue
        accuracies = population.intrinsic["x"].means
        gain, rate = measure_real_power(segments, accuracies, min_gain, size, trial_count // 4)
        print_result("  pairs of systems", min_gain=min_gain, their_gain=gain, power=rate)


def load_segments(path):
    if path.suffix == ".npz":
        arrays = np.load(path)
        return simulations.StudySegments(arrays["confusions"], arrays["bleu"])
    study = Study.load(path)
    return simulations.StudySegments.from_study(study, study.headline.effects.top_systems)


def main():
    checks = {
        "curves": check_curves,
        "power": check_power,
        "tables": check_tables,
        "answers": check_answers,
        "secondary": check_secondary_slopes,
        "predictions": check_predictions,
        "paper": check_paper,
    }
    checks_by_layout = {name: partial(check_tables, names=[name]) for name in simulations.LAYOUTS}
    checks_by_layout |= {
        name: partial(check_answers, names=[name]) for name in answer_simulations.CASES
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checks", nargs="*", choices=[*checks, *checks_by_layout])
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument(
        "--study", type=Path, help="a study's parameters, or its StudySegments as an .npz file"
    )
    arguments = parser.parse_args()
    segments = load_segments(arguments.study) if arguments.study else None
    with threadpool_limits(1):
        for name in arguments.checks or ([] if segments else checks):
            (checks | checks_by_layout)[name](arguments.trials)
        if segments:
            check_subsets(segments, arguments.trials)
    sys.exit(f"Missed: {missed}" if missed else 0)


if __name__ == "__main__":
    main()
