"""Words as integers. Both languages share one vocabulary, so a copied word keeps its id."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drm_core.utils.arrays import Array, Ragged

UNKNOWN, BEGIN, END = 0, 1, 2
# No token contains a space, so the token "<s>" cannot collide with the marker.
MARKERS = [" <unk>", " <s>", " </s>"]


class Vocabulary:
    """Maps words to consecutive ids, in order of first occurrence."""

    def __init__(self, words: Sequence[str] = MARKERS) -> None:
        self.ids = {word: index for index, word in enumerate(words)}

    @property
    def words(self) -> list[str]:
        return list(self.ids)

    def encode(self, words: Iterable[str]) -> Array:
        return np.array([self.ids.setdefault(word, len(self.ids)) for word in words], np.int32)

    def encode_lines(self, lines: pa.Array | Sequence[str]) -> Ragged:
        """Encode lines whose tokens are separated by single spaces."""
        tokens, lengths = split_lines(lines)
        encoded = tokens.dictionary_encode()
        ids = self.encode(encoded.dictionary.to_pylist())
        return Ragged.from_lengths(ids[encoded.indices.to_numpy()], lengths)


def split_lines(lines: pa.Array | Sequence[str]) -> tuple[pa.Array, Array]:
    """Return the concatenated tokens of `lines`, and the token count of each line."""
    split = pc.split_pattern(pa.array(lines, pa.large_string()), " ")
    is_token = pc.not_equal(split.flatten(), "")
    line_indices = pc.list_parent_indices(split).filter(is_token).to_numpy()
    return split.flatten().filter(is_token), np.bincount(line_indices, minlength=len(split))


def decode_tokens(sentences: Ragged, words: Sequence[str]) -> list[str]:
    """Return each sentence as its words joined by single spaces."""
    # Converting only the words that occur keeps a call on one sentence cheap.
    ids = pa.array(sentences.values).dictionary_encode()
    dictionary = pa.array([words[index] for index in ids.dictionary.to_pylist()], pa.large_string())
    tokens = pa.LargeListArray.from_arrays(sentences.starts, dictionary.take(ids.indices))
    lines: list[str] = pc.binary_join(tokens, pa.scalar(" ", pa.large_string())).to_pylist()
    return lines
