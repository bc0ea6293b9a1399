"""Hypotheses and their references as integer arrays, the input of every metric."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import Vocabulary

MAX_SEGMENT_TOKENS = 10_000  # RIBES is quadratic in the length

Encoder = Callable[[list[str]], Ragged]


class EncodedSegments(NamedTuple):
    hypotheses: Ragged
    references: Ragged
    # [hypotheses, reference sets]: rows of `references`. A missing reference repeats a present
    # one, which changes no minimum or maximum.
    reference_indices: Array
    is_present: Array  # [hypotheses, reference sets]

    @property
    def reference_lengths(self) -> Array:
        """[hypotheses, reference sets]"""
        return self.references.lengths[self.reference_indices]


def encode_words(lines: list[str]) -> Ragged:
    encoded = Vocabulary().encode_lines([" ".join(line.split()) for line in lines])
    if (length := encoded.lengths.max(initial=0)) > MAX_SEGMENT_TOKENS:
        raise InputError(
            f"The segment that starts {lines[encoded.lengths.argmax()][:40]!r} has {length:,} "
            f"tokens; the limit for scoring is {MAX_SEGMENT_TOKENS:,}. Put one sentence on a line."
        )
    return encoded


def encode_characters(lines: list[str]) -> Ragged:
    """Encode each line as its code points, without whitespace."""
    lines = ["".join(line.split()) for line in lines]
    code_points = np.frombuffer("".join(lines).encode("utf-32-le"), "<i4")
    return Ragged.from_lengths(code_points, [len(line) for line in lines])


def find_present_references(references: list[list[str]]) -> Array:
    """Return a mask [segments, reference sets]. A blank line is a missing reference.

    A segment with only blank references is scored against one empty reference.
    """
    is_present = np.array([[bool(line.strip()) for line in lines] for lines in references]).T
    is_present[:, 0] |= ~is_present.any(axis=1)
    return is_present


def encode_segments(
    hypotheses: list[str],
    segment_indices: Array,
    references: list[list[str]],
    preprocess: Callable[[str], str],
    encode: Encoder,
) -> EncodedSegments:
    """Hypothesis i translates the segment `segment_indices[i]` of each reference set."""
    lines = [preprocess(line) for part in (hypotheses, *references) for line in part]
    encoded, row_indices = encode(lines), np.arange(len(lines))
    is_present = find_present_references(references)[segment_indices]
    set_indices = np.where(is_present, np.arange(len(references)), is_present.argmax(1)[:, None])
    return EncodedSegments(
        encoded.take(row_indices[: len(hypotheses)]),
        encoded.take(row_indices[len(hypotheses) :]),
        np.ascontiguousarray(set_indices * len(references[0]) + segment_indices[:, None]),
        is_present,
    )
