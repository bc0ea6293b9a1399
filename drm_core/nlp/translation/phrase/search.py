"""The second pass: stack search with the language model, over the coverage graph.

Each stack ranks its candidates by their score plus the graph's future score, and evaluates the
language model only for the best `pop_limit` within the beam.
"""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.fragments import (
    append_word,
    get_empty_state,
    get_start_state,
    join_fragments,
)
from drm_core.nlp.translation.phrase.coverage import (
    CoverageGraph,
    StateTable,
    build_coverage_graph,
    clear_state_table,
    create_state_table,
    estimate_future,
)
from drm_core.nlp.translation.phrase.features import LM, SENTENCE_END
from drm_core.nlp.translation.phrase.options import ROOT, SearchModel, collect_options
from drm_core.nlp.translation.phrase.pair_scores import (
    PairScores,
    compute_unaligned_correction,
    list_open_words,
)
from drm_core.nlp.translation.search.nbest import NONE
from drm_core.nlp.translation.search.pruning import (
    CANDIDATE,
    CandidateBuffer,
    create_candidate_buffer,
    prune_candidates,
)
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import (
    SCORED_INDEX,
    combine_hash,
    ensure_capacity,
    find_slot,
    pop_heap,
    push_heap,
)
from drm_core.utils.jit import inline, inner, step
from drm_core.utils.vocabulary import END

HYPOTHESIS = np.dtype(
    [
        ("score", np.float32),
        ("exit_scores", np.float32, 3),  # `score` plus the score of each forward orientation
        ("lm_state", np.int32),
        ("lm", np.float32),  # the log probability that this step adds
        ("edge", np.int32),  # a span
        ("choice", np.int32),  # an option
        ("child", np.int32, 2),  # child[0] is the previous hypothesis
        ("node", np.int32),
        ("state", np.int32),  # the best hypothesis with the same state
        ("next_recombined", np.int32),  # NONE until `link_recombined` is called
    ],
    align=True,
)


class Lattice(NamedTuple):
    """A forest as `translation.nbest` reads it. In a stack, each state's best comes first."""

    hypotheses: Array
    edges: Array  # SPAN
    choices: Array  # OPTION
    graph: CoverageGraph
    unaligned: Array  # for each state, a bit set of `block_count` integers: its unaligned words
    block_count: int


@step
def search_lattice(
    model: SearchModel, words: Array, pairs: PairScores, memo: Array
) -> tuple[Lattice, int]:
    """Return the lattice and its best complete hypothesis. Scores omit `pairs.all_monotone`."""
    length, partners = len(words), pairs.partners
    sentence = collect_options(model, words, pairs)
    spans, _, options = sentence
    graph = build_coverage_graph(model, sentence, partners)
    block_count = (length + 63) // 64 if len(partners.values) else 0
    open_words = list_open_words(partners, block_count)
    buffer, states = create_candidate_buffer(model.pop_limit), create_state_table(model.pop_limit)
    edge_options = np.empty(len(options), CANDIDATE)

    capacity = 1 + length * min(model.pop_limit, 1000)
    hypotheses, unaligned = (
        np.empty(capacity, HYPOTHESIS),
        np.empty(capacity * block_count, np.int64),
    )
    lattice = Lattice(hypotheses, spans, options, graph, unaligned, block_count)
    _add_root(model, lattice)
    size = 1
    for stack in range(1, length + 1):
        count = _list_candidates(lattice, stack, model.beam, edge_options, buffer)
        hypotheses = ensure_capacity(hypotheses, size, count)
        unaligned = ensure_capacity(unaligned, size * block_count, count * block_count)
        lattice = Lattice(hypotheses, spans, options, graph, unaligned, block_count)
        candidates = buffer.candidates[:count]
        _add_hypotheses(model, lattice, size, candidates, partners, open_words, states, memo)
        size += count
    lattice = Lattice(hypotheses[:size], spans, options, graph, unaligned, block_count)
    return lattice, np.int64(graph.nodes[-1].first_state)  # type: ignore[return-value]


@inner
def _add_root(model: SearchModel, lattice: Lattice) -> None:
    root, nodes = lattice.hypotheses[ROOT], lattice.graph.nodes
    left, root.lm_state = get_start_state(model.lm)
    root.lm = 0 if len(nodes) > 1 else append_word(model.lm, left, root.lm_state, END)[0]
    root.score = model.weights[LM] * root.lm
    root.edge = root.choice = root.node = root.state = ROOT
    root.child[0] = root.next_recombined = NONE
    for index in range(len(nodes)):
        node = nodes[index]
        node.first_state, node.end_state = ROOT, ROOT + (index == ROOT)
        for orientation in range(SENTENCE_END):
            node.best[orientation] = 0 if index == ROOT else -np.inf
    for orientation in range(SENTENCE_END):
        root.exit_scores[orientation] = 0
    for block in range(lattice.block_count):
        lattice.unaligned[block] = 0


