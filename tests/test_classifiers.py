import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from drm_core import InputError
from drm_core.nlp.reordering import logistic
from drm_core.nlp.reordering.catalogue import NUMBERS, TABLE_4, ClassifierSpec
from drm_core.nlp.reordering.evaluation import evaluate_classifier
from drm_core.nlp.reordering.features import hash_column, hash_templates
from drm_core.nlp.reordering.maxent import predict_swaps, train_classifier
from drm_core.nlp.reordering.sampling import sample_sentences


def test_table_4_has_the_papers_numbers():
    assert len(TABLE_4) == 18
    names = ["hd-lex", "hd-syn-half", "hd-both-quarter", "dd-lex", "dd-syn-quarter", "dd-both-half"]
    assert [NUMBERS[name] for name in names] == [1, 5, 9, 10, 15, 17]


@pytest.mark.parametrize(
    ("system", "columns"),
    [
        ("hd-lex", "lex_head lex_dep rel_dep"),
        ("hd-syn", "syn_head syn_dep rel_dep"),
        ("dd-both", "lex_head lex_dep1 lex_dep2 syn_head syn_dep1 syn_dep2 rel_dep1 rel_dep2"),
    ],
)
def test_classifiers_use_table_4s_features(demo, system, columns):
    classifier = demo.runner.get(demo.get_pipeline(system).classifiers[0].models[0])
    assert set(classifier.templates) == set(columns.split())


def test_the_quarter_is_a_subset_of_the_half():
    quarter, half, whole = (sample_sentences(400, fraction, seed=3) for fraction in (0.25, 0.5, 1))
    assert [quarter.sum(), half.sum(), whole.sum()] == [100, 200, 400]
    assert half[quarter].all()


def test_probabilities_are_those_of_eq_1_with_stanfords_prior():
    rng = np.random.default_rng(0)
    words = rng.integers(12, size=(300, 2))
    labels = (rng.random(300) < (words[:, 0] + 1) / 14).astype(np.int8)
    labels[:30] = -1
    pairs = pd.DataFrame(words.astype(str), columns=["lex_head", "rel_dep"], dtype="category")
    pairs = pairs.assign(sentence=range(300), lex_dep="same")
    classifier = train_classifier(
        pairs, labels, np.arange(300), ClassifierSpec("hd", "lex", 1), seed=1
    )

    active = np.hstack([np.eye(12)[words[:, 0]], np.eye(12)[words[:, 1]], np.ones((300, 2))])

    def compute_loss(flat):
        weights = flat.reshape(-1, 2)  # a vector for each class, and sigma 1 on all but the bias
        likelihood = log_softmax(active @ weights, axis=1)[np.arange(30, 300), labels[30:]]
        return (weights[:-1] ** 2).sum() / 2 - likelihood.sum()

    expected = softmax(active @ minimize(compute_loss, np.zeros(52)).x.reshape(-1, 2), axis=1)[:, 1]
    np.testing.assert_allclose(predict_swaps(classifier, pairs), expected, atol=1e-3)


@given(st.lists(st.tuples(st.integers(-1, 1), st.floats(0.01, 0.99)), min_size=4, max_size=30))
def test_scores_are_scikit_learns_on_the_aligned_pairs(rows):
    labels, swap = map(np.array, zip(*rows, strict=True))
    truth, predicted = labels[labels >= 0], swap[labels >= 0] > 0.5
    assume(len(set(truth)) == 2)
    pairs = pd.DataFrame({"sentence": np.arange(len(rows)) % 3})
    scores, _, log_losses = evaluate_classifier([pairs], [swap], [labels], np.arange(3))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average=None, zero_division=0
    )
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "macro_f1": f1.mean(),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
        "monotone_precision": precision[0],
        "swap_precision": precision[1],
        "monotone_recall": recall[0],
        "swap_recall": recall[1],
        "brier": metrics.brier_score_loss(truth, swap[labels >= 0]),
        "auc": metrics.roc_auc_score(truth, swap[labels >= 0]),
        "log_loss": metrics.log_loss(truth, swap[labels >= 0]),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert log_losses.sum() == pytest.approx(expected["log_loss"] * len(truth))


def test_a_corpus_with_one_orientation_is_refused():
    pairs = pd.DataFrame({"sentence": [0, 1], "lex_dep": pd.Categorical(["a", "b"])})
    with pytest.raises(InputError, match="2 monotone and 0 swapped head-dep pairs"):
        train_classifier(pairs, np.zeros(2), np.arange(2), ClassifierSpec("hd", "lex", 1), seed=1)


@pytest.mark.parametrize(("labels", "expected"), [([0, 0, 0], 1 / 5), ([-1, -1, -1], 1 / 2)])
def test_a_sample_with_one_orientation_gives_a_smoothed_constant(labels, expected):
    sampled, other = np.argsort(~sample_sentences(2, 0.5, seed=1))
    pairs = pd.DataFrame({"sentence": [sampled] * 3 + [other] * 2})
    spec = ClassifierSpec("hd", "lex", 0.5)
    classifier = train_classifier(pairs, np.array([*labels, 0, 1]), np.arange(2), spec, seed=1)
    np.testing.assert_allclose(predict_swaps(classifier, pairs), expected)


def create_zipf_problem(instance_count, rng):
    indices = (rng.zipf(1.3, (instance_count, 8)) % 500 + 500 * np.arange(8)).astype(np.int32)
    return indices, rng.random(instance_count) < expit(rng.normal(size=4000)[indices].sum(1))


@pytest.mark.parametrize("instance_count", [10, 300, 5000])
def test_the_solver_finds_scikit_learns_optimum(instance_count):
    rng = np.random.default_rng(instance_count)
    indices, targets = create_zipf_problem(instance_count, rng)
    weights, intercept = logistic.fit_logistic_regression(indices, targets, 4000, 0.5, rng)
    row_starts = np.arange(0, indices.size + 1, 8, dtype=np.int32)
    matrix = csr_array((np.ones(indices.size), indices.ravel(), row_starts), (len(targets), 4000))
    expected = LogisticRegression(alpha=0.5, solver="newton-cg", tol=1e-9).fit(matrix, targets)
    np.testing.assert_allclose(weights, expected.coef_[0], atol=0.01)
    np.testing.assert_allclose(
        expit(matrix @ weights + intercept), expected.predict_proba(matrix)[:, 1], atol=3e-3
    )


def test_the_solvers_epochs_do_not_grow_with_the_data(monkeypatch):
    monkeypatch.setattr(logistic, "MAX_EPOCHS", 80)
    rng = np.random.default_rng(0)
    for instance_count in (5_000, 100_000):
        indices, targets = create_zipf_problem(instance_count, rng)
        weights, intercept = logistic.fit_logistic_regression(indices, targets, 4000, 0.5, rng)
        probabilities = expit(weights[indices].sum(1) + intercept)
        assert probabilities.mean() == pytest.approx(targets.mean(), abs=1e-3)


def test_feature_hashes_ignore_the_categories_and_match_those_of_saved_systems():
    words = pd.Series(["dog", None, "çay", "dog"])
    categorical = words.astype(pd.CategoricalDtype(["zebra", "çay", "dog"]))
    assert hash_column(categorical).tolist() == hash_column(words).tolist()
    assert len(set(hash_column(words))) == 3
    pairs = pd.DataFrame({"lex_dep": ["çay"], "distance": np.int16([5])})
    assert hash_templates(pairs, ["lex_dep+distance"])[0].tolist() == [17932888460661137465]
