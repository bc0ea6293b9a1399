"""The subset-tree kernel (Collins and Duffy 2002), which pairs only nodes of one production."""

from typing import Any, NamedTuple

import numpy as np

from drm_core.nlp.syntax.constituency.brackets import fold_tree
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inner, kernel

DECAY = 0.4
_WORD = -1
_TILE_SIZE = 32


class Forest(NamedTuple):
    """The nodes of many trees, numbered by production and then by tree."""

    productions: Array  # by node
    trees: Array  # by node
    starts: Array  # [productions + 1]: the first node of each
    children: Ragged  # by production: [its non-word children, its nodes]
    bottom_up: Ragged  # by tree: its nodes


def index_trees(trees: list[str], with_roots: bool = True) -> Forest:
    """Unless `with_roots`, the kernel counts no fragment that includes a tree's root."""
    production_ids: dict[tuple[Any, ...], int] = {}
    productions: list[int] = []
    children: list[list[int]] = []

    def add_node(label: str, nodes: list[Any]) -> tuple[str, int]:
        key, child_ids = [label], []
        for node in nodes:
            is_word = type(node) is str
            key.append(node if is_word else node[0])
            child_ids.append(_WORD if is_word else node[1])
        productions.append(production_ids.setdefault(tuple(key), len(production_ids)))
        children.append(child_ids)
        return label, len(productions) - 1

    ends = np.array([fold_tree(tree, add_node)[1] + 1 for tree in trees])
    node_productions = np.array(productions)
    if not with_roots:  # each root gets a production of its own
        node_productions[ends - 1] = len(production_ids) + np.arange(len(trees))
    order = np.argsort(node_productions, kind="stable")
    node_ids = np.append(np.argsort(order), _WORD).astype(np.int32)
    starts = np.append(0, np.cumsum(np.bincount(node_productions)))
    links, node_productions = Ragged.from_rows(children).take(order), node_productions[order]
    # Within a production, each child's column is contiguous. Columns of words alone are dropped.
    link_productions = node_productions[links.get_row_indices()]
    columns = link_productions.astype(np.int64) << 32 | links.get_positions()
    retained = np.flatnonzero(np.isin(columns, columns[links.values != _WORD]))
    retained = retained[np.argsort(columns[retained], kind="stable")]
    sizes = np.bincount(link_productions[retained], minlength=len(starts) - 1)
    bottom_up = Ragged(node_ids[:-1], np.append(0, ends))
    if not with_roots:
        bottom_up = Ragged.from_lengths(np.delete(node_ids[:-1], ends - 1), bottom_up.lengths - 1)
    return Forest(
        node_productions,
        np.searchsorted(ends, order, side="right").astype(np.uint32),
        starts,
        Ragged.from_lengths(node_ids[links.values[retained]], sizes),
        bottom_up,
    )


@inner
def _count_fragments(forest: Forest, node: int, seen: Array, offsets: Array, deltas: Array) -> None:
    """Write the weighted count of fragments that `node` shares with each seen node like it."""
    production = forest.productions[node]
    first, count = forest.starts[production], seen[production]
    node_deltas = deltas[offsets[node] : offsets[node] + count + 1]
    for other in range(count):
        node_deltas[other] = DECAY
    node_deltas[count] = 0  # the sentinel for a child with another production
    children, bounds = forest.children
    width = forest.starts[production + 1] - first
    for start in range(bounds[production], bounds[production + 1], width):
        child = children[start + node - first]
        if child != _WORD:
            child_production, column = forest.productions[child], children[start : start + count]
            child_deltas, base = deltas[offsets[child] :], forest.starts[child_production]
            sentinel = np.uint32(seen[child_production])
            for other in range(count):
                index = min(np.uint32(column[other] - base), sentinel)
                node_deltas[other] *= 1 + child_deltas[index]


@kernel
def add_lower_triangle(forest: Forest, gram: Array, normalise: bool) -> None:
    """Add to `gram` each tree's kernel with itself and with the trees before it."""
    nodes, bounds = forest.bottom_up
    seen = np.zeros(len(forest.starts), np.int64)
    offsets, deltas = np.zeros(len(forest.productions), np.int64), np.empty(0)
    row, scales = np.zeros(len(gram)), np.ones(len(gram))
    for tree in range(len(gram)):
        tree_nodes, delta_count = nodes[bounds[tree] : bounds[tree + 1]], 0
        for node in tree_nodes:
            seen[forest.productions[node]] += 1
        for node in tree_nodes:
            offsets[node] = delta_count
            delta_count += seen[forest.productions[node]] + 1
        if delta_count > len(deltas):
            deltas = np.empty(2 * delta_count)
        for node in tree_nodes:
            _count_fragments(forest, node, seen, offsets, deltas)
            production = forest.productions[node]
            others, shared = forest.trees[forest.starts[production] :], deltas[offsets[node] :]
            for other in range(seen[production]):
                row[others[other]] += shared[other]
        if normalise and row[tree] > 0:
            scales[tree] = row[tree] ** -0.5
        scale, target = scales[tree], gram[tree]
        for other in range(tree + 1):
            target[other] += row[other] * scale * scales[other]
            row[other] = 0


@kernel
def _mirror_lower_triangle(gram: Array) -> None:
    for start in range(0, len(gram), _TILE_SIZE):
        for column in range(min(start + _TILE_SIZE, len(gram))):
            for row in range(max(start, column + 1), min(start + _TILE_SIZE, len(gram))):
                gram[column, row] = gram[row, column]


def sum_kernels(forests: list[Forest]) -> Array:
    """Sum the forests' normalised kernels in one float32 matrix [trees, trees]."""
    gram = np.zeros((forests[0].bottom_up.size,) * 2, np.float32)
    for forest in forests:
        add_lower_triangle(forest, gram, True)
    _mirror_lower_triangle(gram)
    return gram
