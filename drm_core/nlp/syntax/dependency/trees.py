"""Dependency trees as a table with a row for each token."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

ROOT = -1


class Token(NamedTuple):
    head: int  # a position in the sentence, or ROOT
    relation: str
    tag: str  # universal part of speech
    lemma: str
    synset: str = ""  # from the user's trees, if present


def find_tree_error(tree: Sequence[Token]) -> str | None:
    """Return why the heads do not form a single tree, or None if they do."""
    if any(not ROOT <= token.head < len(tree) for token in tree):
        return "a head lies outside the sentence"
    root_count = sum(token.head == ROOT for token in tree)
    if root_count != 1:
        return f"it has {root_count} roots"
    ancestors = [token.head for token in tree]
    for _ in range(len(tree).bit_length()):
        ancestors = [ROOT if index == ROOT else ancestors[index] for index in ancestors]
    return None if set(ancestors) == {ROOT} else "its heads form a cycle"


def build_tree_table(trees: Iterable[tuple[int, Sequence[Token]]]) -> pd.DataFrame:
    """Return a row for each token of the (line index, tree) pairs: `line` and Token's fields."""
    rows = [(line, *token) for line, tree in trees for token in tree]
    table = pd.DataFrame(rows, columns=["line", *Token._fields])
    return table.astype(dict.fromkeys(Token._fields, "str") | {"line": "int32", "head": "int32"})
