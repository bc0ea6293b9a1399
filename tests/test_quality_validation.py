"""Cross-validation of quality estimation, its jackknife, and the coverage of its intervals."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from drm_core.experiment.evaluation import resample_statistics
from drm_core.nlp.estimation.forests import index_words
from drm_core.nlp.estimation.partition import TEST, split_into_folds
from drm_core.nlp.estimation.regression import fit_line, fit_system
from drm_core.nlp.estimation.scores import PredictionStatistics
from drm_core.nlp.estimation.validation import Hyperparameters, validate_learner
from drm_core.statistics.contrasts import estimate_contrasts


def test_a_folds_tuning_and_predictions_ignore_its_test_labels():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(100, 2)))
    forest = index_words([" ".join(rng.choice(list("abcdefg"), 5)) for _ in range(100)])
    labels = features[0].to_numpy() + rng.normal(size=100)
    splits = split_into_folds(np.arange(100) // 4, 5, 1).splits
    is_test = splits[2] == TEST
    original, changed = (
        fit_system([forest], features, y, splits)
        for y in (labels, np.where(is_test, -9 * labels, labels))
    )
    assert np.corrcoef(original.predictions, labels)[0, 1] > 0.5
    assert (original.predictions == changed.predictions).tolist() == is_test.tolist()
    assert original.tuning.iloc[2].equals(changed.tuning.iloc[2])


def test_tuning_scores_each_grid_point_on_segments_that_it_was_not_trained_on():
    labels = np.random.default_rng(0).normal(size=90)

    def predict_segments(train, path):
        """Cost 1 memorises the training labels, and cost 2 has a constant error of 0.5."""
        memorised = np.where(np.isin(np.arange(90), train), labels, labels + 0.51)
        return np.array([memorised if point.cost == 1 else labels + 0.5 for point in path])

    grid = [[Hyperparameters(1), Hyperparameters(2)]]
    fit = validate_learner(predict_segments, grid, labels, split_into_folds(np.arange(90), 9, 1)[0])
    assert fit.tuning[["cost", "dev_rmse"]].to_numpy() == pytest.approx(np.array([[2, 0.5]] * 9))


@settings(max_examples=3)
@given(st.integers(5, 7), st.integers(0, 99))
def test_the_standard_error_is_that_of_repeating_the_cross_validation_without_each_fold(
    fold_count, seed
):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=120)
    labels = values + rng.normal(size=120)
    partition = split_into_folds(rng.permutation(120) // 3, fold_count, seed)
    folds = (partition.splits == TEST).argmax(axis=0)

    def compute_rmse(rows):
        splitter = PredefinedSplit(folds[rows])
        y = cross_val_predict(LinearRegression(), values[rows, None], labels[rows], cv=splitter)
        return np.sqrt(np.mean((y - labels[rows]) ** 2))

    fit = fit_line(values, labels, partition.splits)
    estimate = estimate_score(fit, labels, partition, "rmse", seed)
    replicates = [compute_rmse(folds != fold) for fold in range(fold_count)]
    assert estimate.value == pytest.approx(compute_rmse(folds >= 0))
    expected = np.sqrt((fold_count - 1) * np.var(replicates))
    margin = stats.t.ppf(0.975, fold_count - 1) * expected
    assert estimate.high - estimate.value == pytest.approx(margin, rel=0.05)


def estimate_score(fit, labels, partition, metric, seed):
    scores = resample_statistics(PredictionStatistics([fit], labels, partition, metric), seed, 4000)
    return estimate_contrasts(scores, np.ones((1, 1)))[0]


def test_the_folds_mean_labels_give_a_useless_system_no_significant_r():
    documents = np.arange(450) // 10
    labels = np.random.default_rng(0).normal(size=45)[documents]
    partition = split_into_folds(documents, 9, 1)
    fit = fit_line(np.zeros(450), labels, partition.splits)
    estimate = estimate_score(fit, labels, partition, "pearson_r", 1)
    assert estimate.value < -0.2
    assert estimate.high - estimate.value >= -stats.t.ppf(0.975, 8) * estimate.value


def test_intervals_cover_the_mean_difference_over_training_sets():
    """A short run of the benchmark, on the scenario where test-set intervals cover least."""
    benchmark = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/quality_coverage.py"))
    scenario = benchmark["SCENARIOS"]["equal signals"]
    summary = benchmark["measure_scenario"](scenario, 60, 15, 5, seed=0, new_segment_count=10)
    assert summary["coverage"] >= 0.9
    assert summary["false findings"] <= 0.07
    assert summary["width / ideal"] < 2
