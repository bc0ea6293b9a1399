"""Select a cell's best combinations of a rule and children, before the LM joins them.

Their scores are sums of sorted lists, so nested loops can stop at a threshold. This finds as good
candidates as cube pruning (Chiang 2007) does, and needs no priority queue.
"""

import numpy as np

from drm_core.nlp.translation.hiero.forest import NO_CHILD, Forest
from drm_core.nlp.translation.search.pruning import CandidateBuffer, prune_candidates
from drm_core.utils.arrays import Array, Record
from drm_core.utils.jit import inline, inner


@inline
def _get_children(forest: Forest, edge: Record, gap: int) -> tuple[int, int]:
    """Return the range of hypotheses that can fill `gap`."""
    if gap < edge.gaps:
        return forest.spans[edge.tail[gap], 0], forest.spans[edge.tail[gap], 1]
    return NO_CHILD, NO_CHILD + 1


@inner
def rank_edges(forest: Forest, first: int, last: int, max_slack: float, ranked: Array) -> int:
    """Fill `ranked` with the usable edges and their best scores, best first; return the count."""
    count = 0
    for index in range(first, last):
        edge = forest.edges[index]
        if not edge.slack < max_slack:
            continue
        score = np.float64(forest.choices[edge.first_choice].score)
        for gap in range(edge.gaps):
            start, end = _get_children(forest, edge, gap)
            score += forest.hypotheses[start].score if start < end else -np.inf
        if score > -np.inf:
            insert_sorted(ranked, count, score, index)
            count += 1
    return count


@inline
def insert_sorted(entries: Array, count: int, score: float, index: int) -> None:
    """Insert into the first `count` SCORED_INDEXs, which are sorted from best to worst."""
    while count and entries[count - 1].score < score:
        entries[count] = entries[count - 1]
        count -= 1
    entries[count].score, entries[count].index = score, index


@inner
def select_candidates(forest: Forest, ranked: Array, beam: float, buffer: CandidateBuffer) -> int:
    """Fill `buffer` with the best candidates of the `ranked` edges, and return their count."""
    hypotheses, count = forest.hypotheses, 0
    threshold = ranked[0].score - beam - 1e-3  # the margin covers float32 rounding
    for entry in ranked:
        if entry.score <= threshold:
            break
        edge = forest.edges[entry.index]
        first_start, first_end = _get_children(forest, edge, 0)
        second_start, second_end = _get_children(forest, edge, 1)
        best_first = np.float64(hypotheses[first_start].score)
        for choice in range(edge.first_choice, edge.last_choice + 1):
            rule_score = np.float64(forest.choices[choice].score)
            if rule_score + hypotheses[second_start].score + best_first <= threshold:
                break
            for second in range(second_start, second_end):
                partial_score = rule_score + hypotheses[second].score
                if partial_score + best_first <= threshold:
                    break
                for first in range(first_start, first_end):
                    score = partial_score + hypotheses[np.uint64(first)].score
                    if score <= threshold:
                        break
                    candidate = buffer.candidates[np.uint64(count)]
                    candidate.score, candidate.edge, candidate.choice = score, entry.index, choice
                    candidate.child[0], candidate.child[1] = first, second
                    count += 1
                    if count == 2 * buffer.limit:
                        count, floor = prune_candidates(buffer, count)
                        threshold = max(threshold, floor)
    return prune_candidates(buffer, count)[0]
