"""The four pair features inside the stack search.

Scores are relative to a translation in which every pair is monotone. A pair's order is decided
once either word is translated, and is scored then, on the assumption that the other word will be
aligned. A phrase that leaves a word unaligned corrects that assumption. For this, a hypothesis
holds the set of its unaligned words that may still have an untranslated partner.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from drm_core.nlp.translation.phrase.table import LINKED_WORD_COUNT, NO_LINK
from drm_core.nlp.translation.search.pair_features import list_partners
from drm_core.utils.arrays import Array, Ragged, Record
from drm_core.utils.jit import inline, inner, step


class PairScores(NamedTuple):
    """One sentence's weighted pairs."""

    partners: Ragged  # PARTNER, a row for each word
    coherence_weight: float
    all_monotone: float


@step
def weigh_pairs(pairs: Array, length: int, pair_weights: Array) -> PairScores:
    partners, _, all_monotone = list_partners(pairs, length, pair_weights)
    return PairScores(partners, pair_weights[0], all_monotone)


@step
def list_open_words(partners: Ragged, block_count: int) -> Array:
    """Return [position, block]: the bit set of the words with a partner at or after `position`."""
    length = len(partners.starts) - 1
    open_words = np.zeros((length + 1, block_count), np.int64)
    for word in range(length):
        for index in range(partners.starts[word], partners.starts[word + 1]):
            open_words[partners.values[index].position, word >> 6] |= 1 << (word & 63)
    for position in range(length - 1, -1, -1):
        for block in range(block_count):
            open_words[position, block] |= open_words[position + 1, block]
    return open_words


@inline
def is_covered(node: Record, position: int) -> bool:
    offset = position - node.first_gap
    return offset < 0 or (offset < 64 and node.coverage >> offset & 1 == 1)


@inline
def _get_leftmost(option: Record, offset: int) -> int:
    return np.int64(option.leftmost[offset]) if offset < LINKED_WORD_COUNT else NO_LINK  # type: ignore[return-value]


@inner
def score_option(scores: PairScores, span: Record, option: Record) -> tuple[float, int]:
    """Return the context-free part of the score, and the bit set of unaligned words in pairs."""
    partners, score, unaligned = scores.partners, 0.0, 0
    for word in range(span.start, span.end):
        leftmost = _get_leftmost(option, word - span.start)
        for index in range(partners.starts[word], partners.starts[word + 1]):
            partner = partners.values[index]
            if not span.start <= partner.position < span.end:
                if leftmost == NO_LINK:
                    score += partner.if_unaligned
                    unaligned |= 1 << (word - span.start)
            elif partner.position > word:
                partner_leftmost = _get_leftmost(option, partner.position - span.start)
                score += scores.coherence_weight
                if max(leftmost, partner_leftmost) == NO_LINK:
                    score += partner.if_unaligned
                elif leftmost > partner_leftmost:
                    score += partner.if_swapped
    return score, unaligned


@inline
def score_swaps(partners: Ragged, node: Record, span: Record) -> float:
    """Score the pairs that are swapped by translating `span` before the gaps to its left."""
    score = 0.0
    if span.start > node.first_gap:
        for index in range(partners.starts[span.start], partners.starts[span.end]):
            partner = partners.values[index]
            if partner.position < span.start and not is_covered(node, partner.position):
                score += partner.if_swapped
    return score


@inline
def compute_unaligned_correction(
    partners: Ragged, node: Record, span: Record, unaligned: int, sets: Array, set_start: int
) -> float:
    """Cancel the scores that assumed the words `unaligned` of `span` to be aligned.

    The bit set at `sets[set_start:]` holds the previous hypothesis's unaligned words.
    """
    correction = 0.0
    while unaligned:
        word = span.start + trailing_zeros(unaligned)
        unaligned &= unaligned - 1
        for index in range(partners.starts[word], partners.starts[word + 1]):
            partner = partners.values[index]
            position = partner.position
            if span.start <= position < span.end:
                continue
            if sets[set_start + (position >> 6)] >> (position & 63) & 1:
                correction -= partner.if_unaligned  # counted for both words
            elif is_covered(node, position) == (position > word):
                correction -= partner.if_swapped
    return correction
