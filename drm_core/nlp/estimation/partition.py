"""Assign segments to training, development and test sets, without splitting a document."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng

SPLIT_NAMES = "train", "dev", "test"
TRAIN, DEV, TEST = range(3)
EXCLUDED = -1
MIN_TEST_UNITS = 5
_PAPER_FRACTIONS = np.array([3000, 500, 1000]) / 4500
_FEW_UNITS_REMEDY = "With few documents, set `split_by` to segment."


class Partition(NamedTuple):
    splits: Array  # [folds, segments]: TRAIN, DEV, TEST or EXCLUDED
    units: Array  # by segment; a unit is resampled as a whole


def _encode_sources(sources: list[str], language: str) -> Array:
    return pd.factorize(np.array([lowercase_text(text, language) for text in sources], object))[0]


def find_units(sources: list[str], documents: list[str], language: str) -> Array:
    """Join segments that share a document, or a source sentence, which would leak a label."""
    source_ids = _encode_sources(sources, language)
    document_ids = pd.factorize(np.array(documents, object))[0] + len(sources)
    has_document = np.array([bool(name) for name in documents])
    links = coo_matrix(
        (np.ones(has_document.sum()), (source_ids[has_document], document_ids[has_document])),
        (2 * len(sources), 2 * len(sources)),
    )
    return pd.factorize(connected_components(links, directed=False)[1][source_ids])[0]


def split_as_paper(units: Array, seed: int) -> Partition:
    """Draw one split in the proportions 6 : 1 : 2. Stored runs depend on this exact draw."""
    order = create_rng(seed, "segments").permutation(units.max() + 1)
    sizes = np.bincount(units)[order]
    roles = np.searchsorted(_PAPER_FRACTIONS.cumsum()[:2] * len(units), sizes.cumsum() - sizes / 2)
    if len(set(roles)) < 3 or (roles == TEST).sum() < MIN_TEST_UNITS:
        raise InputError(
            f"The segments come from {len(order)} distinct documents or sources: too few for "
            f"training, development and {MIN_TEST_UNITS} in the test set. {_FEW_UNITS_REMEDY}"
        )
    return Partition(roles[np.argsort(order)][units][None], units)


def split_into_folds(units: Array, fold_count: int, seed: int) -> Partition:
    """Each fold tests one part and trains on all others. Stored runs depend on this exact draw."""
    sizes = np.bincount(units)
    if len(sizes) < max(fold_count, MIN_TEST_UNITS):
        raise InputError(
            f"The segments come from {len(sizes)} distinct documents or sources: too few for "
            f"{fold_count} folds and an interval. {_FEW_UNITS_REMEDY}"
        )
    parts, part_sizes = np.zeros(len(sizes), np.int64), np.zeros(fold_count, np.int64)
    order = create_rng(seed, "folds").permutation(len(sizes))
    # A unit of over half a part goes first, so that the small ones can balance it.
    for unit in order[np.argsort(sizes[order] <= len(units) / fold_count / 2, kind="stable")]:
        parts[unit] = part_sizes.argmin()
        part_sizes[parts[unit]] += sizes[unit]
    if part_sizes.max() > len(units) / 2:
        raise InputError(
            f"{sizes.max():,} of the {len(units):,} segments share a document, or documents with a "
            f"common source sentence, so the folds cannot be balanced. {_FEW_UNITS_REMEDY}"
        )
    return Partition(np.where(parts[units] == np.arange(fold_count)[:, None], TEST, TRAIN), units)


def split_as_published(
    units: Array, names: list[str], sources: list[str], language: str
) -> Partition:
    """Keep the splits in `names`, but exclude a segment whose source is in a later split."""
    roles = np.array([SPLIT_NAMES.index(name) for name in names])
    latest_roles = pd.Series(roles).groupby(_encode_sources(sources, language)).transform("max")
    roles[roles < latest_roles.to_numpy()] = EXCLUDED
    for role, name in enumerate(SPLIT_NAMES):
        if role not in roles:
            raise InputError(f"`split` is official, but `segments` has no usable {name} segment.")
    if (unit_count := len(set(units[roles == TEST]))) < MIN_TEST_UNITS:
        raise InputError(
            f"The test segments come from {unit_count} distinct documents or sources, and an "
            f"interval needs {MIN_TEST_UNITS}. {_FEW_UNITS_REMEDY}"
        )
    return Partition(roles[None], units)


def check_labels(labels: Array, splits: Array) -> Array:
    """Return `labels` if they vary within every training set and among the test segments."""
    groups = [*(("train", roles == TRAIN) for roles in splits), ("test", (splits == TEST).any(0))]
    for name, mask in groups:
        if np.ptp(labels[mask]) < 1e-12:
            raise InputError(
                f"Every {name} segment has the score {labels[mask][0]:g}, "
                "so there is nothing to estimate."
            )
    return labels
