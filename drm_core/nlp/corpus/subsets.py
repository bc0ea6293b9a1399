"""Random subsets of a split. With one seed, each subset lies inside the larger ones."""

import math

import numpy as np

from drm_core.nlp.corpus.splitting import Split
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng


def draw_rows(row_count: int, size: int, seed: int) -> Array:
    return np.sort(create_rng(seed, "subset").permutation(row_count)[:size])


def sample_split(split: Split, fraction: float, seed: int) -> Split:
    rows = draw_rows(len(split.lines), math.ceil(fraction * len(split.lines)), seed)
    return Split(split.source.take(rows), split.target.take(rows), split.lines[rows])


def count_pairs(lines: Array) -> int:
    return len(lines)


def sample_texts(texts: list[Ragged], fraction: float, seed: int) -> Ragged:
    """Return a fraction of the sentences of all `texts`."""
    text = Ragged.join(texts)
    return text.take(draw_rows(text.size, math.ceil(fraction * text.size), seed))


def select_test_set(
    lines: Array, references: list[list[str]], size: int, seed: int
) -> dict[str, Array | list[list[str]]]:
    """Return the `rows` of `size` test sentences, with their `lines` and `references`."""
    rows = draw_rows(len(lines), size, seed)
    selected = [[reference[row] for row in rows] for reference in references]
    return {"rows": rows, "lines": lines[rows], "references": selected}
