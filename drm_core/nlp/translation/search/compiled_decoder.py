"""The `Decoder` interface over a compiled search."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from drm_core.nlp.language_model.fragments import create_memo
from drm_core.nlp.translation.search.decoder import NBest
from drm_core.nlp.translation.search.pair_features import NO_PAIRS, count_pair_features
from drm_core.nlp.translation.search.targets import TargetSides
from drm_core.utils.arrays import Array
from drm_core.utils.jit import step


class CompiledDecoder:
    """Calls `decode(model, targets, log_scores, words, pairs, size, memo)` for a sentence."""

    def __init__(
        self, decode: Callable[..., NBest], model: Any, targets: TargetSides, log_scores: Array
    ) -> None:
        self._decode, self._arguments = decode, (model, targets, log_scores)
        self._local = threading.local()

    def translate(self, words: Array, pairs: Array = NO_PAIRS, size: int = 1) -> NBest:
        if not hasattr(self._local, "memo"):
            self._local.memo = create_memo()
        return self._decode(*self._arguments, words, pairs, size, self._local.memo)


@step
def add_pair_features(nbest: NBest, pairs: Array, all_monotone: float, column: int) -> None:
    """Add the constant that the search omits to each score, and recount the pair features."""
    for row in range(len(nbest.scores)):
        nbest.scores[row] += all_monotone
    first = np.int64(column)  # a literal would compile the kernel again
    count_pair_features(pairs, nbest.leftmost, nbest.segments, nbest.features, first)  # type: ignore[arg-type]
