"""Pre-ordering: putting the source words into the order that a classifier predicts."""

from pathlib import Path

import numpy as np
import pandas as pd

from drm_core.nlp.corpus.splitting import Split
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.vocabulary import decode_tokens


def predict_positions(words: pd.DataFrame, tables: list[pd.DataFrame], swaps: list[Array]) -> Array:
    """Return each word's new position in its sentence, from each pair's probability of a swap.

    Each head and its dependents are sorted by their expected number of predecessors, and a
    dependent moves with its subtree. A pair that is in none of `tables` keeps its order. The tree
    of `words` must have every word, so no preposition may be folded and no punctuation removed.
    """
    head, rows = words["head"].to_numpy(), np.arange(len(words))
    # A word is a member of two families: its head's, at index row, and its own, at len + row.
    family, member = np.concatenate([head, rows]), np.concatenate([rows, rows])
    width = np.concatenate([words["size"].to_numpy(np.int64), np.ones(len(rows), np.int64)])
    predecessors = pd.Series(member).groupby(family).rank().to_numpy(float, copy=True)
    sentence_starts = np.flatnonzero(words["position"] == 0)
    for table, swap in zip(tables, swaps, strict=True):
        first, second = (
            sentence_starts[table["sentence"]] + table[n].to_numpy() for n in ("first", "second")
        )
        np.add.at(predecessors, first + len(rows) * (head[second] == first), swap)
        np.add.at(predecessors, second + len(rows) * (head[first] == second), -swap)
    order = np.lexsort((member, predecessors, family))
    offsets = np.empty(len(order), np.int64)
    offsets[order] = pd.Series(width[order]).groupby(family[order]).cumsum() - width[order]
    subtree_offsets = np.where(head == ROOT, 0, offsets[: len(rows)])
    positions, ancestors = offsets[len(rows) :], rows
    while (is_active := ancestors != ROOT).any():
        positions += np.where(is_active, subtree_offsets[ancestors], 0)
        ancestors = np.where(is_active, head[ancestors], ROOT)
    return positions.astype(np.int16)


def _find_fold(sentence_count: int, fold: int, fold_count: int) -> Array:
    return np.arange(fold, sentence_count, fold_count)


def hold_out_fold(
    split: Split, links: Ragged, fold: int, fold_count: int
) -> dict[str, Split | Ragged]:
    """Return a fold's `split` and `links`, and all `training_links` with the fold's left empty.

    A classifier learns nothing from a sentence without links. Unlike removing the fold, that leaves
    its sample of the other sentences as it is.
    """
    rows = _find_fold(links.size, fold, fold_count)
    lengths = links.lengths
    lengths[rows] = 0
    return {
        "split": Split(split.source.take(rows), split.target.take(rows), split.lines[rows]),
        "links": links.take(rows),
        "training_links": Ragged.from_lengths(
            links.values[lengths[links.get_row_indices()] > 0], lengths
        ),
    }


def join_folds(source: Ragged, positions: list[Array]) -> Array:
    """Return the positions of all words of `source`, from those of each fold's."""
    folds, joined = (
        source.get_row_indices() % len(positions),
        np.empty(len(source.values), np.int16),
    )
    for fold, values in enumerate(positions):
        joined[folds == fold] = values
    return joined


def write_corpus(
    splits: dict[str, Split], positions: dict[str, Array], words: list[str], directory: Path
) -> None:
    """Write each split's files but test.target. A split without `positions` keeps its order."""
    for name, (source, target, _) in splits.items():
        new = positions.get(name, source.get_positions())
        reordered = np.empty_like(source.values)
        reordered[source.starts[source.get_row_indices()] + new] = source.values
        files = {
            "source": decode_tokens(source._replace(values=reordered), words),
            "original": decode_tokens(source, words),
            "positions": decode_tokens(
                source._replace(values=new), list(map(str, range(new.max() + 1)))
            ),
        }
        if name != "test":
            files["target"] = decode_tokens(target, words)
        for suffix, lines in files.items():
            (directory / f"{name}.{suffix}").write_text("\n".join([*lines, ""]), encoding="utf-8")
