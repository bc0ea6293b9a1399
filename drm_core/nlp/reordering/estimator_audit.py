"""Which stored estimators load without `trust_code`: listed types, with valid indices.

skops trusts every scikit-learn estimator, and some of those read or write files. It also cannot
check the indices that compiled code follows without bounds checks. A type belongs on the list only
if it predicts without file access, and without indices other than those validated here.
"""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Any
from zipfile import ZipFile

import numpy as np

from drm_core.utils.arrays import Array

_SKLEARN_CLASSES = {
    "_loss.link": "Interval LogitLink",
    "_loss.loss": "HalfBinomialLoss",
    "calibration": "CalibratedClassifierCV _CalibratedClassifier _SigmoidCalibration",
    "compose._column_transformer": "ColumnTransformer",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier",
    "ensemble._bagging": "BaggingClassifier",
    "ensemble._forest": "ExtraTreesClassifier RandomForestClassifier",
    "ensemble._gb": "GradientBoostingClassifier",
    "ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "ensemble._hist_gradient_boosting.gradient_boosting": "HistGradientBoostingClassifier",
    "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "ensemble._weight_boosting": "AdaBoostClassifier",
    "isotonic": "IsotonicRegression",
    "linear_model._logistic": "LogisticRegression LogisticRegressionCV",
    "linear_model._perceptron": "Perceptron",
    "linear_model._ridge": "RidgeClassifier",
    "linear_model._stochastic_gradient": "SGDClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors._classification": "KNeighborsClassifier",
    "neural_network._multilayer_perceptron": "MLPClassifier",
    "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "pipeline": "Pipeline",
    "preprocessing._data": "MaxAbsScaler MinMaxScaler StandardScaler",
    "preprocessing._encoders": "OneHotEncoder OrdinalEncoder",
    "preprocessing._function_transformer": "FunctionTransformer",  # a `passthrough` column
    "preprocessing._label": "LabelBinarizer LabelEncoder",
    "preprocessing._target_encoder": "TargetEncoder",
    "svm._classes": "LinearSVC",
    "tree._classes": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier",
}
_TREE_ESTIMATORS = _SKLEARN_CLASSES["tree._classes"].split()
_NUMPY_SCALARS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 str_"
_SCALAR_TYPES = {f"numpy.{name}" for name in _NUMPY_SCALARS.split()}
# Maps each of skops's loaders to the types that it may construct. No loader of functions is here.
_TRUSTED_TYPES = {
    "ObjectNode": {
        f"sklearn.{module}.{name}"
        for module, names in _SKLEARN_CLASSES.items()
        for name in names.split()
    },
    "TreeNode": {"sklearn.tree._tree.Tree"},
    "LossNode": {
        "sklearn._loss._loss.CyHalfBinomialLoss",
        "sklearn.linear_model._sgd_fast.Hinge",
        "sklearn.linear_model._sgd_fast.ModifiedHuber",
        "sklearn.linear_model._sgd_fast.SquaredHinge",
    },
    "JsonNode": {"builtins.str"},
    "DictNode": {"builtins.dict"},
    "ListNode": {"builtins.list"},
    "TupleNode": {"builtins.tuple"},
    "SliceNode": {"builtins.slice"},
    "TypeNode": {"builtins.bool", "builtins.float", "builtins.int", "builtins.str", *_SCALAR_TYPES},
    "NdArrayNode": {"numpy.ndarray", *_SCALAR_TYPES},
    "DTypeNode": {"numpy.dtype"},
    "RandomStateNode": {"numpy.random.mtrand.RandomState"},
    "RandomGeneratorNode": {"numpy.random._generator.Generator"},
    "SparseMatrixNode": {"scipy.sparse._csr.csr_array", "scipy.sparse._csr.csr_matrix"},
}


def list_untrusted_types(archive: bytes) -> list[str]:
    """Return the types and functions in a skops file that are not on the list. Imports nothing."""
    names = set()

    def check_node(node: dict[str, Any]) -> dict[str, Any]:
        name = f"{node.get('__module__')}.{node.get('__class__')}"
        if "__loader__" in node and name not in _TRUSTED_TYPES.get(str(node["__loader__"]), ()):
            names.add(name)
        return node

    with ZipFile(io.BytesIO(archive)) as files:
        json.loads(files.read("schema.json"), object_hook=check_node)
    return sorted(names)


def validate_estimator(estimator: Any) -> None:
    """Raise ValueError unless every object in `estimator`, of listed types, is safe to run."""
    for value in _walk_objects(estimator, set()):
        name, attributes = type(value).__name__, getattr(value, "__dict__", {})
        if any(callable(getattr(type(value), key, None)) for key in attributes):
            raise ValueError(f"an attribute of its {name} replaces a method")
        has_tree = any(type(child).__name__ == "Tree" for child in _list_children(value))
        if has_tree and name not in _TREE_ESTIMATORS:
            raise ValueError("it has a Tree outside a decision tree, which would check its input")
        if name in _VALIDATORS and not _VALIDATORS[name](value):
            raise ValueError(f"its {name} has an index out of range, or an unsupported option")


