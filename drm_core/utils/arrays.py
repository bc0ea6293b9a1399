"""Flat containers that NumPy and numba share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, or a small view of one


class Ragged(NamedTuple):
    """Rows of different lengths: row i is values[starts[i]:starts[i + 1]]."""

    values: Array
    starts: Array  # int64 [rows + 1]

    @classmethod
    def from_lengths(cls, values: Array, lengths: Array | Sequence[int]) -> Ragged:
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[Any]], dtype: Any = np.int32) -> Ragged:
        values = np.fromiter(chain.from_iterable(rows), dtype)
        return cls.from_lengths(values, [len(row) for row in rows])

    @classmethod
    def stack(cls, rows: Sequence[Array]) -> Ragged:
        return cls.from_lengths(np.concatenate(rows), [len(row) for row in rows])

    @classmethod
    def join(cls, parts: Iterable[Ragged]) -> Ragged:
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return cls.from_lengths(np.concatenate(values), np.concatenate(lengths))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    def row(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def rows(self) -> Iterator[Array]:
        return (self.values[start:end] for start, end in pairwise(self.starts.tolist()))

    def get_row_indices(self) -> Array:
        """Return the row index of each element of `values`."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def get_positions(self) -> Array:
        """Return the index of each element of `values` within its row."""
        return np.arange(len(self.values)) - np.repeat(self.starts[:-1], self.lengths)

    def take(self, rows: Array) -> Ragged:
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        indices = np.repeat(shifts, lengths)
        indices += np.arange(len(indices))
        return Ragged.from_lengths(self.values[indices], lengths)