@inner
def _list_candidates(
    lattice: Lattice, stack: int, beam: float, edge_options: Array, buffer: CandidateBuffer
) -> int:
    """Fill `buffer` with the stack's best candidates, grouped by node, and return their count."""
    nodes, edges, node_starts, edge_starts = lattice.graph
    best = -np.inf
    for index in range(edge_starts[stack], edge_starts[stack + 1]):
        edge = edges[index]
        best = max(best, nodes[edge.tail].best[edge.orientation] + edge.future)
    # The last term ensures that the best candidate passes, despite rounding.
    count, threshold = 0, best - beam - 1e-5 * (1 + abs(best))
    for head in range(node_starts[stack], node_starts[stack + 1]):
        next_edge = nodes[head].first_edge
        while next_edge != NONE:
            edge_index, edge = next_edge, edges[next_edge]
            next_edge, tail, orientation = edge.next_edge, nodes[edge.tail], edge.orientation
            if not tail.best[orientation] + edge.future > threshold:
                continue
            span, option_count = lattice.edges[edge.span], 0
            for index in range(span.first_option, span.end_option):
                option, entry = lattice.choices[index], edge_options[option_count]
                future = estimate_future(option.forward, 0, nodes[head])
                entry.score, entry.choice = edge.score + option.scores[orientation] + future, index
                option_count += tail.best[orientation] + entry.score > threshold
            for parent in range(tail.first_state, tail.end_state):
                score = lattice.hypotheses[parent].exit_scores[orientation]
                if not score + edge.future > threshold:
                    continue
                for index in range(option_count):
                    candidate, entry = buffer.candidates[count], edge_options[index]
                    candidate.score, candidate.choice = score + entry.score, entry.choice
                    candidate.child[0], candidate.edge = parent, edge_index
                    count += candidate.score > threshold
                    if count == len(buffer.candidates):
                        count, cutoff = prune_candidates(buffer, count)
                        threshold = max(threshold, cutoff)
    return prune_candidates(buffer, count)[0]


@inner
def _add_hypotheses(
    model: SearchModel,
    lattice: Lattice,
    first: int,
    candidates: Array,
    partners: Ragged,
    open_words: Array,
    states: StateTable,
    memo: Array,
) -> None:
    """Score and recombine a stack's candidates, as hypotheses from index `first` on."""
    lm, hypotheses, nodes = model.lm, lattice.hypotheses, lattice.graph.nodes
    keys = states.keys[: clear_state_table(states, len(candidates))]
    closed = get_start_state(lm)[0]
    end_log_prob, end_left, end_right = append_word(lm, *get_empty_state(lm), END)
    front, back = first, first + len(candidates)  # of each state's best, and of the recombined
    for index in range(len(candidates)):
        candidate = candidates[index]
        edge, option = lattice.graph.edges[candidate.edge], lattice.choices[candidate.choice]
        parent, head = hypotheses[candidate.child[0]], nodes[edge.head]
        correction, _, lm_state = join_fragments(
            lm, memo, closed, parent.lm_state, option.left, option.right
        )
        forward_key = option.forward_key
        if edge.head == len(nodes) - 1:
            correction += join_fragments(lm, memo, closed, lm_state, end_left, end_right)[0]
            correction += end_log_prob
            lm_state = forward_key = 0
        score = parent.exit_scores[edge.orientation] + model.weights[LM] * correction
        score += edge.score + option.scores[edge.orientation]
        key = combine_hash(combine_hash(np.int64(edge.head) << 32, lm_state), forward_key)
        if lattice.block_count:
            span, parent_set = lattice.edges[edge.span], candidate.child[0] * lattice.block_count
            score += compute_unaligned_correction(
                partners, nodes[edge.tail], span, option.unaligned, lattice.unaligned, parent_set
            )
            for block in range(lattice.block_count):
                bits = lattice.unaligned[parent_set + block]
                bits |= _shift_bits(option.unaligned, span.start - 64 * block)
                bits &= open_words[head.first_gap, block]
                lattice.unaligned[front * lattice.block_count + block] = bits
                key = combine_hash(key, bits)

        slot, target = find_slot(keys, key), front
        if keys[slot] == 0:
            keys[slot], states.indices[slot] = key, front
            if head.end_state == ROOT:
                head.first_state = front
            head.end_state = front = front + 1
        else:
            target = back = back - 1
            if score > hypotheses[states.indices[slot]].score:
                target = states.indices[slot]
                hypotheses[back] = hypotheses[target]
        hypothesis = hypotheses[target]
        hypothesis.score, hypothesis.lm_state = score, lm_state
        hypothesis.lm = option.lm + correction
        hypothesis.edge, hypothesis.choice = edge.span, candidate.choice
        hypothesis.child[0], hypothesis.node = candidate.child[0], edge.head
        hypothesis.state, hypothesis.next_recombined = states.indices[slot], NONE
        for orientation in range(SENTENCE_END):
            exit_score = np.float32(score + option.forward[orientation])
            hypothesis.exit_scores[orientation] = exit_score
            head.best[orientation] = max(head.best[orientation], exit_score)


@inline
def _shift_bits(bits: int, shift: int) -> int:
    """Shift the non-negative `bits` left, or right if `shift` is negative."""
    if abs(shift) >= 64:
        return 0
    return bits << shift if shift >= 0 else bits >> -shift


@step
def link_recombined(hypotheses: Array, goal: int) -> None:
    """Chain the hypotheses of each state that leads to `goal`, from best to worst."""
    leads_to_goal = np.zeros(len(hypotheses), np.bool_)
    heap, heap_size = np.empty(len(hypotheses), SCORED_INDEX), 0
    leads_to_goal[goal] = True
    for index in range(len(hypotheses) - 1, ROOT, -1):
        hypothesis = hypotheses[index]
        if leads_to_goal[hypothesis.state]:
            leads_to_goal[hypothesis.child[0]] = True
            if index != hypothesis.state:
                heap_size = push_heap(heap, heap_size, -hypothesis.score, index)
    while heap_size:  # worst first, each inserted directly after its state's best
        hypothesis = hypotheses[heap[0].index]
        best = hypotheses[hypothesis.state]
        hypothesis.next_recombined, best.next_recombined = best.next_recombined, heap[0].index
        heap_size = pop_heap(heap, heap_size)
