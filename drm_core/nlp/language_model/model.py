"""A back-off n-gram model as a hash table, in which an n-gram's slot index is its node id."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drm_core.utils.arrays import Array
from drm_core.utils.containers import combine_hash
from drm_core.utils.jit import inline, inner, kernel
from drm_core.utils.vocabulary import UNKNOWN

NODE = np.dtype(
    [
        ("prefix", np.int32),  # the n-gram without its last word
        ("word", np.int32),
        ("suffix", np.int32),  # the n-gram without its first word
        ("log_prob", np.float32),  # natural logs
        ("backoff", np.float32),
        ("length", np.int8),  # 0 in a free slot
        ("extends_left", np.bool_),  # a longer n-gram ends with this one
        # A Bloom filter of the words that extend it to the right; 0 only if it cannot change
        # the next word's probability.
        ("successors", np.uint16),
    ],
    align=True,
)
ABSENT = -1
_BLOCK_SIZE = 8


class Ngrams(NamedTuple):
    """All the n-grams of one order."""

    words: Array  # int32 [count, order]
    log_probs: Array  # natural logs
    backoffs: Array


class LanguageModel(NamedTuple):
    """Slot w holds the unigram of word w, slot `root` the empty n-gram; the rest are hashed."""

    nodes: Array
    bloom_filter: Array  # uint64, in blocks of one cache line; see `_locate_filter_bit`
    root: int
    order: int


def build_model(orders: Sequence[Ngrams], vocabulary_size: int) -> LanguageModel:
    """Index the n-grams. The unigrams must include UNKNOWN."""
    hash_slot_count = 2 * sum(len(ngrams.words) for ngrams in orders[1:]) + 64
    while True:
        nodes = np.zeros(vocabulary_size + 1 + hash_slot_count, NODE)
        bloom_filter = np.zeros(hash_slot_count // 64 * _BLOCK_SIZE, np.uint64)
        model = LanguageModel(nodes, bloom_filter, vocabulary_size, len(orders))
        capacity = hash_slot_count * 3 // 4
        for words, log_probs, backoffs in orders:
            capacity = _insert_ngrams(
                model, words, log_probs.astype(np.float32), backoffs.astype(np.float32), capacity
            )
        if capacity > 0:
            return model
        hash_slot_count *= 2


@inline
def map_unknown(model: LanguageModel, word: int) -> int:
    return word if word < model.root and model.nodes[word].length else UNKNOWN


@inline
def _get_word_bit(word: int) -> int:
    return 1 << (word & 15)


@inline
def _reduce_hash(key: Any, size: int) -> Any:
    """Map the high half of `key` to an index below `size`."""
    return np.int64((key >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))


@inline
def _locate_filter_bit(model: LanguageModel, prefix: int, word: int) -> tuple[Any, Any]:
    """Return an index into `bloom_filter`, and a mask.

    The higher id, which is usually the rarer, selects the block, so a sentence reads few blocks.
    """
    key = combine_hash(np.int64(prefix) << 32, word)
    block = _reduce_hash(combine_hash(0, max(prefix, word)), len(model.bloom_filter) // _BLOCK_SIZE)
    index = block * _BLOCK_SIZE + _reduce_hash(key, _BLOCK_SIZE)
    return np.uint64(index), np.uint64(1) << (key & np.uint64(63))


@inline
def _find_node_slot(model: LanguageModel, prefix: int, word: int) -> int:
    if prefix == model.root:
        return word
    nodes, first_slot = model.nodes, model.root + 1
    key = combine_hash(np.int64(prefix) << 32, word)
    slot: int = first_slot + _reduce_hash(key, len(nodes) - first_slot)
    while nodes[slot].length and (nodes[slot].word != word or nodes[slot].prefix != prefix):
        slot = slot + 1 if slot + 1 < len(nodes) else first_slot
    return slot


@inline
def find_child(model: LanguageModel, prefix: int, word: int) -> int:
    """Return the node of the n-gram `prefix` + `word`, or ABSENT."""
    if prefix != model.root:  # most queries fail, and the filters spare them a cache miss
        if not model.nodes[prefix].successors & _get_word_bit(word):
            return ABSENT
        index, mask = _locate_filter_bit(model, prefix, word)
        if not model.bloom_filter[index] & mask:
            return ABSENT
    slot = _find_node_slot(model, prefix, word)
    return slot if model.nodes[slot].length else ABSENT


@inline
def predict_word(model: LanguageModel, context: int, word: int) -> tuple[float, int]:
    """Return log p(word | context) for an in-vocabulary `word`, and the longest matching n-gram."""
    backoff = 0.0
    node = find_child(model, context, word)
    while node == ABSENT:
        backoff += model.nodes[context].backoff
        context = model.nodes[context].suffix
        node = find_child(model, context, word)
    return backoff + model.nodes[node].log_prob, node


@inline
def shorten_context(model: LanguageModel, node: int) -> int:
    """Return the shortest suffix of `node` that gives every next word the same probability."""
    while node != model.root and not model.nodes[node].successors:
        node = model.nodes[node].suffix
    return node


@inner
def _find_ngram(model: LanguageModel, words: Array, start: int, end: int) -> int:
    node = model.root
    for position in range(start, end):
        node = find_child(model, node, words[position])
        if node == ABSENT:
            break
    return node


@inner
def _insert_node(
    model: LanguageModel, prefix: int, word: int, suffix: int, log_prob: float, backoff: float
) -> None:
    index, mask = _locate_filter_bit(model, prefix, word)
    model.bloom_filter[index] |= mask
    node = model.nodes[_find_node_slot(model, prefix, word)]
    node.prefix, node.word, node.suffix = prefix, word, suffix
    node.log_prob, node.backoff = log_prob, backoff
    node.length = model.nodes[prefix].length + 1
    node.successors = backoff != 0 and node.length < model.order
    model.nodes[prefix].successors |= _get_word_bit(word)
    model.nodes[suffix].extends_left = True


@inner
def _insert_missing_ngrams(model: LanguageModel, words: Array) -> int:
    """Insert the sub-n-grams that a pruned model omits, with their backed-off probabilities."""
    inserted_count = 0
    for length in range(2, len(words)):
        for start in range(len(words) - length + 1):
            end = start + length
            if _find_ngram(model, words, start, end) == ABSENT:
                prefix, word = _find_ngram(model, words, start, end - 1), words[end - 1]
                suffix = _find_ngram(model, words, start + 1, end)
                _insert_node(model, prefix, word, suffix, predict_word(model, prefix, word)[0], 0.0)
                inserted_count += 1
    return inserted_count


@kernel
def _insert_ngrams(
    model: LanguageModel, ngrams: Array, log_probs: Array, backoffs: Array, capacity: int
) -> int:
    """Insert one order's n-grams. Return the remaining `capacity`, or 0 if the table is full."""
    order = ngrams.shape[1]
    for index in range(len(ngrams)):
        if capacity <= order * order:
            return 0
        words = ngrams[index]
        while True:
            prefix, suffix = (
                _find_ngram(model, words, 0, order - 1),
                _find_ngram(model, words, 1, order),
            )
            if prefix != ABSENT and suffix != ABSENT:
                break
            capacity -= _insert_missing_ngrams(model, words)
        _insert_node(model, prefix, words[order - 1], suffix, log_probs[index], backoffs[index])
        capacity -= order > 1
    return capacity
