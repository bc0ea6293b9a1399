"""Exporting pairs to an external model, and importing its probabilities."""

import hashlib
from pathlib import Path

import pandas as pd

from drm_core.io.tables import read_columns
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import decode_tokens


def identify_pairs(
    pairs: pd.DataFrame, pair_type: str, source: Ragged, lines: Array, words: list[str]
) -> pd.DataFrame:
    """Add to `pairs` their sentence's `text` and an `id`: line, text's digest, type, positions.

    An id thus survives another seed or split, and never matches another sentence or tokenisation.
    """
    texts = decode_tokens(source, words)
    sentences = [
        f"{line + 1}-{hashlib.sha256(text.encode()).hexdigest()[:8]}-{pair_type}-"
        for line, text in zip(lines.tolist(), texts, strict=True)
    ]
    rows = pairs["sentence"].to_numpy()
    prefixes = pd.Series(sentences, dtype="str").take(rows).set_axis(pairs.index)
    ids = prefixes + pairs["first"].astype("str") + "-" + pairs["second"].astype("str")
    return pairs.assign(id=ids, text=pd.Categorical(texts)[rows])[["id", "text", *pairs]]


def read_probabilities(path: Path, pairs: pd.DataFrame) -> Array:
    """Read the column `swap` for each `id` of `pairs`."""
    table = read_columns(path, ["id", "swap"])
    ids, swap = table.get_text("id"), table.parse_numbers("swap")
    if not (is_valid := swap.between(0, 1)).all():
        raise InputError(f"{path}, line {is_valid.idxmin()}: `swap` must be a number from 0 to 1.")
    if (is_duplicate := ids.duplicated()).any():
        raise InputError(f"{path}, line {is_duplicate.idxmax()}: this `id` is a duplicate.")
    matched = swap.set_axis(ids).reindex(pairs["id"])
    if matched.isna().any():
        raise InputError(
            f"{path} lacks {matched.isna().sum():,} tuning or test pairs, such as "
            f"{matched.isna().idxmax()}. Export the pairs with this study's parameters, and check "
            "the pair type."
        )
    return matched.to_numpy()
