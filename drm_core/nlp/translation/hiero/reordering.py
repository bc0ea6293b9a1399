"""The four pair features inside the chart search.

The search counts from a translation in which every pair is monotone. A pair is then charged
when a rule swaps it, or as soon as one of its words is left unaligned. A hypothesis carries the
set of its unaligned words that have a partner outside it, so that a later rule can take back
what it would charge twice.

An unaligned word's charge includes the loss of its pairs' rewards for a swap, since a later rule
will probably claim them. So little is taken back, and the scores that prune are nearly final.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from drm_core.nlp.translation.grammar.rules import MAX_SYMBOLS
from drm_core.nlp.translation.hiero.matching import find_symbol
from drm_core.nlp.translation.hiero.table import SYMBOL_PAIRS, get_pair_bit
from drm_core.nlp.translation.search.pair_features import list_partners
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.jit import inline, inner, step


class PairScores(NamedTuple):
    """One sentence's weighted pairs. The arrays are empty if it has none."""

    partners: Ragged  # PARTNER, a row for each word
    if_unaligned: Array  # for each word, summed over its pairs
    sums: Array  # [first <, second <, 2]: running sums of if_swapped and of the coherence score
    all_monotone: float


class PatternBuffers(NamedTuple):
    borders: Array  # of an edge's source symbols
    terms: Array  # the score of each bit of a pattern


@step
def create_pattern_buffers() -> PatternBuffers:
    return PatternBuffers(np.empty(MAX_SYMBOLS + 1, np.int64), np.zeros(SYMBOL_PAIRS + MAX_SYMBOLS))


@step
def weigh_pairs(pairs: Array, length: int, pair_weights: Array) -> PairScores:
    if len(pairs) == 0:
        length = 0
    partners, if_unaligned, all_monotone = list_partners(pairs, length, pair_weights)
    sums = np.zeros((length + 1, length + 1, 2))
    for word in range(length):
        for partner in partners.values[partners.starts[word] : partners.starts[word + 1]]:
            partner.if_unaligned -= max(partner.if_swapped, 0)
            if_unaligned[word] -= max(partner.if_swapped, 0)
            if partner.position > word:
                sums[word + 1, partner.position + 1, 0] += partner.if_swapped
                sums[word + 1, partner.position + 1, 1] += pair_weights[0]  # coherence
    for i in range(length):
        for j in range(length):
            for k in range(2):
                sums[i + 1, j + 1, k] += sums[i, j + 1, k] + sums[i + 1, j, k] - sums[i, j, k]
    return PairScores(partners, if_unaligned, sums, all_monotone)


@inline
def is_active(scores: PairScores) -> bool:
    return len(scores.if_unaligned) > 0


@inline
def _sum_rectangle(sums: Array, start: int, end: int, start2: int, end2: int, k: int) -> float:
    return sums[end, end2, k] - sums[start, end2, k] - sums[end, start2, k] + sums[start, start2, k]


@inline
def score_coherence(scores: PairScores, start: int, end: int) -> float:
    return _sum_rectangle(scores.sums, start, end, start, end, 1) if is_active(scores) else 0.0


@inline
def get_symbol_start(edge: Record, symbol: int) -> int:
    position = edge.start + symbol
    for gap in range(edge.gaps):
        if position > edge.gap_start[gap]:
            position += edge.gap_end[gap] - edge.gap_start[gap] - 1
    return position


@inline
def compute_pattern_terms(scores: PairScores, edge: Record, buffers: PatternBuffers) -> None:
    """What each bit of a rule's pattern scores on this edge."""
    borders, terms = buffers
    borders[0] = edge.start
    for second in range(MAX_SYMBOLS):
        start, end = borders[second], get_symbol_start(edge, second + 1)
        borders[second + 1] = end
        terms[SYMBOL_PAIRS + second] = scores.if_unaligned[start]
        for first in range(second):
            terms[get_pair_bit(first, second)] = _sum_rectangle(
                scores.sums, borders[first], borders[first + 1], start, end, 0
            )
        if end == edge.end:
            break


@inline
def score_pattern(terms: Array, pattern: int) -> float:
    score = 0.0
    while pattern:
        score += terms[trailing_zeros(pattern)]
        pattern &= pattern - 1
    return score


@inline
def mark_unaligned(edge: Record, pattern: int, unaligned: Array) -> None:
    """Add a rule's own unaligned words to a set of positions, held 64 to an integer."""
    symbols = pattern >> SYMBOL_PAIRS
    while symbols:
        position = get_symbol_start(edge, trailing_zeros(symbols))
        unaligned[position >> 6] |= 1 << (position & 63)
        symbols &= symbols - 1


@inner
def settle_unaligned(
    partners: Ragged, edge: Record, pattern: int, unaligned: Array, still_open: Array
) -> float:
    """Refund double charges for the pairs that `edge` joins, and set the words `still_open`."""
    refund = 0.0
    for block in range(len(unaligned)):
        remaining, still_open[block] = unaligned[block], 0
        while remaining:
            word = 64 * block + trailing_zeros(remaining)
            remaining &= remaining - 1
            symbol = find_symbol(edge, word)
            for index in range(partners.starts[word], partners.starts[word + 1]):
                partner = partners.values[index]
                if not edge.start <= partner.position < edge.end:
                    still_open[block] |= 1 << (word & 63)
                    continue
                other = find_symbol(edge, partner.position)
                both = unaligned[partner.position >> 6] >> (partner.position & 63) & 1
                if other == symbol or (both and other < symbol):
                    continue
                refund += max(partner.if_swapped, 0)
                if both:
                    refund -= partner.if_unaligned
                if pattern >> get_pair_bit(min(symbol, other), max(symbol, other)) & 1:
                    refund -= partner.if_swapped
    return refund
