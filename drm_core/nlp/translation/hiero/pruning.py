"""Prune a searched forest to a small chart, which other weights and classifiers can rescore."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.hiero.forest import NO_CHILD, Forest
from drm_core.nlp.translation.hiero.matching import EDGE
from drm_core.nlp.translation.search.nbest import NONE
from drm_core.utils.arrays import Array
from drm_core.utils.jit import inline, inner, step

CHART_CHOICE = np.dtype([("rule", np.int32), ("pattern", np.int16), ("edge", np.uint16)], True)
CHART_HYPOTHESIS = np.dtype(
    [
        ("lm", np.float32),
        ("choice", np.uint16),
        ("child", np.uint16, 2),  # the first hypothesis of each child's state
        ("state_end", np.uint16),  # of a state's first hypothesis: where the state's others end
    ],
    align=True,
)
MAX_HYPOTHESES = 2**16 - 2
_BIN_COUNT = 1024


class Chart(NamedTuple):
    """One sentence's hypotheses, children first. The last state is the goal."""

    edges: Array  # EDGE
    choices: Array  # CHART_CHOICE
    hypotheses: Array  # CHART_HYPOTHESIS; index NO_CHILD is a sentinel


@inner
def _measure_slack(forest: Forest, goal: int, beam: float, bins: Array, is_state: Array) -> None:
    """Set each hypothesis's bin: how far the best derivation through it lies below the best.

    `bins` starts at _BIN_COUNT, which stands for `beam` or more.
    """
    hypotheses, scale = forest.hypotheses, _BIN_COUNT / beam
    bins[goal], is_state[goal] = 0, True
    for state in range(goal, NO_CHILD, -1):
        index = state if is_state[state] else NONE
        while index != NONE:
            hypothesis = hypotheses[index]
            slack = bins[state]
            if index != state:  # even a tie loses a bin, so that bin 0 is a single derivation
                slack += 1 + int(min((hypotheses[state].score - hypothesis.score) * scale, 2**20))
            if not slack < _BIN_COUNT:
                break
            bins[index] = slack
            for gap in range(forest.edges[hypothesis.edge].gaps):
                child = hypothesis.child[gap]
                bins[child], is_state[child] = min(bins[child], bins[index]), True
            index = hypothesis.next_recombined


@inline
def _find_last_bin(counts: Array, limit: int) -> tuple[int, int]:
    """Return the last bin that keeps the total within `limit`, or else bin 0, and that total."""
    last_bin, total = 0, counts[0]
    while last_bin + 1 < _BIN_COUNT and total + counts[last_bin + 1] <= limit:
        last_bin += 1
        total += counts[last_bin]
    return last_bin, total


@step
def prune_forest(forest: Forest, goal: int, beam: float, limit: int) -> Chart:
    """Keep the hypotheses of the best derivations within `beam`, up to about `limit` of them."""
    size = len(forest.hypotheses)
    bins, is_state = np.full(size, _BIN_COUNT, np.int32), np.zeros(size, np.bool_)
    _measure_slack(forest, goal, beam, bins, is_state)
    counts = np.zeros(_BIN_COUNT + 1, np.int64)
    for index in range(size):
        counts[bins[index]] += 1
    last_bin, total = _find_last_bin(counts, min(limit, MAX_HYPOTHESES))
    hypotheses = np.zeros(total + 1, CHART_HYPOTHESIS)
    edges, choices = np.empty(total, EDGE), np.empty(total, CHART_CHOICE)
    edge_indices = np.full(len(forest.edges), NONE, np.int32)
    choice_indices = np.full(len(forest.choices), NONE, np.int32)
    state_indices = np.zeros(size, np.int32)
    count, edge_count, choice_count = NO_CHILD + 1, 0, 0
    for state in range(NO_CHILD + 1, goal + 1):
        index, state_indices[state] = state if is_state[state] else NONE, count
        while index != NONE and bins[index] <= last_bin:
            source, target = forest.hypotheses[index], hypotheses[count]
            if edge_indices[source.edge] == NONE:
                edges[edge_count] = forest.edges[source.edge]
                edge_indices[source.edge], edge_count = edge_count, edge_count + 1
            if choice_indices[source.choice] == NONE:
                choice, original = choices[choice_count], forest.choices[source.choice]
                choice.rule, choice.pattern = original.rule, original.pattern
                choice.edge = edge_indices[source.edge]
                choice_indices[source.choice], choice_count = choice_count, choice_count + 1
            target.lm, target.choice = source.lm, choice_indices[source.choice]
            for gap in range(forest.edges[source.edge].gaps):
                target.child[gap] = state_indices[source.child[gap]]
            index, count = source.next_recombined, count + 1
        if count > state_indices[state]:
            hypotheses[state_indices[state]].state_end = count
    return Chart(edges[:edge_count].copy(), choices[:choice_count].copy(), hypotheses)
