"""Dependency trees from the trained constituency parser, by head rules."""

import math
import re
from functools import cache

import pandas as pd

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.syntax.constituency.brackets import extract_words
from drm_core.nlp.syntax.constituency.heads import HEAD_RULES, find_heads
from drm_core.nlp.syntax.constituency.parser import parse_sentences
from drm_core.nlp.syntax.constituency.training import ParserModel, train_parser
from drm_core.nlp.syntax.dependency.parsing import parse_lines
from drm_core.nlp.syntax.dependency.trees import ROOT, Token, build_tree_table

# The tags of the Penn Treebank, then of Sequoia, that synsets and preposition folding depend on.
_UNIVERSAL_TAGS = {
    "PROPN": "NNPS?|NPP",
    "NOUN": "NNS?|NC?",
    "VERB": "VB.?|V|VS|VIMP|VINF|VPP|VPR",
    "ADJ": "JJ.?|ADJ.*",
    "ADV": "W?RB.?|ADV.*",
    "ADP": r"IN|P(\+.*)?",
}
_TAGGED_WORD = re.compile(r"\(([^\s()]+) ([^\s()]+)\)")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}


def train_on_fraction(trees: list[str], fraction: float, cycles: int, seed: int) -> ParserModel:
    return train_parser(trees, math.ceil(fraction * len(trees)), cycles, seed)


@cache
def _convert_tag(tag: str, language: str) -> str:
    """Any other tag stays as it is, since the classifiers only compare tags."""
    patterns = _UNIVERSAL_TAGS | {"PUNCT": HEAD_RULES[language].punctuation}
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, tag)), tag)


def convert_tree(tree: str, language: str) -> list[Token]:
    """A word is its own lemma."""
    arcs, pending = {}, [(ROOT, "root", find_heads(tree, language))]
    while pending:
        head, relation, node = pending.pop()
        assert node is not None, "a tree has a word"
        arcs[node.position] = head, relation
        pending += [(node.position, *dependent) for dependent in node.dependents]
    return [
        Token(*arcs[position], _convert_tag(tag, language), word)
        for position, (tag, word) in enumerate(_TAGGED_WORD.findall(tree))
    ]


def parse(
    lines: list[str], first_line: int, max_length: int, model: ParserModel, language: str
) -> pd.DataFrame:
    def parse_tokens(sentences: list[list[str]]) -> list[list[Token]]:
        parses = parse_sentences(model, list(map(" ".join, sentences)), [0, len(sentences)])
        return [convert_tree(tree, language) for tree in parses.last_cycle.trees]

    return parse_lines(parse_tokens, lines, first_line, max_length)


def convert_treebank(trees: list[str], language: str) -> dict[str, list[str] | pd.DataFrame]:
    """Return the `lines` of bracketed `trees`, and their dependency `trees` as a table.

    A tree of over MAX_TOKENS words is left out, since no parser takes it.
    """
    trees = [tree for tree in trees if len(extract_words(tree)) <= MAX_TOKENS]
    lines = [" ".join(_BRACKETS.get(word, word) for word in extract_words(t)) for t in trees]
    converted = (convert_tree(tree, language) for tree in trees)
    return {"lines": lines, "trees": build_tree_table(enumerate(converted))}
