"""Categorical features as 64-bit hashes, and their indices in a weight vector.

Saved classifiers hold these hashes, so a change to them needs a new format version.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.utils.arrays import Array, Ragged

UNSEEN = -1  # the index of a feature value that did not occur in training
_COUNT_BINS = [2, 3, 4, 6, 10]
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hash_column(column: pd.Series) -> Array:
    """Hash each value, whatever the column's categories are."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Only the categories that occur: a small sample keeps the whole corpus's vocabulary.
        codes, used_codes = pd.factorize(column.cat.codes.to_numpy())
        values = column.array.categories.take(np.maximum(used_codes, 0)).where(used_codes >= 0)
    else:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    strings = np.array(list(map(str, values.tolist())), object)
    return pd.util.hash_array(strings, categorize=False)[codes]


def list_columns(templates: list[str]) -> list[str]:
    """Return the distinct columns of `templates`, each of which joins columns with "+"."""
    return list(dict.fromkeys(name for template in templates for name in template.split("+")))


def hash_templates(pairs: pd.DataFrame, templates: list[str]) -> list[Array]:
    """Return each template's hash for each pair. Distances and subtree sizes are binned."""
    return list(generate_hashes(pairs, templates))


def generate_hashes(pairs: pd.DataFrame, templates: list[str]) -> Iterator[Array]:
    """Yield the arrays of `hash_templates` one at a time, which needs less memory."""
    columns = {}
    for name in list_columns(templates):
        column = pairs[name]
        if name == "distance" or name.startswith("size_"):
            column = pd.Series(np.digitize(column, _COUNT_BINS))
        columns[name] = hash_column(column)
    for template in templates:
        combined = np.zeros(len(pairs), np.uint64)
        for name in template.split("+"):
            combined *= _MULTIPLIER
            combined += columns[name]
        yield combined


class FeatureIndex(NamedTuple):
    """Row j of `hashes` has the sorted values that feature j took in training."""

    hashes: Ragged

    @property
    def value_count(self) -> int:
        return len(self.hashes.values)

    def find_indices(self, columns: list[Array]) -> Array:
        """Return int32 [instances, features]: indices into `hashes.values`, or UNSEEN."""
        indices = np.empty((len(columns[0]), len(columns)), np.int32)
        for feature, (column, seen) in enumerate(zip(columns, self.hashes.rows(), strict=True)):
            codes, values = pd.factorize(column)
            offsets = np.minimum(np.searchsorted(seen, values), len(seen) - 1)
            is_seen = seen[offsets] == values
            indices[:, feature] = np.where(is_seen, offsets + self.hashes.starts[feature], UNSEEN)[
                codes
            ]
        return indices


def build_feature_index(columns: Iterable[Array]) -> tuple[FeatureIndex, Array]:
    """Index the hashed training `columns`. Also return their indices, as `find_indices` would."""
    indices: list[Array] = []
    rows: list[Array] = []
    for column in columns:
        codes, values = pd.factorize(column, sort=True)
        indices.append(codes.astype(np.int32) + sum(map(len, rows)))
        rows.append(values)
    return FeatureIndex(Ragged.stack(rows)), np.column_stack(indices)
