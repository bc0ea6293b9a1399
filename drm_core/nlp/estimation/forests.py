"""Convert parser output to the forests that kernels take, and compare parsers' trees."""

import re
from itertools import chain

import pandas as pd

from drm_core.nlp.estimation.tree_kernel import Forest, index_trees
from drm_core.nlp.syntax.constituency.brackets import (
    build_flat_tree,
    escape_brackets,
    extract_words,
)
from drm_core.nlp.syntax.constituency.heads import (
    Head,
    convert_to_dependencies,
    format_dependencies,
)
from drm_core.nlp.syntax.constituency.parseval import count_brackets
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.utils.arrays import Array

_PLACEHOLDER = "_"  # replaces every word in a tree without words


def extract_sentences(trees: list[str]) -> list[str]:
    return [" ".join(extract_words(tree)) for tree in trees]


def compare_trees(gold: list[list[str]], parsed: list[list[str]]) -> Array:
    return count_brackets(list(chain(*gold)), list(chain(*parsed)))


def index_words(sentences: list[str]) -> Forest:
    """Index flat trees, whose kernel is then the cosine of the sentences' word counts.

    The root is left out: its 2^n fragments would outweigh the n words.
    """
    trees = [build_flat_tree(escape_brackets(sentence).split()) for sentence in sentences]
    return index_trees(trees, with_roots=False)


def index_parses(shards: list[list[str]], form: str, language: str, with_words: bool) -> Forest:
    """Index constituency trees as they are (`form` C) or converted to dependencies (D)."""
    trees = list(chain(*shards))
    if not with_words:
        trees = [re.sub(r" [^\s()]+\)", f" {_PLACEHOLDER})", tree) for tree in trees]
    if form == "D":
        trees = [convert_to_dependencies(tree, language) for tree in trees]
    return index_trees(trees)


def format_tree_tables(
    tables: list[pd.DataFrame], sentences: list[str], with_words: bool = True
) -> list[str]:
    """Bracket a dependency parser's trees. A sentence without a tree gets a flat one."""
    table = pd.concat(tables, ignore_index=True)
    heads, relations = table["head"].tolist(), table["relation"].tolist()
    rows_by_line = table.groupby("line").indices
    trees = []
    for line, sentence in enumerate(sentences):
        words = [word if with_words else _PLACEHOLDER for word in escape_brackets(sentence).split()]
        nodes, root = [Head("", index, word, []) for index, word in enumerate(words)], None
        arcs = [(heads[row], relations[row]) for row in rows_by_line.get(line, [])]
        arcs = arcs or [(0 if index else ROOT, "dep") for index in range(len(words))]
        for node, (head, relation) in zip(nodes, arcs, strict=True):
            if head == ROOT:
                root = node
            else:
                nodes[head].dependents.append(("_".join(escape_brackets(relation).split()), node))
        trees.append(format_dependencies(root))
    return trees


def index_tree_tables(tables: list[pd.DataFrame], sentences: list[str], with_words: bool) -> Forest:
    return index_trees(format_tree_tables(tables, sentences, with_words))
