"""A classifier made of the user's scikit-learn estimator and features.

scikit-learn takes over a second to import and most studies do not need it, so it is imported late.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.catalogue import RICH, ClassifierSpec
from drm_core.nlp.reordering.encoding import (
    FeatureColumns,
    FeatureEncoder,
    choose_encoding,
    fit_encoder,
)
from drm_core.nlp.reordering.features import hash_column, hash_templates, list_columns
from drm_core.nlp.reordering.maxent import RICH_ALPHA, STANFORD_ALPHA
from drm_core.nlp.reordering.orientation import SWAPPED
from drm_core.nlp.reordering.sampling import check_orientations, select_instances
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath, describe_error, resolve_object

FeatureFunction = Callable[[pd.DataFrame], pd.DataFrame]
_ROUNDING_TOLERANCE = 1e-6


class EstimatorSpec(NamedTuple):
    estimator: Any  # an estimator, a class or function that makes one, an ImportPath, or None
    parameters: dict[str, Any]
    features: str | FeatureFunction | ImportPath  # a string is a key of FEATURE_SETS
    pair_type: str
    fraction: float


class EstimatorClassifier(NamedTuple):
    estimator: Any  # fitted
    features: str | FeatureFunction | ImportPath
    pair_type: str
    encoder: FeatureEncoder | None  # a Pipeline encodes its features itself
    instances: int  # the number of training pairs

    def predict_swaps(self, pairs: pd.DataFrame) -> Array:
        """Return each pair's probability of a swap."""
        if pairs.empty:
            return np.zeros(0)
        is_encoded = self.encoder is not None
        try:
            inputs = _compute_features(self.features, self.pair_type, pairs, is_encoded)
            if self.encoder is not None:
                inputs = self.encoder.encode(inputs)
            probabilities = np.asarray(self.estimator.predict_proba(inputs), np.float64)
        except InputError:
            raise
        except (Exception, SystemExit) as error:  # the user's code may raise anything
            raise InputError(
                f"Prediction with {type(self.estimator).__name__} failed: {describe_error(error)}. "
                "Correct its code, or fit it again if the code has changed since it was fitted."
            ) from error
        _check_probabilities(probabilities, len(pairs), type(self.estimator).__name__)
        return probabilities[:, 1].clip(0, 1)


def _check_probabilities(probabilities: Array, pair_count: int, estimator_name: str) -> None:
    if probabilities.shape != (pair_count, 2):
        raise InputError(
            f"{estimator_name}.predict_proba returned the shape {probabilities.shape} for "
            f"{pair_count:,} pairs. It must return a row for each pair, with two columns: the "
            "probabilities of keeping the order and of a swap."
        )
    is_valid = abs(probabilities - 0.5) <= 0.5 + _ROUNDING_TOLERANCE  # false for NaN
    if not is_valid.all():
        raise InputError(
            f"{estimator_name}.predict_proba returned {probabilities[~is_valid][0]:g}. It must "
            "return probabilities from 0 to 1, and not logarithms, percentages or NaN."
        )


def fit_estimator(
    spec: EstimatorSpec, pairs: pd.DataFrame, labels: Array, sentence_count: int, seed: int
) -> EstimatorClassifier:
    """Fit a copy of `spec.estimator` on `spec.fraction` of the training sentences."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.pipeline import Pipeline

    check_orientations(labels, spec.pair_type)
    rows = select_instances(pairs, labels, sentence_count, spec.fraction, seed)
    is_swapped = labels[rows] == SWAPPED
    if is_swapped.all() or not is_swapped.any():
        raise InputError(
            f"The {len(rows):,} training pairs of `fraction` {spec.fraction:g} lack one of the "
            "two orientations. Raise `fraction`."
        )
    with resolve_object(spec.estimator) as factory:
        estimator = _create_estimator(factory, spec, seed)
        is_encoded, encoder = not isinstance(estimator, Pipeline), None
        inputs = _compute_features(spec.features, spec.pair_type, pairs, is_encoded, rows)
        if is_encoded:
            encoder, inputs = fit_encoder(choose_encoding(estimator), inputs, is_swapped, seed)
        if not hasattr(estimator, "predict_proba"):
            estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        estimator.fit(inputs, is_swapped)
    return EstimatorClassifier(estimator, spec.features, spec.pair_type, encoder, len(rows))


def _create_estimator(factory: Any, spec: EstimatorSpec, seed: int) -> Any:
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression

    if factory is None:
        alpha = RICH_ALPHA if spec.features == RICH else STANFORD_ALPHA
        factory = LogisticRegression(alpha=alpha, solver="newton-cg", tol=1e-5)
    if callable(factory):
        estimator = clone(factory(**spec.parameters))
    else:
        estimator = clone(factory).set_params(**spec.parameters)
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise InputError(
            f"The estimator {estimator!r} has neither predict_proba nor decision_function."
        )
    unset = [name for name, value in estimator.get_params().items() if value is None]
    return estimator.set_params(**{name: seed for name in unset if name.endswith("random_state")})


def _compute_features(
    features: str | FeatureFunction | ImportPath,
    pair_type: str,
    pairs: pd.DataFrame,
    is_encoded: bool,
    rows: Array | slice = slice(None),
) -> Any:
    """Return the features of `rows`: FeatureColumns if `is_encoded`, else a DataFrame."""
    if isinstance(features, str):
        templates = ClassifierSpec(pair_type, features, 1.0).list_templates()
        table = pairs[list_columns(templates)].iloc[rows]
        return FeatureColumns(hash_templates(table, templates), table[[]]) if is_encoded else table
    # The function sees all pairs, labelled or not, as it does when it predicts.
    with resolve_object(features) as function:
        table = function(pairs.copy())
    if not isinstance(table, pd.DataFrame) or not table.index.equals(pairs.index):
        raise InputError("A feature function must return a DataFrame with the pairs' index.")
    table = table.iloc[rows]
    if not is_encoded:
        return table
    categorical = table.select_dtypes(exclude="number")
    hashes = [hash_column(column) for _, column in categorical.items()]
    return FeatureColumns(hashes, table.select_dtypes("number"))
