"""The user's trees, in CoNLL-U, checked against the tokens."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import batched, chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

import conllu
import pandas as pd
from conllu.exceptions import ParseException

from drm_core.io.text import iterate_lines
from drm_core.nlp.corpus.tokenising import lowercase_text, normalise_token
from drm_core.nlp.syntax.dependency.trees import Token, build_tree_table, find_tree_error
from drm_core.utils.errors import InputError

# CONJ is the name of CCONJ in version 1 of Universal Dependencies.
_UNIVERSAL_TAG = re.compile(
    "ADJ|ADP|ADV|AUX|C?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SCONJ|SYM|VERB|X"
)
_SPACED_FORM = re.compile(r"^\d+\t[^\t\n]*[^\S\t\n]", re.MULTILINE)
_TREES_PER_BATCH = 2000


class _Block(NamedTuple):
    """One sentence of a CoNLL-U file, with the source line that it annotates."""

    text: str
    location: str  # file and line, for error messages
    line_index: int
    source: str


def read_trees(path: Path, shards: list[list[str]], language: str) -> pd.DataFrame:
    return _build_table(_pair_blocks(partial(iterate_lines, path), str(path), shards), language)


def match_trees(
    lines: list[str], name: str, shards: list[list[str]], language: str
) -> pd.DataFrame:
    """Return the tree of each non-empty line of `shards`, from the CoNLL-U `lines`."""
    return _build_table(_pair_blocks(lambda: lines, name, shards), language)


def join_spaced_words(path: Path, shards: list[list[str]], language: str) -> list[str]:
    """Return the source lines, with one token for each word that has a space, as `12 000` has."""
    lines = list(chain(*shards))
    if not any(map(_SPACED_FORM.match, iterate_lines(path))):
        return lines
    for block in _pair_blocks(partial(iterate_lines, path), str(path), shards):
        if _SPACED_FORM.search(block.text):
            parts = [form.split() for form in _parse_block(block)[0]]
            if _match_forms(chain(*parts), block.source, language):
                tokens = iter(block.source.split())
                words = ("".join(islice(tokens, len(word))) for word in parts)
                lines[block.line_index] = " ".join(words)
    return lines


def _match_forms(forms: Iterable[str], source: str, language: str) -> bool:
    text = " ".join(normalise_token(form, language) for form in forms)
    return lowercase_text(text, language) == lowercase_text(source, language)


def _split_blocks(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield each sentence's first line number, and its text without comments."""
    numbered = enumerate((line.strip() for line in lines), 1)
    for _, group in groupby(numbered, lambda entry: bool(entry[1])):
        rows = [(number, line) for number, line in group if line and not line.startswith("#")]
        if rows:
            yield rows[0][0], "\n".join(line for _, line in rows)


def _pair_blocks(
    open_lines: Callable[[], Iterable[str]], name: str, shards: list[list[str]]
) -> Iterator[_Block]:
    """Pair sentences with source lines. Either all empty lines have a placeholder tree, or none."""
    block_count = sum(1 for _ in _split_blocks(open_lines()))
    sources = list(enumerate(chain(*shards)))
    if block_count != len(sources):
        sources = [(index, source) for index, source in sources if source]
    blocks = _split_blocks(open_lines())
    for (index, source), (line_number, text) in zip(sources, blocks, strict=False):
        if source:
            yield _Block(text, f"{name}, line {line_number}", index, source)
    # Checked last, since the first mismatched tree locates a missing one.
    if block_count != len(sources):
        raise InputError(f"{name} has {block_count:,} trees for {len(sources):,} source sentences.")


def _build_table(blocks: Iterator[_Block], language: str) -> pd.DataFrame:
    def convert_block(block: _Block) -> tuple[int, list[Token]]:
        forms, tree = _parse_block(block)
        if not _match_forms(forms, block.source, language):
            raise InputError(
                f"{block.location}: the tree's words are {' '.join(forms)!r}, but the tokens of "
                f"source line {block.line_index + 1} are {block.source!r}. Give one tree for each "
                "line; to keep the trees' tokens, give tokenised text and set `tokenized` to true."
            )
        return block.line_index, tree

    batches = batched(map(convert_block, blocks), _TREES_PER_BATCH, strict=False)
    return pd.concat([build_tree_table([]), *map(build_tree_table, batches)], ignore_index=True)


def _parse_block(block: _Block) -> tuple[list[str], list[Token]]:
    """Return the sentence's word forms and its tree."""
    try:
        rows = conllu.parse_token_and_metadata(block.text)
    except ParseException as error:
        raise InputError(f"{block.location}: this sentence is not CoNLL-U. {error}") from None
    # Multiword tokens and empty nodes have no integer id, and are not part of the tree.
    words = [row for row in rows if isinstance(row["id"], int)]
    for word in words:
        if problem := _find_word_error(word):
            raise InputError(f"{block.location}: word {word['id']} of this sentence {problem}.")
    if [word["id"] for word in words] != list(range(1, len(words) + 1)):
        raise InputError(f"{block.location}: the words of this sentence are not numbered 1, 2, 3.")
    tree = [
        Token(
            word["head"] - 1,
            word["deprel"],
            word["upos"],
            word["form"] if word["lemma"] == "_" else word["lemma"],
            (word.get("misc") or {}).get("Synset") or "",
        )
        for word in words
    ]
    if problem := find_tree_error(tree):
        raise InputError(f"{block.location}: this sentence is not a tree: {problem}.")
    return [word["form"] for word in words], tree


def _find_word_error(word: conllu.Token) -> str | None:
    if word.get("head") is None:
        return "has no head (HEAD, column 7)"
    if not _UNIVERSAL_TAG.fullmatch(word["upos"] or ""):
        return (
            f"has {word['upos']!r} as its UPOS (column 4). Synsets and preposition folding need "
            "universal tags such as NOUN and VERB: convert the tags, or use `parser` instead"
        )
    if word.get("deprel") in (None, "", "_"):
        return (
            "has no relation (DEPREL, column 8). The classifiers need relations: give labelled "
            "trees, or use `parser` instead"
        )
    return None
