"""Reading treebanks: bracketed files, with a tree on each line or spread over lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from drm_core.io.limits import MAX_LABELS, MAX_TREE_DEPTH, MAX_TREE_WORDS
from drm_core.io.text import read_text
from drm_core.nlp.corpus.tokenising import normalise_token
from drm_core.nlp.syntax.constituency.brackets import (
    ROOT,
    TOKEN,
    escape_brackets,
    fold_tree,
    format_node,
    strip_function_tags,
)
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng

MIN_TREES = 30
_OUTER_LABELS = {"", ROOT, "TOP", "VROOT", "S1"}
_TRACE = "-NONE-"


class Treebank(NamedTuple):
    train: list[str]  # shuffled, so that the first n trees are a random sample
    dev: list[str]
    test: list[str]


def read_treebank(path: Path, language: str, encoding: str, seed: int) -> Treebank:
    """Read a directory with train, dev and test files, or one file to sample all three from."""
    if path.is_dir():
        parts = [
            [
                tree
                for file in _list_split_files(path, name)
                for tree in read_trees(file, language, encoding)
            ]
            for name in Treebank._fields
        ]
    else:
        parts = [read_trees(path, language, encoding)]
    return split_treebank(parts, str(path), seed)


def read_unsplit_treebank(directory: Path, seed: int) -> Treebank:
    """Sample all three splits from the English trees of every .mrg file in `directory`."""
    trees = [tree for file in sorted(directory.glob("*.mrg")) for tree in read_trees(file, "en")]
    return split_treebank([trees], str(directory), seed)


def split_treebank(parts: list[list[str]], name: str, seed: int) -> Treebank:
    """`parts` is train, dev and test, or one list from which a tenth each is held out."""
    order = create_rng(seed, "treebank").permutation(len(parts[0]))
    train, held_out = [parts[0][index] for index in order], parts[1:]
    if len(train) < MIN_TREES:
        raise InputError(f"{name} has {len(train)} trees to train on; a study needs {MIN_TREES}.")
    if not held_out:
        size = min(len(train) // 10, 2000)
        held_out, train = [train[:size], train[size : 2 * size]], train[2 * size :]
    labels = {label for tree in train for label, _ in TOKEN.findall(tree)}
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"{name} has {len(labels):,} labels, and the limit is {MAX_LABELS}. "
            "Remove any morphological features from its tags."
        )
    return Treebank(train, *held_out)


def _list_split_files(directory: Path, split: str) -> list[Path]:
    matching = [
        path
        for path in sorted(directory.iterdir())
        if split in re.split(r"[\W_]", path.name.lower()) and not path.name.startswith(".")
    ]
    files = [file for path in matching for file in [path, *sorted(path.rglob("[!.]*"))]]
    files = [file for file in files if file.is_file() and ".conll" not in file.name]
    if not files:
        raise InputError(f"The treebank directory {directory} has no file such as {split}.mrg.")
    return files


def read_trees(path: Path, language: str, encoding: str = "utf-8") -> list[str]:
    return parse_trees(read_text(path, encoding), str(path), language)


def parse_trees(text: str, name: str, language: str) -> list[str]:
    """Return each tree on one line, under ROOT, without traces and function tags."""

    def clean_node(label: str, children: list[str]) -> str:
        retained = [child for child in children if child]
        if label == _TRACE or not retained:
            return ""
        if not retained[0].startswith("("):  # a compound, such as (NN ad hoc), is one word
            retained = [escape_brackets(normalise_token("_".join(retained), language))]
        elif label in _OUTER_LABELS:
            return " ".join(retained)
        return format_node(strip_function_tags(label), retained)

    cleaned = (fold_tree(tree, clean_node) for tree in _iterate_trees(text, name))
    trees = [format_node(ROOT, [tree]) for tree in cleaned if tree]
    if not trees:
        raise InputError(f"{name} contains no bracketed tree.")
    return trees


def _iterate_trees(text: str, name: str) -> Iterator[str]:
    def create_error(offset: int, problem: str) -> InputError:
        return InputError(f"{name}, line {text.count(chr(10), 0, offset) + 1}: {problem}.")

    # Comments, and the Penn Treebank's copyright banner.
    text = re.sub(r"(?m)^(?:#(?![^\S\n]*\))|\*x\*).*", "", text)
    open_nodes: list[str] = []  # the content of each open bracket so far: "", "word" or "phrases"
    start = word_count = 0
    for token in TOKEN.finditer(text):
        is_opening, is_word, offset = token.lastindex == 1, token.lastindex == 2, token.start()
        if not open_nodes:
            if not is_opening:
                raise create_error(offset, f"{token[0][:40]!r} is outside any tree")
            start, word_count = offset, 0
        elif (
            is_opening
            and token[1] in _OUTER_LABELS
            and text[offset - 1] == "\n"
            and open_nodes != [""]
        ):
            raise create_error(start, "this tree's brackets are not closed before the next tree")
        elif (is_opening and open_nodes[-1] == "word") or (is_word and open_nodes[-1] == "phrases"):
            raise create_error(offset, "a word has no tag of its own, as it has in (NN tree)")
        elif is_opening and not token[1]:
            raise create_error(offset, "a bracket inside the tree has no label")
        elif not (is_opening or is_word or open_nodes[-1]):
            raise create_error(
                offset, "a bracket is empty; write the word ( as -LRB-, and ) as -RRB-"
            )
        if is_opening:
            open_nodes[-1:] = ["phrases", ""] if open_nodes else [""]
        elif is_word:
            open_nodes[-1], word_count = "word", word_count + 1
        else:
            open_nodes.pop()
            if not open_nodes:
                yield re.sub(r"\(\s+", "(", text[start : token.end()])
        if len(open_nodes) > MAX_TREE_DEPTH:
            raise create_error(start, f"this tree is over {MAX_TREE_DEPTH} brackets deep")
        if word_count > MAX_TREE_WORDS:
            raise create_error(start, f"this tree is not closed within {MAX_TREE_WORDS:,} words")
    if open_nodes:
        raise create_error(start, "this tree's brackets are not closed")
