"""Coverage of quality estimation's default 95 % intervals, and its rate of false findings.

Each simulated study has two bags of words per segment, whose words have effects on the label, and
documents with their own topics and offsets. It uses drm's own folds, tuning, SVR and jackknife.
The true value is the mean, over all the studies, of a trained system's r on new documents.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.experiment.evaluation import resample_statistics
from drm_core.nlp.estimation.forests import index_words
from drm_core.nlp.estimation.partition import EXCLUDED, Partition, split_into_folds
from drm_core.nlp.estimation.regression import fit_system
from drm_core.nlp.estimation.scores import PredictionStatistics
from drm_core.statistics.contrasts import estimate_contrasts, estimate_difference
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import resample_scores
from drm_core.statistics.significance import ALPHA

VOCABULARY_SIZE, SEGMENT_LENGTH, DOCUMENT_SIZE = 300, 8, 10


class Scenario(NamedTuple):
    effect_sizes: tuple[float, float]  # the standard deviation of each bag's effect on the label
    # What each system sees. A and B are the bags, N is a copy of A with a tenth of its words
    # replaced, like a parser's errors, and F is three useless features in an RBF kernel.
    systems: tuple[str, ...]
    is_null: bool  # whether the systems are equally good by construction
    size_spread: float = 0.0  # the standard deviation of the documents' log sizes


SCENARIOS = {
    "no signal": Scenario((0, 0), ("A", "B"), True),
    "no signal, different kernels": Scenario((0, 0), ("A", "F"), True),
    "equal signals": Scenario((0.7, 0.7), ("A", "B"), True),
    "equal signals, unequal documents": Scenario((0.7, 0.7), ("A", "B"), True, 1.2),
    "equally useful parsers": Scenario((1, 0), ("N", "N", "N", "N"), True),
    "a useless addition": Scenario((0.7, 0), ("AB", "A"), False),
    "a useful addition": Scenario((1, 1), ("AB", "A"), False),
}


def draw_words(rng, count):
    frequencies = 1 / np.arange(5, VOCABULARY_SIZE + 5)
    return rng.choice(VOCABULARY_SIZE, (count, SEGMENT_LENGTH), p=frequencies / frequencies.sum())


def draw_segments(rng, documents, effect_sizes):
    """Return the labels, and the two bags of words [segments, words]."""
    count, bags = len(documents), []
    labels = rng.normal(size=count) + 0.4 * rng.normal(size=count)[documents]
    effects = np.resize([1, -1, -1, 1], VOCABULARY_SIZE)
    for effect_size in effect_sizes:
        words = draw_words(rng, count)
        words[:, 0] = draw_words(rng, count)[documents, 0]  # the document's topic
        labels += effect_size * effects[words].sum(axis=1) / np.sqrt(SEGMENT_LENGTH)
        bags.append(words)
    return labels, bags


def simulate_study(rng, scenario, document_count, fold_count, new_segment_count):
    """Return the systems' `Scores` of r, and each one's r on new documents of one segment."""
    weights = rng.lognormal(0, scenario.size_spread, document_count)
    sizes = 1 + rng.multinomial((DOCUMENT_SIZE - 1) * document_count, weights / weights.sum())
    sizes, count = np.append(sizes, [1] * new_segment_count), sizes.sum()
    documents = np.repeat(np.arange(len(sizes)), sizes)
    labels, (first, second) = draw_segments(rng, documents, scenario.effect_sizes)
    splits = split_into_folds(documents[:count], fold_count, int(rng.integers(2**31))).splits
    splits = np.pad(splits, [(0, 0), (0, new_segment_count)], constant_values=EXCLUDED)
    fits = {}
    for index, evidence in enumerate(scenario.systems):
        noisy = np.where(rng.random(first.shape) < 0.1, draw_words(rng, len(first)), first)
        bags = [
            bag for name, bag in (("A", first), ("B", second), ("N", noisy)) if name in evidence
        ]
        forests = [index_words([" ".join(map(str, row)) for row in bag.tolist()]) for bag in bags]
        features = pd.DataFrame(rng.normal(size=(len(labels), 3))) if "F" in evidence else None
        fits[str(index)] = fit_system(forests, features, labels, splits)
    new_r = [np.corrcoef(fit.predictions[count:], labels[count:])[0, 1] for fit in fits.values()]
    statistics = PredictionStatistics(
        [*fits.values()], labels, Partition(splits, documents), "pearson_r"
    )
    return resample_statistics(statistics, 1, 1000), new_r


def compute_slope_p(scores):
    """Test the slope of r on made-up F1 scores of 60 to 90, which say nothing about the systems."""
    values = np.linspace(60, 90, len(scores.runs))[:, None] + np.resize([-10, 10], 100)
    f1 = resample_scores(values[:, None, :, None], lambda totals: totals[..., 0] / 100, 2)
    return Effects(np.arange(len(values)), {"f1": f1}, {"r": scores}).fit_line("f1", "r").slope.p


def measure_scenario(
    scenario, study_count, document_count, fold_count, seed, new_segment_count=150
):
    """Summarise the intervals of the first system's r minus the second's."""
    rng = np.random.default_rng(seed)
    studies = [
        simulate_study(rng, scenario, document_count, fold_count, new_segment_count)
        for _ in range(study_count)
    ]
    true_r = np.mean([new_r for _, new_r in studies], axis=0) * any(scenario.effect_sizes)
    truth = 0.0 if scenario.is_null else true_r[0] - true_r[1]
    gains = [estimate_difference(scores, 0, 1) for scores, _ in studies]
    low, high = np.transpose([gain[1:3] for gain in gains])
    r_low, r_high = np.transpose(
        [estimate_contrasts(s, np.eye(1, len(s.runs)))[0][1:3] for s, _ in studies]
    )
    values = np.array([gain.value for gain in gains])
    summary = {
        "truth": truth,
        "bias": values.mean() - truth,
        "coverage": np.mean((low <= truth) & (truth <= high)),
        # An interval that excludes 0 on a side where the truth does not lie.
        "false findings": np.mean(((low > 0) & (truth <= 0)) | ((high < 0) & (truth >= 0))),
        "width / ideal": np.mean(high - low) / (2 * 1.96 * values.std(ddof=1)),
        "coverage of r": np.mean((r_low <= true_r[0]) & (true_r[0] <= r_high)),
    }
    if len(scenario.systems) > 2:
        summary["false slopes"] = np.mean([compute_slope_p(s) < ALPHA for s, _ in studies])
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=150)
    parser.add_argument("--documents", type=int, default=45, help="in each study")
    parser.add_argument("--folds", type=int, default=9)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    options = parser.parse_args()
    sizes = options.studies, options.documents, options.folds
    for seed, (name, scenario) in enumerate(SCENARIOS.items()):
        if name in options.scenarios:
            summary = measure_scenario(scenario, *sizes, seed)
            figures = ", ".join(f"{key} {value:.3f}" for key, value in summary.items())
            print(f"{name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
