"""Word translation probabilities, and the lexical weights of rules (Koehn et al. 2003)."""

from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import combine_hash, count_slots, find_slot
from drm_core.utils.jit import inline, inner, kernel
from drm_core.utils.vocabulary import UNKNOWN

NULL = UNKNOWN  # the translation of an unaligned word; this id never occurs in text
_DECIMALS = 7  # as Moses stores the probabilities


class Lexicon(NamedTuple):
    """A hash table of p(predicted word | conditioning word)."""

    keys: Array
    probabilities: Array


class Lexicons(NamedTuple):
    to_source: Lexicon  # p(source word | target word)
    to_target: Lexicon  # p(target word | source word)


def train_lexicons(source: Ragged, target: Ragged, links: Ragged) -> Lexicons:
    sentence_indices = links.get_row_indices()
    aligned, unaligned = [], []
    for side, text in enumerate((source, target)):
        word_indices = text.starts[sentence_indices] + links.values[:, side]
        aligned.append(text.values[word_indices])
        unaligned.append(np.delete(text.values, word_indices))
    sources = np.concatenate([aligned[0], unaligned[0], np.full(len(unaligned[1]), NULL)])
    targets = np.concatenate([aligned[1], np.full(len(unaligned[0]), NULL), unaligned[1]])
    pairs, counts = np.unique(sources << 32 | targets, return_counts=True)
    sources, targets = pairs >> 32, pairs & 0xFFFFFFFF
    return Lexicons(
        _estimate_lexicon(sources, targets, counts), _estimate_lexicon(targets, sources, counts)
    )


def _estimate_lexicon(predicted: Array, conditioning: Array, counts: Array) -> Lexicon:
    probabilities = np.round(counts / np.bincount(conditioning, counts)[conditioning], _DECIMALS)
    return _build_lexicon(predicted, conditioning, np.maximum(probabilities, 10.0**-_DECIMALS))


@kernel
def _build_lexicon(predicted: Array, conditioning: Array, probabilities: Array) -> Lexicon:
    slot_count = count_slots(len(conditioning))
    lexicon = Lexicon(np.zeros(slot_count, np.uint64), np.zeros(slot_count, np.float32))
    for index in range(len(conditioning)):
        key = combine_hash(combine_hash(0, predicted[index]), conditioning[index])
        slot = find_slot(lexicon.keys, key)
        lexicon.keys[slot], lexicon.probabilities[slot] = key, probabilities[index]
    return lexicon


@inline
def _get_probability(lexicon: Lexicon, predicted: int, conditioning: int) -> float:
    key = combine_hash(combine_hash(0, predicted), conditioning)
    return lexicon.probabilities[find_slot(lexicon.keys, key)]


@inline
def is_linked(links: int, stride: int, predicted: int, conditioning: int, to_target: bool) -> int:
    """Test bit t * stride + s of `links`, which aligns target symbol t with source symbol s."""
    t, s = (predicted, conditioning) if to_target else (conditioning, predicted)
    return links >> (t * stride + s) & 1


@inner
def compute_log_lexical_weight(
    lexicons: Lexicons, source: Array, target: Array, links: int, stride: int, to_target: bool
) -> float:
    lexicon = lexicons.to_target if to_target else lexicons.to_source
    predicted, conditioning = (target, source) if to_target else (source, target)
    weight = 1.0
    for i in range(len(predicted)):
        if predicted[i] < 0:
            continue
        total, link_count = 0.0, 0
        for j in range(len(conditioning)):
            if is_linked(links, stride, i, j, to_target):
                total += _get_probability(lexicon, predicted[i], conditioning[j])
                link_count += 1
        weight *= (
            total / link_count if link_count else _get_probability(lexicon, predicted[i], NULL)
        )
    return np.log(weight)
