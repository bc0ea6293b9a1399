"""The demo's data: treebanks and flawed translations from the synthetic grammar.

The imagined system errs more inside prepositional phrases and on adjectives, so a source tree
says something about its translation's quality.
"""

from random import Random
from typing import NamedTuple

import pandas as pd

from drm_core.nlp.corpus.reading import ParallelLines
from drm_core.nlp.corpus.synthetic import SentenceGenerator, Word
from drm_core.nlp.syntax.constituency.brackets import ROOT, extract_words, format_node

_TREES, _PAIRS, _SEGMENTS, _DOCUMENT_SIZE = 1000, 1500, 900, 6
_TAGS = {"NOUN": "NN", "VERB": "VBZ", "ADJ": "JJ", "ADV": "RB", "ADP": "IN", "DET": "DT"}
_ERROR_RATES = {"root": 0.05, "nsubj": 0.05, "obj": 0.1, "obl": 0.3, "nmod": 0.45, "amod": 0.35}


class QualityDemo(NamedTuple):
    segments: pd.DataFrame  # source, mt, reference, document
    treebanks: list[list[str]]
    parallel: ParallelLines


def generate_quality_demo(seed: int) -> QualityDemo:
    generator = SentenceGenerator(Random(seed))

    def build_trees(root: Word) -> list[str]:
        return [
            format_node(ROOT, _build_phrase(root, generator, translated))
            for translated in (False, True)
        ]

    def build_texts(root: Word) -> list[str]:
        return [" ".join(extract_words(tree)) for tree in build_trees(root)]

    treebanks = zip(*(build_trees(generator.create_sentence()) for _ in range(_TREES)), strict=True)
    parallel = zip(*(build_texts(generator.create_sentence()) for _ in range(_PAIRS)), strict=True)
    rows = []
    for index in range(_SEGMENTS):
        source, reference = build_texts(root := generator.create_sentence())
        _inject_errors(root, generator, 0)
        rows.append((source, build_texts(root)[1], reference, str(index // _DOCUMENT_SIZE)))
    segments = pd.DataFrame(rows, columns=["source", "mt", "reference", "document"])
    return QualityDemo(segments, list(map(list, treebanks)), ParallelLines(*map(list, parallel)))


def _build_phrase(word: Word, generator: SentenceGenerator, translated: bool) -> list[str]:
    if translated and word.form == "the":
        return []
    leaf = format_node(
        _TAGS.get(word.tag, "."), [generator.invent_translation(word) if translated else word.form]
    )
    before, after = word.order_dependents() if translated else (word.before, word.after)
    parts = [
        (other.relation, tree)
        for other in [*before, word, *after]
        for tree in ([leaf] if other is word else _build_phrase(other, generator, translated))
    ]
    if word.tag == "VERB":
        inner = [tree for relation, tree in parts[1:-1]]
        return [format_node("S", [parts[0][1], format_node("VP", inner), parts[-1][1]])]
    if word.tag != "NOUN":
        return [leaf]
    noun = format_node("NP", [tree for relation, tree in parts if relation != "case"])
    adpositions = [tree for relation, tree in parts if relation == "case"]
    return [
        format_node("PP", [noun, *adpositions] if translated else [*adpositions, noun])
        if adpositions
        else noun
    ]


def _inject_errors(word: Word, generator: SentenceGenerator, inherited_rate: float) -> None:
    rate = max(_ERROR_RATES.get(word.relation, 0), inherited_rate)
    if word.tag in ("NOUN", "VERB", "ADJ") and generator.draw_bool(rate):
        word.form = generator.create_word(word.tag, word.relation).form
    if word.relation in ("obl", "nmod", "amod") and generator.draw_bool(rate):
        word.moves = not word.moves
    for other in [*word.before, *word.after]:
        _inject_errors(other, generator, rate)
