"""The paper's control: trees with no regularity."""

from itertools import pairwise

import numpy as np

from drm_core.nlp.syntax.constituency.brackets import ROOT, escape_brackets, fold_tree, format_node
from drm_core.utils.seeds import create_rng

_MAX_CHILDREN = 4


def generate_random_trees(
    sentences: list[str], treebank: list[str], purpose: str, seed: int
) -> list[str]:
    """Split each sentence recursively at random, with labels sampled uniformly from `treebank`."""
    labels: dict[bool, set[str]] = {True: set(), False: set()}  # tags, and phrases
    for tree in treebank:
        fold_tree(tree, lambda label, children: labels[isinstance(children[0], str)].add(label))
    tags, phrases = sorted(labels[True]), sorted(labels[False] - {ROOT} or labels[True])
    rng = create_rng(seed, f"random trees of {purpose}")

    def build_node(words: list[str]) -> str:
        if len(words) == 1:
            return format_node(tags[rng.integers(len(tags))], words)
        cut_count = min(int(rng.integers(1, _MAX_CHILDREN)), len(words) - 1)
        cuts = [0, *np.sort(rng.permutation(len(words) - 1)[:cut_count] + 1), len(words)]
        children = [build_node(words[start:end]) for start, end in pairwise(cuts)]
        return format_node(phrases[rng.integers(len(phrases))], children)

    return [
        format_node(ROOT, [build_node(escape_brackets(text).split())] if text else [])
        for text in sentences
    ]
