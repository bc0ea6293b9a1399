"""The chart search with the LM, in which each cell's effort depends on its slack."""

import numpy as np

from drm_core.nlp.language_model.fragments import (
    append_word,
    get_start_state,
    join_fragments,
)
from drm_core.nlp.translation.hiero.candidates import rank_edges, select_candidates
from drm_core.nlp.translation.hiero.estimates import (
    estimate_edges,
    measure_slack,
)
from drm_core.nlp.translation.hiero.features import COHERENCE, LM, UNALIGNED
from drm_core.nlp.translation.hiero.forest import HYPOTHESIS, NO_CHILD, Forest, SearchModel
from drm_core.nlp.translation.hiero.matching import BEGIN_SENTENCE, END_SENTENCE, JOIN, match_rules
from drm_core.nlp.translation.hiero.recombination import (
    CellBuffers,
    add_hypotheses,
    create_cell_buffers,
    sort_candidates,
)
from drm_core.nlp.translation.hiero.reordering import (
    PairScores,
    PatternBuffers,
    compute_pattern_terms,
    create_pattern_buffers,
    is_active,
    mark_unaligned,
    score_pattern,
    settle_unaligned,
    weigh_pairs,
)
from drm_core.nlp.translation.hiero.table import CHOICE, insert_choice
from drm_core.nlp.translation.search.decoder import COPY
from drm_core.nlp.translation.search.pruning import CandidateBuffer, create_candidate_buffer
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.containers import (
    SCORED_INDEX,
    ensure_capacity,
)
from drm_core.utils.jit import inline, inner, step
from drm_core.utils.vocabulary import END

_CELL_BEAM = 0.9  # scores within a cell are compared with the LM, so they need less margin
# Multiples of `pop_limit`. A cell has more combinations, and more search errors, the wider it is.
_PHRASE_EFFORT = 0.27  # times the square root of the cell's width
_GLUE_EFFORT = 1.2
_SENTENCE_EFFORT = 4  # for the rules that cover the whole sentence


@step
def search_chart(
    model: SearchModel, words: Array, pairs: Array, memo: Array, keep_recombined: bool
) -> tuple[Forest, int, float]:
    """Return the forest, its best whole translation, and a constant to add to the scores.

    Without `keep_recombined`, which is faster, only the forest's best translation is valid.
    """
    cell_edges = match_rules(words, model.table, model.max_span)
    edges, cells = cell_edges.values, len(cell_edges.starts) - 1
    scores, buffers = (
        weigh_pairs(pairs, len(words), model.weights[COHERENCE : UNALIGNED + 1]),
        create_pattern_buffers(),
    )
    estimate_edges(edges, words, model.choices, model.lm, scores, model.weights, buffers)
    slack = measure_slack(edges, cells)

    max_edges, choice_count = 0, 0
    for cell in range(cells):
        max_edges = max(max_edges, cell_edges.starts[cell + 1] - cell_edges.starts[cell])
    for edge in edges:
        if edge.slack < model.beam:
            choice_count += _count_choices(model.choices, edge)
    blocks = (len(words) + 63) // 64 if is_active(scores) else 0
    capacity = _SENTENCE_EFFORT * model.pop_limit
    selected, scored = create_candidate_buffer(capacity), create_cell_buffers(capacity, blocks)
    ranked, choices = np.empty(max_edges, SCORED_INDEX), np.empty(choice_count, CHOICE)
    hypotheses = np.empty(1 + 1024 * len(words), HYPOTHESIS)
    unaligned = np.empty(len(hypotheses) * blocks, np.int64)
    hypotheses[NO_CHILD].score = 0
    spans = np.zeros((cells, 2), np.int64)

    used, choice_offset = NO_CHILD + 1, 0
    for cell in range(cells):
        if not slack[cell] < model.beam:
            continue
        first, last = cell_edges.starts[cell], cell_edges.starts[cell + 1]
        forest = Forest(edges, choices, hypotheses, unaligned, blocks, spans)
        choice_offset = _list_choices(model, forest, first, last, choice_offset, scores, buffers)
        edge_count = rank_edges(forest, first, last, model.beam, ranked)
        if edge_count == 0:
            continue
        beam = (model.beam - slack[cell]) * _CELL_BEAM
        limit = _compute_limit(model, edges[first], slack[cell], len(words))
        selected = CandidateBuffer(selected.candidates, selected.histogram, limit)
        count = select_candidates(forest, ranked[:edge_count], beam, selected)
        _score_candidates(model, forest, selected.candidates[:count], scored, words, scores, memo)
        count = sort_candidates(scored, count, beam, keep_recombined)
        hypotheses = ensure_capacity(hypotheses, used, count)
        unaligned = ensure_capacity(unaligned, used * blocks, count * blocks)
        forest = Forest(edges, choices, hypotheses, unaligned, blocks, spans)
        add_hypotheses(forest, scored, count, cell, used)
        used += count
    forest = Forest(edges, choices, hypotheses[:used], unaligned, blocks, spans)
    return forest, spans[-1, 0], scores.all_monotone


