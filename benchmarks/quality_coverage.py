"""Coverage of the cross-validated 95 % intervals for a difference in Pearson's r.

Each simulated study has two bags of words per segment, whose words have effects on the label, and
documents with their own topics and offsets. The first system sees one bag and the second the
other, or both. The same trained systems also predict new documents, which give two truths: the
difference for those systems, and its mean over all studies' training data.
"""

import argparse

import numpy as np

from drm_core.estimation.forests import index_words
from drm_core.estimation.partition import EXCLUDED, TEST, split_into_folds
from drm_core.estimation.regression import fit_system
from drm_core.statistics.predictions import PredictionScores

VOCABULARY_SIZE, SEGMENT_LENGTH, DOCUMENT_SIZE, FOLD_COUNT = 300, 8, 10, 9
NEW_DOCUMENT_COUNT = 100
# Name: the standard deviation of each bag's effect, and the bags of the two systems.
SCENARIOS = {
    "no signal": ((0, 0), [[0], [1]]),
    "equal signals": ((0.7, 0.7), [[0], [1]]),
    "a useless addition": ((0.7, 0), [[0, 1], [0]]),
    "a useful addition": ((1, 1), [[0, 1], [0]]),
}


def simulate_study(rng, document_count, effect_sizes, system_bags):
    """Return the estimated difference on the study's documents, and on new ones."""
    documents = np.arange((document_count + NEW_DOCUMENT_COUNT) * DOCUMENT_SIZE) // DOCUMENT_SIZE
    labels = rng.normal(size=len(documents)) + 0.4 * rng.normal(size=len(documents))[documents]
    frequencies = 1 / np.arange(5, VOCABULARY_SIZE + 5)
    effects, bags = np.resize([1, -1, -1, 1], VOCABULARY_SIZE), []
    for effect_size in effect_sizes:
        shape = len(documents), SEGMENT_LENGTH
        words = rng.choice(VOCABULARY_SIZE, shape, p=frequencies / frequencies.sum())
        words[:, 0] = words[documents * DOCUMENT_SIZE, 0]  # the document's topic
        labels += effect_size * effects[words].sum(axis=1) / np.sqrt(SEGMENT_LENGTH)
        bags.append([" ".join(map(str, row)) for row in words.tolist()])

    count = document_count * DOCUMENT_SIZE
    splits = split_into_folds(documents[:count], FOLD_COUNT, int(rng.integers(2**31))).splits
    # New documents are dealt out to the folds' test sets, so the same models predict them.
    is_tested = documents[count:] % FOLD_COUNT == np.arange(FOLD_COUNT)[:, None]
    splits = np.hstack([splits, np.where(is_tested, TEST, EXCLUDED)])
    forests = list(map(index_words, bags))
    fits = [fit_system([forests[i] for i in bag], None, labels, splits) for bag in system_bags]
    predictions, weights = np.array([fit.predictions for fit in fits]), np.array([1, -1])
    return [
        PredictionScores(
            predictions[:, rows], labels[rows], documents[rows], 1, 500
        ).estimate_contrast("pearson_r", weights)
        for rows in (slice(count), slice(count, None))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=150)
    parser.add_argument("--documents", type=int, default=72, help="in each study")
    options = parser.parse_args()
    for index, (name, scenario) in enumerate(SCENARIOS.items()):
        rng = np.random.default_rng(index)
        studies = [
            simulate_study(rng, options.documents, *scenario) for _ in range(options.studies)
        ]
        # Both are [studies, 2]: on the study's documents, and on new ones.
        values = np.array([[estimate.value for estimate in pair] for pair in studies])
        margins = np.array([[np.ptp(e.compute_interval()) / 2 for e in pair] for pair in studies])
        # The new documents' difference is itself an estimate, with an independent error.
        covers_own = abs(values[:, 0] - values[:, 1]) <= np.hypot(*margins.T)
        covers_mean = abs(values[:, 0] - values[:, 1].mean()) <= margins[:, 0]
        print(
            f"{name}: coverage {covers_own.mean():.1%} for the trained systems, and "
            f"{covers_mean.mean():.1%} for the mean difference, {values[:, 1].mean():+.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
