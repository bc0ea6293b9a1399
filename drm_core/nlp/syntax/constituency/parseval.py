"""Labelled bracket scores, as EVALB computes them."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from drm_core.nlp.syntax.constituency.brackets import ROOT, fold_tree, strip_function_tags
from drm_core.utils.arrays import Array

ONLY_ROOT = frozenset({ROOT})


def _collect_brackets(tree: str, deleted: frozenset[str]) -> tuple[list[str], Counter[Any]]:
    words: list[str] = []
    brackets: list[tuple[str, int, int]] = []

    def build_node(label: str, children: list[Any]) -> int:
        """Return the number of words under the node."""
        label = strip_function_tags(label)
        if children and isinstance(children[0], str):
            retained = [] if label in deleted else children
            words.extend(retained)
            return len(retained)
        width = sum(children)
        if width and label not in deleted:
            brackets.append((label, len(words) - width, len(words)))
        return width

    fold_tree(tree, build_node)
    return words, Counter(brackets)


def count_brackets(
    gold: list[str], parsed: list[str], deleted: frozenset[str] = ONLY_ROOT
) -> Array:
    """Count matched, gold and parsed brackets: [sentences, 3]. `deleted` is DELETE_LABEL.

    As in EVALB, a sentence whose two trees differ in their words is skipped.
    """
    counts = np.zeros((len(gold), 3))
    for row, trees in zip(counts, zip(gold, parsed, strict=True), strict=True):
        (words, expected), (other_words, brackets) = (
            _collect_brackets(tree, deleted) for tree in trees
        )
        if " ".join(words).lower() == " ".join(other_words).lower():
            row[:] = (expected & brackets).total(), expected.total(), brackets.total()
    return counts


def compute_f1(totals: Array) -> Array:
    """Map summed bracket counts [..., 3] to F1, from 0 to 100."""
    return 200 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1)


class BracketStatistics(NamedTuple):
    """The statistics of F1, by test tree."""

    counts: list[Array]  # for each parser, [trees, 3]

    def gather(self, variants: slice | list[int]) -> Array:
        return np.stack(self.counts)[variants, None]

    def score(self, totals: Array) -> Array:
        return compute_f1(totals)