@inline
def _compute_limit(model: SearchModel, edge: Record, slack: float, length: int) -> int:
    """Return how many candidates of `edge`'s cell are scored with the LM."""
    effort = min(_PHRASE_EFFORT * np.sqrt(edge.end - edge.start), _SENTENCE_EFFORT)
    if edge.side in (JOIN, END_SENTENCE):
        effort = _GLUE_EFFORT
    elif edge.end - edge.start == length:
        effort = _SENTENCE_EFFORT
    return max(1, int(model.pop_limit * effort * (1 - slack / model.beam) ** 3))


@inline
def _count_choices(choices: Ragged, edge: Record) -> int:
    return choices.starts[edge.side + 1] - choices.starts[edge.side] if edge.side >= 0 else 1


@inner
def _list_choices(
    model: SearchModel,
    forest: Forest,
    first: int,
    last: int,
    choice_offset: int,
    scores: PairScores,
    buffers: PatternBuffers,
) -> int:
    """Order the rules of the cell's promising edges, with their reordering scores."""
    for index in range(first, last):
        edge = forest.edges[index]
        if not edge.slack < model.beam:
            continue
        edge.first_choice = choice_offset
        if edge.side < 0:
            insert_choice(forest.choices, choice_offset, choice_offset, edge.estimate, edge.side, 0)
            choice_offset += 1
        else:
            if is_active(scores):
                compute_pattern_terms(scores, edge, buffers)
            for offset in range(
                model.choices.starts[edge.side], model.choices.starts[edge.side + 1]
            ):
                choice = model.choices.values[offset]
                pattern = choice.pattern if is_active(scores) else 0
                score = choice.score + score_pattern(buffers.terms, pattern)
                insert_choice(
                    forest.choices, edge.first_choice, choice_offset, score, choice.rule, pattern
                )
                choice_offset += 1
        edge.last_choice = choice_offset - 1
    return choice_offset


@inner
def _score_candidates(
    model: SearchModel,
    forest: Forest,
    selected: Array,
    scored: CellBuffers,
    words: Array,
    scores: PairScores,
    memo: Array,
) -> None:
    """Write a hypothesis for each of the `selected` CANDIDATEs to `scored`."""
    for index in range(len(selected)):
        source, candidate = selected[index], scored.candidates[index]
        candidate.edge, candidate.choice = source.edge, source.choice
        candidate.child[0], candidate.child[1] = source.child[0], source.child[1]
        _score_language(model, forest, candidate, words, memo)
        if forest.blocks:
            still_open = scored.unaligned[index * forest.blocks : (index + 1) * forest.blocks]
            candidate.score += score_unaligned(forest, candidate, scores, scored.merged, still_open)


@inline
def _score_language(
    model: SearchModel, forest: Forest, candidate: Record, words: Array, memo: Array
) -> None:
    lm, edge, choice = model.lm, forest.edges[candidate.edge], forest.choices[candidate.choice]
    score, gain = np.float64(choice.score), 0.0
    is_rule = edge.side >= 0
    rule = np.uint64(choice.rule if is_rule else 0)
    segments, rule_segments = model.table.segments, model.table.target_sides.rule_segments
    segment = segments[rule_segments[rule, 0] if is_rule else np.uint32(0)]
    left, right = segment.left, segment.right
    for gap in range(edge.gaps):
        child = forest.hypotheses[candidate.child[segment.gap if is_rule else gap]]
        score += child.score
        change, left, right = join_fragments(lm, memo, left, right, child.left, child.right)
        gain += change
        if is_rule:
            segment = segments[rule_segments[rule, gap + 1]]
            change, left, right = join_fragments(lm, memo, left, right, segment.left, segment.right)
            gain += change
    if edge.side == COPY:
        gain, left, right = append_word(lm, left, right, words[edge.start])
        score -= model.weights[LM] * gain  # the edge's estimate has it already
    elif edge.side == BEGIN_SENTENCE:
        left, right = get_start_state(lm)
    elif edge.side == END_SENTENCE:
        gain, right = append_word(lm, left, right, END)[0], lm.root
    candidate.score, candidate.lm = score + model.weights[LM] * gain, gain
    candidate.left, candidate.right = left, right


@inline
def score_unaligned(
    forest: Forest, hypothesis: Record, scores: PairScores, merged: Array, still_open: Array
) -> float:
    """The refund for a hypothesis's unaligned words. `merged` and `still_open` are outputs."""
    edge, pattern = forest.edges[hypothesis.edge], forest.choices[hypothesis.choice].pattern
    blocks = forest.blocks
    for block in range(blocks):
        merged[block] = still_open[block] = 0
        for gap in range(edge.gaps):
            merged[block] |= forest.unaligned[hypothesis.child[gap] * blocks + block]
    mark_unaligned(edge, pattern, merged)
    if blocks == 1 and not merged[0]:
        return 0.0
    return settle_unaligned(scores.partners, edge, pattern, merged, still_open)
