"""The tree kernel, regression, baseline features and the statistics of predictions."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVR
from support import TREES
from thot.alignment import Ibm1AlignmentModel

from drm_core.io.text import read_lines
from drm_core.nlp.estimation.baseline import compute_baseline_features, encode_texts
from drm_core.nlp.estimation.forests import (
    format_tree_tables,
    index_parses,
    index_words,
)
from drm_core.nlp.estimation.ibm1 import ITERATIONS, count_translations
from drm_core.nlp.estimation.partition import DEV, TEST, TRAIN
from drm_core.nlp.estimation.regression import fit_system
from drm_core.nlp.estimation.svr import predict_by_svr
from drm_core.nlp.estimation.tree_kernel import DECAY, add_lower_triangle, index_trees, sum_kernels
from drm_core.nlp.syntax.constituency.brackets import extract_words, fold_tree
from drm_core.nlp.syntax.constituency.heads import convert_to_dependencies
from drm_core.nlp.syntax.dependency.random_trees import randomise_tree_tables
from drm_core.statistics.contrasts import compute_equivalence_p, estimate_contrasts
from drm_core.statistics.resampling import Scores
from drm_core.utils.arrays import Ragged


def count_fragments(tree):
    """Count each fragment, as (text, number of productions), by enumeration."""
    counts = Counter()

    def build_node(label, children):
        choices = [
            [(child, 0)] if isinstance(child, str) else [(child[0], 0), *child[1]]
            for child in children
        ]
        fragments = [
            (f"({label} {' '.join(text for text, _ in parts)})", 1 + sum(n for _, n in parts))
            for parts in product(*choices)
        ]
        counts.update(fragments)
        return label, fragments

    fold_tree(tree, build_node)
    return counts


def compute_lower_triangle(trees):
    gram = np.zeros((len(trees), len(trees)), np.float32)
    add_lower_triangle(index_trees(trees), gram, False)
    return gram


@given(st.lists(TREES, min_size=2, max_size=4), st.booleans())
def test_the_kernel_is_a_count_of_shared_fragments(trees, as_dependencies):
    trees = [convert_to_dependencies(tree, "en") if as_dependencies else tree for tree in trees]
    counts = list(map(count_fragments, trees))
    gram = np.array([[sum(a[f] * b[f] * DECAY ** f[1] for f in a) for b in counts] for a in counts])
    assert compute_lower_triangle(trees) == pytest.approx(np.tril(gram))
    norms = np.sqrt(gram.diagonal())
    assert sum_kernels([index_trees(trees)] * 2) == pytest.approx(2 * gram / np.outer(norms, norms))


def test_the_kernel_equals_kelps(shared):
    directory = shared / "data/scorers/tree-kernel"
    gram = compute_lower_triangle(read_lines(directory / "trees.mrg.gz"))
    assert gram[:25, :25] == pytest.approx(np.tril(np.loadtxt(directory / "gram25.tsv")), rel=1e-5)
    assert gram.sum(dtype=float) == pytest.approx(38_800_620, rel=1e-6)


def test_the_words_kernel_is_the_cosine_of_word_counts():
    rng = np.random.default_rng(0)
    sentences = ["", *(" ".join(rng.choice(list("abcdefg()"), size)) for size in range(1, 70))]
    counts = CountVectorizer(analyzer=str.split).fit_transform(sentences)
    assert sum_kernels([index_words(sentences)]) == pytest.approx(cosine_similarity(counts))


@pytest.mark.parametrize("form", ["C", "D"])
def test_trees_without_words_differ_only_in_structure(form):
    trees = [["(ROOT (NP (DT a) (NN dog)))", "(ROOT (NP (DT the) (NN cat)))"]]
    without, with_words = (sum_kernels([index_parses(trees, form, "en", w)]) for w in (False, True))
    assert without[0, 1] == pytest.approx(1)
    assert with_words[0, 1] < 0.7


def test_dependency_tables_become_bracketed_trees():
    table = pd.DataFrame({"line": 1, "head": [1, 2, -1], "relation": ["det", "nsubj", "root"]})
    sentences = ["not parsed", "the ( barks", ""]
    assert format_tree_tables([table], sentences) == [
        "(ROOT (not (dep parsed)))",
        "(ROOT (barks (nsubj (-LRB- (det the)))))",
        "(ROOT)",
    ]
    tables = [table.assign(line=line) for line in range(30)]
    trees = format_tree_tables([randomise_tree_tables(tables, "source", 1)], ["a b c"] * 30)
    assert len(set(trees)) > 15
    assert all(extract_words(tree) and all(w in tree for w in "abc") for tree in trees)


@pytest.mark.parametrize("segment_count", [120, 200])  # the second copies the training rows
def test_the_solver_equals_libsvm_from_any_warm_start(segment_count):
    rng = np.random.default_rng(0)
    features, train = rng.normal(size=(segment_count, 4)), rng.permutation(segment_count)[:80]
    labels = 50 + 9 * (features[train, 0] + rng.exponential(size=80))
    gram, path = rbf_kernel(features, gamma=0.2), [(0.1, 0.8), (3, 0.2), (1, 0.5)]
    predictions = predict_by_svr(gram.astype(np.float32), train, labels, path, tolerance=1e-4)
    centred = KernelCenterer().fit(gram[np.ix_(train, train)]).transform(gram[:, train])
    targets = stats.zscore(labels)
    for (cost, epsilon), actual in zip(path, predictions, strict=True):
        # A mirror image of the data forces libsvm's intercept to 0, and doubles the loss.
        oracle = SVR(kernel="precomputed", C=cost / 2, epsilon=epsilon, tol=1e-6)
        oracle.fit(np.kron([[1, -1], [-1, 1]], centred[train]), np.append(targets, -targets))
        expected = labels.mean() + labels.std() * oracle.predict(np.kron([1, -1], centred))
        assert actual == pytest.approx(expected, abs=0.02)


def test_svr_on_wmt12s_features_matches_the_official_baseline(shared):
    def read_splits(suffix):
        return [np.loadtxt(shared / f"data/qe/wmt12/{name}.{suffix}") for name in ("train", "test")]

    train, test = read_splits("effort")
    roles = np.where(np.random.default_rng(0).permutation(len(train)) < len(train) / 7, DEV, TRAIN)
    features = pd.DataFrame(np.vstack(read_splits("features.tsv")))
    labels = np.append(train, [np.nan] * len(test))  # so that no test label can be used
    fit = fit_system([], features, labels, np.append(roles, [TEST] * len(test))[None])
    errors = fit.predictions[len(train) :] - test
    assert abs(errors).mean() == pytest.approx(0.69, abs=0.02)
    assert np.sqrt((errors**2).mean()) == pytest.approx(0.82, abs=0.02)


def test_ibm1_equals_sil_thots():
    rng = np.random.default_rng(0)
    source = [rng.zipf(1.6, rng.integers(1, 9)) % 30 for _ in range(200)]
    target = [
        np.append(30 + row[rng.random(len(row)) < 0.8], 30 + rng.integers(40)) for row in source
    ]
    oracle, thresholds = Ibm1AlignmentModel(), (0.2, 0.01)
    for pair in zip(source, target, strict=True):
        oracle.add_sentence_pair(*(list(map(str, row)) for row in pair))
    oracle.start_training()
    for _ in range(ITERATIONS):
        oracle.train()
    oracle.end_training()
    counts = count_translations(Ragged.from_rows(source), Ragged.from_rows(target), 70, thresholds)
    for word in np.unique(np.concatenate(source)):
        row = oracle.get_translations(oracle.get_src_word_index(str(word)), 0.001)
        assert counts[:, word].tolist() == [sum(p > t for _, p in row) for t in thresholds]


def test_the_17_features_of_a_small_example_and_the_6_without_parallel_text():
    source = ["a b", "a b", "a b", "a c", "a d", "A b zz ,"]
    target = ["x y", "x y", "x y", "x v", "x w", "leak"]
    segments = [["a b zz ,", "c"], ["x x y . !", ""]]
    texts = encode_texts([[source], [target]], segments, ("en", "fr"))
    assert "leak" not in texts.words
    features = compute_baseline_features(texts)
    assert features.shape == (2, 17)
    assert np.isfinite(features.to_numpy(float)).all()
    expected = {
        "source_tokens": 4,
        "target_tokens": 5,
        "source_token_length": 5 / 4,
        "target_repetition": 5 / 4,
        "rare_1grams": 1 / 4,  # b: the counts 1, 1 and 3 make up the first quarter of 10
        "rare_2grams": 0,
        "seen_words": 2 / 4,
        "source_punctuation": 1,
        "target_punctuation": 2,
    }
    assert features.loc[0, list(expected)].to_dict() == pytest.approx(expected)
    assert 0.5 <= features.loc[0, "translations"] <= 1  # a and b each have one or two
    assert features.loc[0, "source_lm"] < features.loc[1, "source_lm"] < 0
    assert compute_baseline_features(encode_texts([], segments, ("en", "fr"))).equals(
        features.iloc[:, :6]
    )


def test_estimates_give_students_tests():
    sample = np.random.default_rng(0).normal(0.3, size=20)
    scores, weights = Scores(sample[None]), np.ones(1)
    expected = stats.ttest_1samp(sample, 0)
    (estimate,) = estimate_contrasts(scores, weights[None], alpha=0.1)
    assert estimate[1:] == pytest.approx((*expected.confidence_interval(0.9), expected.pvalue))
    upper_test = stats.ttest_1samp(sample, 0.6, alternative="less")
    assert compute_equivalence_p(scores, weights, 0.6) == pytest.approx(upper_test.pvalue)
    assert estimate_contrasts(Scores(np.zeros((1, 20))), weights[None])[0].p == 1
