"""The four features through which a classifier acts on a decoder (Eq. 3 to 5 of the paper)."""

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.orientation import SWAPPED, UNDEFINED, get_orientation
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import group_records
from drm_core.utils.jit import kernel, step

# A classifier's scores for one pair of source positions, with first < second.
PAIR = np.dtype(
    [("first", np.int32), ("second", np.int32), ("monotone", np.float32), ("swap", np.float32)],
    align=True,
)
NO_PAIRS = np.empty(0, PAIR)
# Every decoder has these as consecutive features, in this order.
PAIR_FEATURES = ("coherence", "monotone", "swap", "unaligned")
# The other word of a pair, and the pair's weighted scores less its score if monotone.
PARTNER = np.dtype(
    [("position", np.int32), ("if_swapped", np.float32), ("if_unaligned", np.float32)], align=True
)


def build_decoder_pairs(
    sentences: Ragged, tables: list[pd.DataFrame], swaps: list[Array], logs: bool
) -> Ragged:
    """Each sentence's PAIRs, from tables of pairs and their probabilities of a swap."""
    table = pd.concat([table[["sentence", "first", "second"]] for table in tables])
    order = np.argsort(table["sentence"].to_numpy(), kind="stable")
    table, swap = table.iloc[order], np.concatenate(swaps)[order]
    pairs = np.empty(len(swap), PAIR)
    pairs["first"], pairs["second"] = table["first"], table["second"]
    for name, probability in (("monotone", 1 - swap), ("swap", swap)):
        pairs[name] = np.log(np.maximum(probability, 1e-6)) if logs else probability
    return Ragged.from_lengths(pairs, np.bincount(table["sentence"], minlength=sentences.size))


def create_empty_pairs(sentence_count: int) -> Ragged:
    """The PAIRs of a system without a classifier."""
    return Ragged(NO_PAIRS, np.zeros(sentence_count + 1, np.int64))


@step
def list_partners(pairs: Array, length: int, pair_weights: Array) -> tuple[Ragged, Array, float]:
    """Return each word's PARTNERs, their summed `if_unaligned`, and the all-monotone score.

    `pair_weights` are the weights of the PAIR_FEATURES.
    """
    partners: Array = np.empty(2 * len(pairs), PARTNER)
    row_indices = np.empty(len(partners), np.int32)
    if_unaligned, all_monotone = np.zeros(length), 0.0
    for index in range(len(pairs)):
        pair = pairs[index]
        monotone = pair_weights[1] * pair.monotone
        all_monotone += monotone
        for end, (word, other) in enumerate(((pair.first, pair.second), (pair.second, pair.first))):
            partner, row_indices[2 * index + end] = partners[2 * index + end], word
            partner.position = other
            partner.if_swapped = pair_weights[2] * pair.swap - monotone
            partner.if_unaligned = pair_weights[3] - monotone
            if_unaligned[word] += partner.if_unaligned
    return group_records(partners, row_indices, length), if_unaligned, all_monotone


@kernel
def count_pair_features(
    pairs: Array, leftmost: Array, segments: Array, features: Array, column: int
) -> None:
    """Write the PAIR_FEATURES of whole translations into `features`, from `column` on.

    `leftmost` and `segments` are [translations, source words], as in `NBest`.
    """
    for row in range(len(features)):
        coherence, monotone, swap, unaligned = 0, 0.0, 0.0, 0
        for pair in pairs:
            coherence += segments[row, pair.first] == segments[row, pair.second]
            orientation = get_orientation(leftmost[row, pair.first], leftmost[row, pair.second])
            if orientation == UNDEFINED:
                unaligned += 1
            elif orientation == SWAPPED:
                swap += pair.swap
            else:
                monotone += pair.monotone
        features[row, column], features[row, column + 1] = coherence, monotone
        features[row, column + 2], features[row, column + 3] = swap, unaligned
