"""Lazily enumerate the best derivations with distinct translations (Huang and Chiang 2005).

A forest is a NamedTuple with these record arrays, and any others:

- `hypotheses`: `score`, `edge`, `choice`, `child` (the best hypotheses of up to two states) and
  `next_recombined` (the next best hypothesis of the same state, or NONE);
- `edges`: `gaps` (the number of children) and `start` (a source position);
- `choices`: `rule`, which is a row of the grammar's targets, COPY, or any lower number for a rule
  that only concatenates its children.

In a lattice, a hypothesis has at most one child, whose words precede those of its rule.
"""

from typing import Any

import numpy as np

from drm_core.nlp.translation.search.targets import (
    TargetSides,
    get_target_length,
    get_target_symbol,
)
from drm_core.utils.arrays import Array
from drm_core.utils.containers import ensure_capacity
from drm_core.utils.jit import inline, inner, step

AnyForest = Any
NONE = -1
DERIVATION = np.dtype(
    [
        ("score", np.float64),
        ("text", np.uint64),  # a polynomial hash of the translation
        ("scale", np.uint64),  # the hash's base to the power of the translation's length
        ("hypothesis", np.int32),
        ("child", np.int32, 2),  # derivations
        ("next", np.int32),  # of the same state: the next best, NONE, or _NOT_COMPUTED
        ("state", np.int32),  # the best hypothesis of its state
        ("subheaps", np.int32, 2),  # its children while it is in the state's skew heap
    ],
    align=True,
)
_STATE = np.dtype(
    [
        ("best", np.int32),  # derivations
        ("last", np.int32),
        ("heap", np.int32),
        ("unexpanded", np.int32),  # taken from the heap, but its successors are not yet on it
    ],
    align=True,
)
_NOT_COMPUTED = -2
_BASE = 0x1E3779B97F4A7C15


@step
def extract_derivations(
    forest: AnyForest, goal: int, targets: TargetSides, words: Array, size: int, is_lattice: bool
) -> tuple[Array, Array]:
    """A pool of derivations, and the indices in it of the goal's best `size`."""
    states: Array = np.empty(len(forest.hypotheses), _STATE)
    for state in states:
        state.best = _NOT_COMPUTED
    pool, used = np.empty(1024, DERIVATION), 0
    results, count = np.empty(size, np.int64), 0
    pending = np.empty(2 * len(words) + 4, np.int64)  # states that must yield one more derivation
    while count < size:
        pending[0], depth = goal, 1
        while depth:
            pool = ensure_capacity(pool, used, 4)
            used, depth = _expand_states(
                forest, targets, words, states, pool, used, pending, depth, is_lattice
            )
        results[count] = states[goal].last
        if count and results[count] == results[count - 1]:
            break
        count += 1
    return pool, results[:count]


@inner
def _expand_states(
    forest: AnyForest,
    targets: TargetSides,
    words: Array,
    states: Array,
    pool: Array,
    used: int,
    pending: Array,
    depth: int,
    is_lattice: bool,
) -> tuple[int, int]:
    """Process the pending states until none is left or `pool` is nearly full."""
    while depth and used + 4 <= len(pool):
        index = pending[depth - 1]
        state = states[index]
        is_new = state.best == _NOT_COMPUTED
        parent = NONE if is_new else state.unexpanded
        # The successors of a derivation: the next for either child, and the recombined hypothesis.
        new_hypothesis, gaps, first_axis = index if is_new else NONE, 0, 0
        if parent != NONE:
            hypothesis = forest.hypotheses[pool[parent].hypothesis]
            gaps, all_best = forest.edges[hypothesis.edge].gaps, True
            for gap in range(gaps):
                if pool[parent].child[gap] != states[hypothesis.child[gap]].best:
                    first_axis, all_best = gap, False
            if all_best:
                new_hypothesis = hypothesis.next_recombined

        dependency = NONE
        for gap in range(first_axis, gaps):
            if pool[pool[parent].child[gap]].next == _NOT_COMPUTED:
                dependency = pool[pool[parent].child[gap]].state
        if new_hypothesis != NONE:
            hypothesis = forest.hypotheses[new_hypothesis]
            for gap in range(forest.edges[hypothesis.edge].gaps):
                if states[hypothesis.child[gap]].best == _NOT_COMPUTED:
                    dependency = hypothesis.child[gap]
        if dependency != NONE:
            pending[depth], depth = dependency, depth + 1
            continue

        if is_new:
            state.heap = NONE
        for gap in range(first_axis, gaps):
            child = pool[pool[parent].child[gap]]
            if child.next != NONE:
                pool[used] = pool[parent]
                pool[used].child[gap] = child.next
                pool[used].score += pool[child.next].score - child.score
                state.heap, used = _enqueue_derivation(pool, state.heap, used), used + 1
        if new_hypothesis != NONE:
            hypothesis = forest.hypotheses[new_hypothesis]
            pool[used].hypothesis, pool[used].state = new_hypothesis, index
            pool[used].score = hypothesis.score
            for gap in range(forest.edges[hypothesis.edge].gaps):
                pool[used].child[gap] = states[hypothesis.child[gap]].best
            state.heap, used = _enqueue_derivation(pool, state.heap, used), used + 1

        top = state.unexpanded = state.heap
        if top != NONE:
            state.heap = _merge_heaps(pool, pool[top].subheaps[0], pool[top].subheaps[1])
            _hash_text(forest, targets, words, pool, top, is_lattice)
            if not is_new and _is_duplicate(pool, state.best, top):
                continue
        if is_new:
            state.best = top
        else:
            pool[state.last].next = top
        if top != NONE:
            state.last = top
        depth -= 1
    return used, depth


@inline
def _is_duplicate(pool: Array, earlier: int, derivation: int) -> bool:
    while earlier >= 0 and pool[earlier].text != pool[derivation].text:
        earlier = pool[earlier].next
    return earlier >= 0


@inline
def _enqueue_derivation(pool: Array, heap: int, derivation: int) -> int:
    pool[derivation].next = _NOT_COMPUTED
    pool[derivation].subheaps[0] = pool[derivation].subheaps[1] = NONE
    return _merge_heaps(pool, heap, derivation)


@inner
def _merge_heaps(pool: Array, one: int, other: int) -> int:
    """Merge two skew heaps."""
    root = parent = NONE
    while one != NONE or other != NONE:
        if one == NONE or (other != NONE and pool[other].score > pool[one].score):
            one, other = other, one
        if parent == NONE:
            root = one
        else:
            pool[parent].subheaps[0] = one
        if other == NONE:
            break
        parent, one = one, pool[one].subheaps[1]
        pool[parent].subheaps[1] = pool[parent].subheaps[0]
    return root


@inline
def _hash_text(
    forest: AnyForest, targets: TargetSides, words: Array, pool: Array, index: int, is_lattice: bool
) -> None:
    derivation = pool[index]
    hypothesis = forest.hypotheses[derivation.hypothesis]
    edge, rule = forest.edges[hypothesis.edge], forest.choices[hypothesis.choice].rule
    derivation.text, derivation.scale = 0, 1
    if is_lattice and edge.gaps:
        derivation.text = pool[derivation.child[0]].text
    for position in range(get_target_length(targets, rule, edge.gaps)):
        symbol, _ = get_target_symbol(targets, rule, position, words, edge.start)
        text, scale = np.uint64(symbol + 1), np.uint64(_BASE)
        if symbol < 0:
            child = pool[derivation.child[-1 - symbol]]
            text, scale = child.text, child.scale
        derivation.text = derivation.text * scale + text
        derivation.scale *= scale
