"""Random dependency trees, the control for a parser."""

import pandas as pd

from drm_core.nlp.syntax.dependency.parsing import parse_lines
from drm_core.nlp.syntax.dependency.trees import ROOT, Token
from drm_core.utils.seeds import create_rng


def randomise_tree_tables(tables: list[pd.DataFrame], side: str, seed: int) -> pd.DataFrame:
    """Visit each sentence's words in random order, attaching each to a random visited word."""
    table, rng = pd.concat(tables, ignore_index=True), create_rng(seed, f"random trees of {side}")
    heads = table["head"].to_numpy(copy=True)
    for rows in table.groupby("line").indices.values():
        order = rng.permutation(len(rows))
        heads[rows[order]] = [ROOT, *order[rng.integers(range(1, len(rows))).astype(int)]]
    return table.assign(head=heads, relation=rng.choice(sorted(set(table["relation"])), len(table)))


def parse_randomly(lines: list[str], first_line: int, max_length: int, seed: int) -> pd.DataFrame:
    """Return random trees with one tag and one relation, so that they hold no syntax at all."""

    def build_flat_trees(sentences: list[list[str]]) -> list[list[Token]]:
        return [
            [Token(0 if index else ROOT, "dep", "X", word) for index, word in enumerate(words)]
            for words in sentences
        ]

    table = parse_lines(build_flat_trees, lines, first_line, max_length)
    return randomise_tree_tables([table], f"line {first_line}", seed) if len(table) else table
