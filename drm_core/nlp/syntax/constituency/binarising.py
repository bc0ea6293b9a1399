"""Binarisation of a treebank into X-bar rules and a hypergraph."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.syntax.constituency.brackets import ROOT, fold_tree
from drm_core.nlp.syntax.constituency.grammar import NO_SYMBOL
from drm_core.nlp.syntax.constituency.hypergraph import EDGE, NO_ITEM, Hypergraph
from drm_core.nlp.syntax.constituency.lexicon import (
    Token,
    assign_classes,
    count_tags,
    list_emission_classes,
)
from drm_core.utils.arrays import Array

PARTIAL = "("  # prefix of an intermediate symbol; no label can contain it


class BinarisedTreebank(NamedTuple):
    symbols: list[str]  # a unary rule's child comes before its parent, and ROOT last
    rules: Array  # sorted by parent
    graph: Hypergraph
    tag_counts: pd.DataFrame
    emissions: pd.DataFrame


def _order_symbols(trees: list[str]) -> list[str]:
    """Sort symbols topologically by unary rule, dropping the rarer rules that form a cycle."""
    unaries: Counter[tuple[str, str]] = Counter()
    unary_children: dict[str, list[str]] = {}

    def build_node(label: str, children: list[Any]) -> tuple[str]:
        if len(children) > 2:
            unary_children.setdefault(PARTIAL + label, [])
        if label != ROOT:
            unary_children.setdefault(label, [])
            if len(children) == 1 and isinstance(children[0], tuple):
                unaries[label, children[0][0]] += 1
        return (label,)

    for tree in trees:
        fold_tree(tree, build_node)
    for (parent, child), _ in unaries.most_common():
        unary_children[parent].append(child)
        try:
            TopologicalSorter(unary_children).prepare()
        except CycleError:
            unary_children[parent].pop()
    return ["", *TopologicalSorter(unary_children).static_order(), ROOT]


def binarise_trees(trees: list[str]) -> BinarisedTreebank:
    symbols = _order_symbols(trees)
    ids = {symbol: index for index, symbol in enumerate(symbols)}
    items = [(NO_SYMBOL, NO_ITEM, NO_ITEM, 0)]  # symbol, left, right, height
    tokens: dict[int, Token] = {}
    roots = [NO_ITEM]

    def add_item(label: str, left: int = NO_ITEM, right: int = NO_ITEM) -> int:
        items.append((ids[label], left, right, 1 + max(items[left][3], items[right][3])))
        return len(items) - 1

    def build_node(label: str, children: list[Any]) -> int:
        if isinstance(children[0], str):
            tokens[len(items)] = children[0], len(items) == roots[-1] + 1, ids[label]
            return add_item(label)
        if len(children) == 1:
            is_ordered = ids[label] > items[children[0]][0]
            return add_item(label, children[0]) if is_ordered else children[0]
        prefix = children[0]
        for child in children[1:-1]:
            prefix = add_item(PARTIAL + label, prefix, child)
        return add_item(label, prefix, children[-1])

    for tree in trees:
        roots.append(fold_tree(tree, build_node))

    symbol, left, right, height = np.array(items).T
    counts = Counter(tokens.values())
    emission_classes, fallback = assign_classes(counts), list_emission_classes("x", False)[-1]
    table = pd.DataFrame({"tag": symbol, "left": symbol[left], "right": symbol[right]})
    table["key"] = [
        emission_classes[tokens[item]] if item in tokens else "" for item in range(len(items))
    ]
    # Any tag can be looked up for any word, so each has a rule for the least specific class.
    tags = pd.DataFrame({"tag": sorted({tag for _, _, tag in counts}), "key": fallback})
    grouped = pd.concat([table[1:], tags.assign(left=NO_SYMBOL, right=NO_SYMBOL)]).groupby(
        list(table)
    )
    rule_of = np.append(-1, grouped.ngroup().to_numpy()[: len(items) - 1])
    rules = grouped.size().index.to_frame(index=False).reset_index(names="rule")

    # Edges are grouped by rule, so that its probabilities stay in the CPU cache.
    order = np.lexsort([rule_of, height])
    new_ids = np.argsort(order)
    edges = np.zeros(len(items), EDGE)
    edges["head"], edges["rule"] = np.arange(len(items)), rule_of[order]
    edges["left"], edges["right"] = new_ids[left[order]], new_ids[right[order]]
    return BinarisedTreebank(
        symbols,
        np.ascontiguousarray(rules[["tag", "left", "right"]], np.int32),
        Hypergraph(symbol[order], edges[1:], new_ids[roots[1:]]),
        count_tags(counts),
        rules.loc[rules["key"] != "", ["key", "tag", "rule"]],
    )


def share_subtrees(graph: Hypergraph) -> Hypergraph:
    """Merge identical subtrees of a treebank's hypergraph. Expected rule counts are unchanged."""
    item_ids: dict[tuple[int, int, int], int] = {}
    merged_items, representatives = [NO_ITEM], []
    for index, (_, left, right, rule, _) in enumerate(graph.edges.tolist()):
        key = rule, merged_items[left], merged_items[right]
        if key not in item_ids:
            item_ids[key] = len(item_ids) + 1
            representatives.append(index)
        merged_items.append(item_ids[key])
    edges, mapping = graph.edges[representatives], np.array(merged_items)
    symbols = graph.symbols[np.append(NO_ITEM, edges["head"])]
    for field in ("head", "left", "right"):
        edges[field] = mapping[edges[field]]
    return Hypergraph(symbols, edges, mapping[graph.roots])
