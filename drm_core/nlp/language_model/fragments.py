"""Score sentence fragments whose left context is not yet known (Heafield et al. 2011).

A fragment is scored with an empty context. Its state is two integers:

- `right`: the node of the n-gram that predicts the next word;
- `left`: twice the node of the longest initial n-gram that a preceding word could extend, plus 1
  if the fragment is *closed*, that is, longer than that n-gram.

`join_fragments` returns the score correction for concatenating two fragments.
"""

import numpy as np

from drm_core.nlp.language_model.model import (
    ABSENT,
    LanguageModel,
    find_child,
    map_unknown,
    predict_word,
    shorten_context,
)
from drm_core.utils.arrays import Array
from drm_core.utils.containers import combine_hash
from drm_core.utils.jit import inline, inner
from drm_core.utils.vocabulary import BEGIN

MEMO_ENTRY = np.dtype(
    [("key", np.int64), ("correction", np.float32), ("left", np.int32), ("right", np.int32)],
    align=True,
)
MEMO_SIZE = 1 << 12  # most hits repeat a recent join, so a larger table only has more cache misses
_UNCHANGED = -1


def create_memo() -> Array:
    """Create a direct-mapped cache of `join_fragments` results, for one model and one thread."""
    memo = np.zeros(MEMO_SIZE, MEMO_ENTRY)
    memo["key"] = -1
    return memo


@inline
def get_empty_state(model: LanguageModel) -> tuple[int, int]:
    return 2 * model.root, model.root


@inline
def get_start_state(model: LanguageModel) -> tuple[int, int]:
    return 2 * model.root + 1, shorten_context(model, map_unknown(model, BEGIN))


@inner
def append_word(model: LanguageModel, left: int, right: int, word: int) -> tuple[float, int, int]:
    """Return the log probability of `word`, and the extended fragment's left and right state."""
    word = map_unknown(model, word)
    log_prob, node = predict_word(model, right, word)
    return log_prob, _extend_left(model, left, word), shorten_context(model, node)


@inline
def _extend_left(model: LanguageModel, left: int, word: int) -> int:
    if left & 1:
        return left
    node = find_child(model, left >> 1, word)
    return 2 * node if node != ABSENT and model.nodes[node].extends_left else left | 1


@inner
def _rescore_boundary(
    model: LanguageModel, left: int, right: int, next_left: int
) -> tuple[float, int, int]:
    nodes = model.nodes
    length = nodes[next_left >> 1].length
    correction = 0.0
    for position in range(1, length + 1):
        scored_node = next_left >> 1
        for _ in range(length - position):
            scored_node = nodes[scored_node].prefix
        log_prob, node = predict_word(model, right, nodes[scored_node].word)
        correction += log_prob - nodes[scored_node].log_prob
        if node == scored_node:  # the remaining words do not depend on the first fragment
            return correction, left | 1, _UNCHANGED
        left = _extend_left(model, left, nodes[scored_node].word)
        right = shorten_context(model, node)
    if next_left & 1 == 0:
        return correction, left, right
    while nodes[right].length > length:  # the next word backs off from these longer contexts
        correction += nodes[right].backoff
        right = nodes[right].suffix
    return correction, left | 1, _UNCHANGED


@inline
def join_fragments(
    model: LanguageModel, memo: Array, left: int, right: int, next_left: int, next_right: int
) -> tuple[float, int, int]:
    """Return the change in log probability, and the concatenation's left and right state."""
    if left == 2 * model.root:
        return 0.0, next_left, next_right
    if next_left == 2 * model.root:
        return 0.0, left, right
    # An open fragment's left state determines its right state.
    key = np.int64(2 * right + 1 if left & 1 else left) << 32 | next_left
    entry = memo[combine_hash(key, 0) & np.uint64(MEMO_SIZE - 1)]
    if entry.key != key:
        entry.key = key
        entry.correction, entry.left, entry.right = _rescore_boundary(model, left, right, next_left)
    return (
        entry.correction,
        left if left & 1 else entry.left,
        next_right if entry.right == _UNCHANGED else entry.right,
    )
