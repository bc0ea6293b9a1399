"""Segment statistics of many outputs. Each distinct translation of a segment is scored once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from drm_core.nlp.metrics.registry import METRICS, check_segment_counts
from drm_core.nlp.metrics.sacrebleu_adapter import DEFAULT_TOKENIZER, TextForm
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.vocabulary import decode_tokens


class SegmentStatistics(NamedTuple):
    rows: dict[str, Array]  # for each metric, [distinct translations, statistics]
    row_indices: Array  # int32 [outputs, segments]


def score_token_outputs(
    outputs: list[Ragged],
    references: list[list[str]],
    words: list[str],
    start: int = 0,
    end: int | None = None,
) -> SegmentStatistics:
    """Score the segments `start:end` of a decoder's outputs with every metric.

    `outputs` holds indices into `words`; `references` is tokenised and lower-cased.
    """
    check_segment_counts([output.size for output in outputs], references)
    segment_indices = np.arange(len(references[0]))[start:end]
    joined = Ragged.join(output.take(segment_indices) for output in outputs)
    buffers = [None, *map(pa.py_buffer, (joined.starts * joined.values.itemsize, joined.values))]
    return _score_distinct(
        pa.Array.from_buffers(pa.large_binary(), joined.size, buffers),
        lambda indices: decode_tokens(joined.take(indices), words),
        [lines[start:end] for lines in references],
        list(METRICS),
        "tokenised",
    )


def score_text_outputs(
    outputs: list[list[str]],
    references: list[list[str]],
    metrics: Sequence[str] = tuple(METRICS),
    form: TextForm = "raw",
    tokenizer: str = DEFAULT_TOKENIZER,
) -> SegmentStatistics:
    """Score lines of text; by default as sacrebleu's command does."""
    check_segment_counts([len(output) for output in outputs], references)
    lines = pa.array([line for output in outputs for line in output], pa.large_string())
    return _score_distinct(
        lines, lambda indices: lines.take(indices).to_pylist(), references, metrics, form, tokenizer
    )


def _score_distinct(
    keys: pa.Array,
    get_lines: Callable[[Array], list[str]],
    references: list[list[str]],
    metrics: Sequence[str],
    form: TextForm,
    tokenizer: str = DEFAULT_TOKENIZER,
) -> SegmentStatistics:
    """`keys` is [outputs * segments], and equal for equal translations."""
    segment_count = len(references[0])
    codes = keys.dictionary_encode().indices.to_numpy().astype(np.int64).reshape(-1, segment_count)
    row_indices, distinct = pd.factorize((codes * segment_count + np.arange(segment_count)).ravel())
    key_indices = np.empty(len(distinct), np.int64)
    key_indices[row_indices] = np.arange(len(row_indices))
    arguments = get_lines(key_indices), key_indices % segment_count, references, form, tokenizer
    rows = {name: METRICS[name].compute_statistics(*arguments) for name in metrics}
    return SegmentStatistics(rows, row_indices.astype(np.int32).reshape(codes.shape))


def expand_statistics(
    shards: list[SegmentStatistics],
    metric: str,
    run_count: int = 1,
    systems: slice | list[int] = slice(None),
) -> Array:
    """Return [systems, runs, segments, statistics]. Counts are int16 where they fit.

    `shards` covers consecutive segments. Its outputs are each system's runs in turn.
    """
    rows = [shard.rows[metric] for shard in shards]
    offsets = np.cumsum([0, *map(len, rows[:-1])], dtype=np.int32)
    indices = np.hstack([s.row_indices + o for s, o in zip(shards, offsets, strict=True)])
    return np.concatenate(rows).take(indices.reshape(-1, run_count, indices.shape[1])[systems], 0)


class TranslationStatistics(NamedTuple):
    """The statistics of one metric, by test segment."""

    shards: list[SegmentStatistics]  # as for `expand_statistics`
    metric: str
    run_count: int

    def gather(self, variants: slice | list[int]) -> Array:
        return expand_statistics(self.shards, self.metric, self.run_count, variants)

    def score(self, totals: Array) -> Array:
        return METRICS[self.metric].score(totals)
