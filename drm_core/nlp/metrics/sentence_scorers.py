"""Metrics that score each sentence alone: BERTScore, or a function of the user's."""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.metrics.bertscore import compute_bertscore
from drm_core.nlp.metrics.scoring import SegmentStatistics, expand_statistics
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath, check_hashed_code, describe_error

_BATCH_SIZE = 1024


class SentenceScorer(NamedTuple):
    code: ImportPath | Path  # the user's function, or BERTScore's model directory
    layer: int  # of BERTScore
    device: str

    def score(
        self, sources: list[str] | None, translations: list[str], references: list[str]
    ) -> Array:
        if not isinstance(self.code, ImportPath):
            return compute_bertscore(translations, references, self.code, self.layer, self.device)
        arguments = {"sources": sources, "translations": translations, "references": references}
        name = self.code.path
        with check_hashed_code(self.code), self.code.import_object() as function:
            requested = inspect.signature(function).parameters
            if "sources" in requested and sources is None:
                raise InputError(
                    f"The metric {name} takes `sources`. Name their file with --source."
                )
            values: dict[str, Any] = arguments | {"device": self.device}
            try:
                scores = np.array(
                    function(**{n: v for n, v in values.items() if n in requested}), float
                )
            except Exception as error:  # a user's function may raise anything
                raise InputError(f"The metric {name} failed: {describe_error(error)}.") from error
        if scores.shape != (len(translations),) or not np.isfinite(scores).all():
            raise InputError(
                f"The metric {name} must return one finite number for each of its "
                f"{len(translations):,} translations, not {np.isfinite(scores).sum():,}."
            )
        return scores


def score_distinct_lines(
    scorer: SentenceScorer,
    lines: list[str],
    line_indices: Array,
    sources: list[str] | None,
    references: list[list[str]],
    start: int = 0,
    end: int | None = None,
) -> SegmentStatistics:
    """Score the segments `start:end` of `line_indices` [outputs, segments], indices into `lines`.

    Each distinct translation of a segment is scored once, and gets its best reference's score.
    """
    selected, segment_count = line_indices[:, start:end].astype(np.int64), line_indices.shape[1]
    keys = selected * segment_count + np.arange(segment_count)[start:end]
    # By segment, so that a batch has few distinct references.
    row_indices, distinct = pd.factorize(keys.T.ravel())
    texts, segments = np.divmod(distinct, segment_count)
    scores = np.full(len(distinct), -np.inf)
    for index, reference in enumerate(references):
        is_new = [
            index == 0 or line not in ("", first)
            for line, first in zip(reference, references[0], strict=True)
        ]
        rows = np.flatnonzero(np.array(is_new)[segments])
        for batch in (
            rows[offset : offset + _BATCH_SIZE] for offset in range(0, len(rows), _BATCH_SIZE)
        ):
            batch_sources = [sources[row] for row in segments[batch]] if sources else None
            translations = [lines[text] for text in texts[batch]]
            values = scorer.score(
                batch_sources, translations, [reference[row] for row in segments[batch]]
            )
            scores[batch] = np.maximum(scores[batch], values)
    statistics = np.column_stack([scores, np.ones(len(scores))])
    return SegmentStatistics({"": statistics}, row_indices.astype(np.int32).reshape(keys.T.shape).T)


def compute_mean_score(totals: Array) -> Array:
    return totals[..., 0] / np.maximum(totals[..., 1], 1)


class SentenceStatistics(NamedTuple):
    shards: list[SegmentStatistics]  # of `score_distinct_lines`
    run_count: int

    def gather(self, variants: slice | list[int]) -> Array:
        return expand_statistics(self.shards, "", self.run_count, variants)

    def score(self, totals: Array) -> Array:
        return compute_mean_score(totals)
