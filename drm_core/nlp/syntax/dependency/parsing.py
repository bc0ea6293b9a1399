"""Parsing a shard of lines, with one tree for each line over exactly its tokens."""

from collections.abc import Callable

import pandas as pd

from drm_core.nlp.syntax.dependency.trees import Token, build_tree_table, find_tree_error

Parser = Callable[[list[list[str]]], list[list[Token]]]


def parse_lines(parser: Parser, lines: list[str], first_line: int, max_length: int) -> pd.DataFrame:
    """Empty and overlong lines, which the corpus drops, get no tree."""
    numbered = enumerate(map(str.split, lines), first_line)
    sentences = {line: tokens for line, tokens in numbered if 0 < len(tokens) <= max_length}
    # Batches of similar lengths waste less on padding.
    order = sorted(sentences, key=lambda line: len(sentences[line]))
    parsed = parser([sentences[line] for line in order]) if order else []
    trees = sorted(zip(order, parsed, strict=True))
    for line, tree in trees:
        error = find_tree_error(tree) if len(tree) == len(sentences[line]) else "the tokens differ"
        if error:
            raise RuntimeError(f"The parser returned an invalid tree for line {line + 1}: {error}.")
    return build_tree_table(trees)
