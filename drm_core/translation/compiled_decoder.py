"""The `Decoder` interface over a compiled search."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from drm_core.language_model.fragments import create_memo
from drm_core.translation.decoder import NBest
from drm_core.translation.pair_features import NO_PAIRS, count_pair_features
from drm_core.translation.targets import TargetSides
from drm_core.utils.arrays import Array
from drm_core.utils.jit import step

_NO_LANES = NO_PAIRS.reshape(0, 0)


class CompiledDecoder:
    """Calls `decode(model, targets, log_scores, words, pairs, size, lanes, memo)` for a sentence.

    `decode` returns each lane's best translation or, if `lanes` is empty, the `size` best.
    """

    def __init__(
        self, decode: Callable[..., NBest], model: Any, targets: TargetSides, log_scores: Array
    ) -> None:
        self._decode, self._arguments = decode, (model, targets, log_scores)
        self._local = threading.local()

    def translate(self, words: Array, pairs: Array = NO_PAIRS, size: int = 1) -> NBest:
        return self._decode_sentence(words, pairs, size, _NO_LANES)

    def translate_lanes(self, words: Array, pairs: Array, lanes: Array) -> NBest:
        return self._decode_sentence(words, pairs, len(lanes), np.ascontiguousarray(lanes))

    def _decode_sentence(self, words: Array, pairs: Array, size: int, lanes: Array) -> NBest:
        if not hasattr(self._local, "memo"):
            self._local.memo = create_memo()
        return self._decode(*self._arguments, words, pairs, size, lanes, self._local.memo)


@step
def add_pair_features(
    nbest: NBest, pairs: Array, lanes: Array, all_monotone: float, column: int
) -> None:
    """Add the constant that the search omits to each score, and recount the pair features."""
    for row in range(len(nbest.scores)):
        nbest.scores[row] += all_monotone
        rows = slice(row, row + 1)
        count_pair_features(
            lanes[row] if len(lanes) else pairs,
            nbest.leftmost[rows],
            nbest.segments[rows],
            nbest.features[rows],
            np.int64(column),  # type: ignore[arg-type]
        )
