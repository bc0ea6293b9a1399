"""Trees as bracketed text, such as (ROOT (NP (DT a) (NN tree))), traversed by `fold_tree`."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

ROOT = "ROOT"
TOKEN = re.compile(r"\(\s*([^\s()]*)|([^\s()]+)|\)")  # an opening with its label, a word, or )


def fold_tree[Value](tree: str, build: Callable[[str, list[Any]], Value]) -> Value:
    """Call `build(label, children)` bottom-up. A child is a word or a result of `build`.

    A label must follow its opening bracket without a space.
    """
    stack: list[tuple[str, list[Any]]] = []
    children: list[Any] = []
    for token in tree.replace("(", " (").replace(")", " ) ").split():
        if token == ")":
            label, siblings = stack.pop()
            siblings.append(build(label, children))
            children = siblings
        elif token[0] == "(":
            stack.append((token[1:], children))
            children = []
        else:
            children.append(token)
    return children[0]


def format_node(label: str, children: Iterable[str]) -> str:
    return f"({' '.join([label, *children])})"


def extract_words(tree: str) -> list[str]:
    return [word for _, word in TOKEN.findall(tree) if word]


def escape_brackets(text: str) -> str:
    return text.replace("(", "-LRB-").replace(")", "-RRB-")


@lru_cache(4096)
def strip_function_tags(label: str) -> str:
    """Return NP for NP-SBJ-1. Labels such as -LRB- and -NONE- are unchanged."""
    return label if label.startswith(("-", "=")) else re.split("[-=]", label)[0]


def build_flat_tree(words: list[str]) -> str:
    return format_node(ROOT, [format_node("X", [word]) for word in words])
