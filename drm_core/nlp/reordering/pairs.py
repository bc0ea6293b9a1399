"""Head-dep and dep-dep pairs, with the features of Table 2."""

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.orientation import compute_orientations
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.utils.arrays import Array, Ragged

PAIR_TYPES = {"hd": "head-dep", "dd": "dep-dep"}


def find_pairs(words: pd.DataFrame, pair_type: str) -> pd.DataFrame:
    """Return a row for each pair: `sentence`, source positions `first` < `second`, and features.

    For each role (head, and dep or dep1 and dep2) there are lex_, syn_, tag_ and size_ columns,
    and rel_ for dependents. `attachment` is the head's own relation, `direction` says how many of
    the dependents precede their head, and `distance` is second - first.
    """
    head = words["head"].to_numpy()
    dependents = np.flatnonzero(head != ROOT)
    if pair_type == "hd":
        roles = {"head": head[dependents], "dep": dependents}
        first, second = np.minimum(*roles.values()), np.maximum(*roles.values())
    else:
        first, second = _pair_siblings(dependents, head[dependents])
        roles = {"head": head[first], "dep1": first, "dep2": second}
    position = words["position"].to_numpy()
    columns = {
        "sentence": words["sentence"].to_numpy()[first],
        "first": position[first],
        "second": position[second],
        "distance": position[second] - position[first],
        "direction": np.sum([rows < roles["head"] for rows in roles.values()], 0, np.int8),
        "attachment": words["relation"].array[roles["head"]],
    }
    for role, rows in roles.items():
        for name in ("lex", "syn", "tag"):
            columns[f"{name}_{role}"] = words[name].array[rows]
        columns[f"size_{role}"] = words["size"].to_numpy()[rows]
        if role != "head":
            columns[f"rel_{role}"] = words["relation"].array[rows]
    return pd.DataFrame(columns)


def _pair_siblings(dependents: Array, heads: Array) -> tuple[Array, Array]:
    order = np.argsort(heads, kind="stable")
    dependents, heads = dependents[order], heads[order]
    later_counts = np.searchsorted(heads, heads, "right") - np.arange(len(heads)) - 1
    partners = Ragged.from_lengths(np.empty(later_counts.sum(), bool), later_counts)
    first = partners.get_row_indices()
    return dependents[first], dependents[first + 1 + partners.get_positions()]


def label_pairs(pairs: pd.DataFrame, source: Ragged, links: Ragged) -> Array:
    """Return each pair's orientation: IN_ORDER, SWAPPED, or UNDEFINED if a word is unaligned."""
    offsets = source.starts[pairs["sentence"]]
    first, second = (offsets + pairs[column].to_numpy() for column in ("first", "second"))
    return compute_orientations(source, links, first, second)
