"""A table of features as the numeric matrix that a scikit-learn estimator accepts."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from drm_core.nlp.reordering.features import UNSEEN, FeatureIndex, build_feature_index
from drm_core.utils.arrays import Array, Ragged

ONE_HOT, TARGET, ORDINAL = "one-hot", "target", "ordinal"


class FeatureColumns(NamedTuple):
    categorical: list[Array]  # hashes
    numeric: pd.DataFrame


class FeatureEncoder(NamedTuple):
    method: str
    feature_index: FeatureIndex
    swap_rates: Array  # TARGET: each feature value's smoothed rate, then the rate for UNSEEN

    def encode(self, columns: FeatureColumns) -> Any:
        if len(columns.categorical) != self.feature_index.hashes.size:
            raise ValueError(
                f"there are {len(columns.categorical)} categorical features, but it was fitted "
                f"on {self.feature_index.hashes.size}"
            )
        if not columns.categorical:
            return columns.numeric.to_numpy(np.float64, na_value=np.nan)
        indices = self.feature_index.find_indices(columns.categorical)
        return _append_numeric(self._encode_indices(indices), columns.numeric)

    def _encode_indices(self, indices: Array) -> Any:
        is_seen = indices != UNSEEN
        if self.method == TARGET:
            return self.swap_rates[indices]
        if self.method == ORDINAL:  # 0 is an unseen value
            return np.where(is_seen, indices - self.feature_index.hashes.starts[:-1] + 1, 0)
        row_starts = np.concatenate([[0], is_seen.sum(axis=1).cumsum()]).astype(np.int32)
        return sparse.csr_array(
            (np.ones(row_starts[-1]), indices[is_seen], row_starts),
            shape=(len(indices), self.feature_index.value_count),
        )


def choose_encoding(estimator: Any) -> str:
    """One-hot needs sparse input: a dense matrix would have a column for every word."""
    from sklearn.utils import get_tags

    if not hasattr(estimator, "__sklearn_tags__"):
        return ONE_HOT
    tags = get_tags(estimator).input_tags
    return ONE_HOT if tags.sparse else ORDINAL if tags.categorical else TARGET


def fit_encoder(
    method: str, columns: FeatureColumns, is_swapped: Array, seed: int
) -> tuple[FeatureEncoder, Any]:
    """Return the encoder and the training matrix."""
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import TargetEncoder

    if not columns.categorical:
        encoder = FeatureEncoder(method, FeatureIndex(Ragged.from_rows([], np.uint64)), np.zeros(0))
        return encoder, encoder.encode(columns)
    feature_index, indices = build_feature_index(columns.categorical)
    if method != TARGET:
        encoder = FeatureEncoder(method, feature_index, np.zeros(0))
        return encoder, _append_numeric(encoder._encode_indices(indices), columns.numeric)
    # Cross-fitted: a training pair's own label must not be in its encoding.
    folds = KFold(min(5, len(indices)), shuffle=True, random_state=seed)
    target_encoder = TargetEncoder(target_type="binary", smooth=5.0, cv=folds)
    matrix = target_encoder.fit_transform(indices, is_swapped)
    swap_rates = np.concatenate([*target_encoder.encodings_, [target_encoder.target_mean_]])
    encoder = FeatureEncoder(method, feature_index, swap_rates)
    return encoder, _append_numeric(matrix, columns.numeric)


def _append_numeric(matrix: Any, numeric: pd.DataFrame) -> Any:
    if numeric.columns.empty:
        return matrix
    values = numeric.to_numpy(np.float64, na_value=np.nan)
    if sparse.issparse(matrix):
        return sparse.hstack([matrix, sparse.csr_array(values)], format="csr")
    return np.hstack([matrix, values])
