"""The unlabelled attachment score: the percentage of words that have the right head."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.utils.arrays import Array


def count_attachments(lines: list[str], gold: pd.DataFrame, parsed: pd.DataFrame) -> Array:
    """Return [sentences, 2]: the right heads, and the words that are not all punctuation.

    The tree tables have a row for each token of `lines`.
    """
    words = (word for line in lines for word in line.split())
    is_scored = np.array([any(unicodedata.category(c)[0] != "P" for c in word) for word in words])
    is_right = is_scored & (gold["head"].to_numpy() == parsed["head"].to_numpy())
    return np.column_stack([np.bincount(gold["line"], mask) for mask in (is_right, is_scored)])


class AttachmentStatistics(NamedTuple):
    counts: list[Array]  # of `count_attachments`, for each variant

    def gather(self, variants: slice | list[int]) -> Array:
        return np.array(self.counts)[variants, None]

    def score(self, totals: Array) -> Array:
        return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)
