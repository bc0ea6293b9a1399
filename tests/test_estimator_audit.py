"""Which stored estimators load without `trust_code`."""

import tarfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import format_conllu, write_lines

from drm_core import InputError, TranslationSystem
from drm_core.nlp.reordering.stored_estimator import StoredEstimator

FEATURES = np.random.default_rng(0).integers(0, 3, (60, 3)).astype(float)
LABELS = FEATURES[:, 0] + FEATURES[:, 1] > 1
ESTIMATORS = {
    "tree": DecisionTreeClassifier(),
    "forest": ensemble.RandomForestClassifier(2, random_state=0),
    "extra trees": ensemble.ExtraTreesClassifier(2, random_state=0),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=2),
    "bagging": ensemble.BaggingClassifier(n_estimators=2, random_state=0),
    "boosting": ensemble.GradientBoostingClassifier(n_estimators=2),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=2),
    "neighbours": KNeighborsClassifier(),
    "sgd": SGDClassifier(loss="log_loss", random_state=0),
    "calibrated": CalibratedClassifierCV(ensemble.GradientBoostingClassifier(n_estimators=1), cv=2),
}


@cache
def fit_estimator(name):
    features = sparse.csr_array(FEATURES) if name == "neighbours" else FEATURES
    return ESTIMATORS[name].fit(features, LABELS)


def restore_estimator(estimator, trust_code=False):
    archive = estimator if isinstance(estimator, bytes) else skops.io.dumps(estimator)
    return StoredEstimator(archive, None, None, "both", "hd", None, 0).restore(trust_code).estimator


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_listed_estimator_loads_and_predicts_the_same(name):
    expected = fit_estimator(name).predict_proba(FEATURES)
    restored = restore_estimator(fit_estimator(name))
    np.testing.assert_array_equal(restored.predict_proba(FEATURES), expected)


def test_a_pipeline_with_passthrough_columns_loads():
    table = pd.DataFrame(FEATURES, columns=list("abc"))
    columns = make_column_transformer((OneHotEncoder(), ["a"]), remainder="passthrough")
    pipeline = make_pipeline(columns, LogisticRegression()).fit(table, LABELS)
    assert restore_estimator(pipeline).score(table, LABELS) == pipeline.score(table, LABELS)


def test_an_unlisted_scikit_learn_type_needs_trust_code(tmp_path):
    arguments = {"y": LABELS, "f": str(tmp_path / "written")}
    steps = {
        "dump_svmlight_file": FunctionTransformer(dump_svmlight_file, kw_args=arguments),
        "CountVectorizer": CountVectorizer(input="filename"),
        "SVC": SVC(),
    }
    for name, step in steps.items():
        with pytest.raises(InputError, match=f"runs sklearn.*{name}.*--trust-code"):
            restore_estimator(make_pipeline(step))
        assert type(restore_estimator(make_pipeline(step), trust_code=True)[0]) is type(step)
    assert not (tmp_path / "written").exists()


def copy_estimator(name):
    return restore_estimator(fit_estimator(name))


@pytest.mark.parametrize(
    "name", ["tree", "forest", "extra trees", "adaboost", "bagging", "boosting"]
)
def test_an_invalid_tree_node_is_refused_in_every_ensemble(name):
    changes = [("left_child", 999), ("right_child", 0), ("feature", 3), ("feature", -2)]
    for field, value in [*changes, ("split_kind", 1)] if name == "tree" else changes[:1]:
        estimator = copy_estimator(name)
        members = getattr(estimator, "estimators_", [estimator])
        tree = (members[-1, 0] if name == "boosting" else members[-1]).tree_
        tree.__getstate__()["nodes"][field][0] = value  # a view of the tree's memory
        with pytest.raises(InputError, match="its Tree has an index out of range"):
            restore_estimator(estimator)


@pytest.mark.parametrize(
    ("field", "value"), [("left", 999), ("right", 0), ("feature_idx", 3), ("is_categorical", 1)]
)
def test_an_invalid_node_of_histogram_boosting_is_refused(field, value):
    estimator = copy_estimator("histogram")
    estimator._predictors[-1][0].nodes[field][0] = value
    with pytest.raises(InputError, match="index out of range"):
        restore_estimator(estimator)


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("tree", lambda tree: setattr(tree, "n_features_in_", 1)),
        ("tree", lambda tree: delattr(tree, "n_features_in_")),
        ("tree", lambda tree: setattr(tree, "_validate_X_predict", np.float32)),
        ("bagging", lambda bagging: bagging.estimators_.append(bagging.estimators_[0].tree_)),
        ("histogram", lambda boosting: setattr(boosting, "n_features_in_", 1)),
        ("boosting", lambda boosting: setattr(boosting.init_, "class_prior_", np.ones((1, 1, 2)))),
        ("neighbours", lambda neighbours: neighbours._fit_X.indices.fill(3)),
        ("neighbours", lambda neighbours: neighbours._y.fill(2)),
    ],
)
def test_inconsistent_sizes_are_refused(name, corrupt):
    estimator = copy_estimator(name)
    corrupt(estimator)
    with pytest.raises(InputError, match=r"unsafe to run|is damaged"):
        restore_estimator(estimator)


def test_a_damaged_archive_is_explained():
    with pytest.raises(InputError, match="file is damaged"):
        restore_estimator(b"not a zip file")


def test_the_released_forest_translates_without_trust_code(shared, tmp_path):
    with tarfile.open(shared / "released/format-2.tar.gz") as archive:
        members = [member for member in archive if "system-forest" in member.name]
        archive.extractall(tmp_path, members, filter="data")
    system = TranslationSystem.load(tmp_path / "system-forest")
    trees = write_lines(tmp_path / "trees", format_conllu("zzz/NOUN/2/nsubj yyy/VERB/0/root"))
    assert sorted(system.translate("zzz yyy", tokenized=True, trees=trees).split()) == [
        "yyy",
        "zzz",
    ]
