"""Dependency trees from spaCy."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from drm_core.nlp.syntax.dependency.parsing import parse_lines
from drm_core.nlp.syntax.dependency.trees import ROOT, Token


def parse(
    lines: list[str],
    first_line: int,
    max_length: int,
    model: Path,
    language: str,
    device: str = "cpu",
) -> pd.DataFrame:
    """`language` and `device` match the signature of Stanza's parser. spaCy runs on the CPU."""
    parser = partial(_parse_sentences, _load_pipeline(model))
    with threadpool_limits(1, "blas"):
        return parse_lines(parser, lines, first_line, max_length)


@cache
def _load_pipeline(model: Path) -> Any:
    import spacy
    from thinc.api import Model, NumpyOps

    # The text comes tokenised, and the Chinese and Japanese tokenisers need further libraries.
    config = {"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}}
    pipeline = spacy.load(model, exclude=["ner", "senter", "tokenizer"], config=config)
    # NumPy's BLAS multiplies matrices up to three times faster than spaCy's bundled BLIS.
    operations = NumpyOps(use_blis=False)
    for _, component in pipeline.pipeline:
        if isinstance(network := getattr(component, "model", None), Model):
            for layer in network.walk():
                layer.ops = operations
    return pipeline


def _parse_sentences(pipeline: Any, sentences: list[list[str]]) -> list[list[Token]]:
    from spacy.tokens import Doc

    documents = (
        Doc(pipeline.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))
        for words in sentences
    )
    return [_convert_document(document) for document in pipeline.pipe(documents, batch_size=128)]


def _convert_document(document: Any) -> list[Token]:
    tree, root = [], ROOT
    for word in document:
        head, relation = word.head.i, word.dep_
        # spaCy can split a line although it is told not to; later roots then join the first.
        if head == word.i and root == ROOT:
            head, relation, root = ROOT, "root", word.i
        elif head == word.i:
            head, relation = root, "dep"
        tree.append(Token(head, relation, word.pos_, word.lemma_ or word.text))
    return tree