def _walk_objects(value: Any, visited_ids: set[int]) -> Iterator[Any]:
    if id(value) not in visited_ids and not isinstance(value, type):
        visited_ids.add(id(value))
        yield value
        for child in _list_children(value):
            yield from _walk_objects(child, visited_ids)


def _list_children(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else ()
    if isinstance(value, list | tuple):
        return value
    return (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()


def _is_in_range(values: Array, low: Any, high: int) -> bool:
    return bool(np.all((low <= values) & (values < high)))


def _has_valid_splits(
    is_split: Array, left: Array, right: Array, features: Array, feature_count: int
) -> bool:
    """A child must follow its parent, so that every traversal ends at a leaf."""
    node_count, parents = len(is_split), np.flatnonzero(is_split)
    return (
        node_count > 0
        and _is_in_range(np.stack([left[is_split], right[is_split]]), parents + 1, node_count)
        and _is_in_range(features[is_split], 0, feature_count)
    )


def _is_valid_tree(tree: Any) -> bool:
    if not (tree.node_count == tree.capacity > 0 and tree.n_outputs == 1 <= tree.max_n_classes):
        return False
    nodes = tree.__getstate__()["nodes"]
    is_split = nodes["left_child"] != -1
    is_numeric = not nodes["split_kind"][is_split].any()  # a category would index a bitset
    return is_numeric and _has_valid_splits(
        is_split, nodes["left_child"], nodes["right_child"], nodes["feature"], tree.n_features
    )


def _is_valid_tree_estimator(estimator: Any) -> bool:
    """An ensemble's template has no tree. The input's width is checked against `n_features_in_`."""
    return not hasattr(estimator, "tree_") or (
        estimator.n_features_in_ == estimator.tree_.n_features and estimator.is_categorical_ is None
    )


def _is_valid_boosting(estimator: Any) -> bool:
    """Only the first tree checks the input, and the trees write into the output of `init_`."""
    if not hasattr(estimator, "estimators_"):
        return True
    trees, initial = estimator.estimators_, estimator.init_
    return (
        trees.shape[1] == estimator.n_trees_per_iteration_ == 1
        and {type(tree).__name__ for tree in trees.flat} == {"DecisionTreeRegressor"}
        and len({tree.n_features_in_ for tree in trees.flat}) == 1
        and (
            initial == "zero"
            or (
                type(initial).__name__ == "DummyClassifier"
                and (initial._strategy, initial.n_outputs_) == ("prior", 1)
                and initial.class_prior_.shape == (2,)
            )
        )
    )


def _is_valid_histogram_boosting(estimator: Any) -> bool:
    if not hasattr(estimator, "_predictors"):
        return True
    tables = [predictor.nodes for iteration in estimator._predictors for predictor in iteration]
    return (
        estimator._preprocessor is None
        and not hasattr(estimator, "_in_fit")  # it would skip the check of the input's width
        and not estimator._bin_mapper.is_categorical_.any()
        and all(
            not nodes["is_categorical"].any()
            and _has_valid_splits(
                nodes["is_leaf"] == 0,
                nodes["left"],
                nodes["right"],
                nodes["feature_idx"],
                estimator.n_features_in_,
            )
            for nodes in tables
        )
    )


def _is_valid_neighbours(estimator: Any) -> bool:
    return not hasattr(estimator, "_fit_X") or (
        estimator._fit_X.shape == (estimator.n_samples_fit_, estimator.n_features_in_)
        and estimator._y.shape == (estimator.n_samples_fit_,)
        and _is_in_range(estimator._y, 0, len(estimator.classes_))
        and estimator.metric in ("minkowski", "euclidean", "manhattan", "cosine")
        and estimator.effective_metric_ in ("euclidean", "manhattan", "cosine")
        and not estimator.metric_params
    )


def _is_valid_sparse_matrix(matrix: Any) -> bool:
    """SciPy's constructor has checked the arrays' lengths, but not their values."""
    return (np.diff(matrix.indptr) >= 0).all() and _is_in_range(matrix.indices, 0, matrix.shape[1])


_VALIDATORS = {
    "Tree": _is_valid_tree,
    **dict.fromkeys(_TREE_ESTIMATORS, _is_valid_tree_estimator),
    "GradientBoostingClassifier": _is_valid_boosting,
    "HistGradientBoostingClassifier": _is_valid_histogram_boosting,
    "KNeighborsClassifier": _is_valid_neighbours,
    "FunctionTransformer": lambda transformer: transformer.func is None,
    **dict.fromkeys(["csr_array", "csr_matrix"], _is_valid_sparse_matrix),
    # The file's content decides a sparse matrix's format, whatever type its schema declares.
    **{
        f"{layout}_{kind}": lambda matrix: False
        for layout in ("bsr", "coo", "csc", "dia")
        for kind in ("array", "matrix")
    },
}
