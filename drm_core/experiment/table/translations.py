"""Score the translations that a results table's column of paths names."""

from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from drm_core.experiment.evaluation import resample_statistics
from drm_core.experiment.table.options import TableOptions
from drm_core.io.languages import infer_file_language, parse_language_tag
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.reading import read_side
from drm_core.nlp.corpus.unspaced_text import find_unspaced_text
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.sacrebleu_adapter import TextForm
from drm_core.nlp.metrics.scoring import (
    SegmentStatistics,
    TranslationStatistics,
    score_text_outputs,
)
from drm_core.nlp.metrics.sentence_scorers import SentenceStatistics, score_distinct_lines
from drm_core.nlp.metrics.tokenisers import select_tokenizer
from drm_core.pipeline.tasks import HashedArgument
from drm_core.statistics.resampling import RESAMPLES, Scorer, Scores
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

MAX_TRANSLATED_LINES = 2_000_000  # over all files
_SHARD_LINES = 200_000


def _find_language(options: TableOptions) -> str | None:
    if not options.language:
        return infer_file_language(options.reference[0])
    try:
        return parse_language_tag(options.language)
    except ValueError as error:
        raise InputError(f"--language is {options.language!r}: {error}.") from None


class Translations:
    """One file for each output of the table; "" where it has none."""

    def __init__(
        self, paths: pd.Series, directory: Path, source: str, options: TableOptions
    ) -> None:
        self.form: TextForm = "tokenised" if options.tokenized else "raw"
        self.metrics, self._encoding = options.scored_metrics, options.encoding
        self._language = _find_language(options)
        self.has_file = (paths != "").to_numpy()
        self.paths = [directory / Path(path).expanduser() for path in paths[self.has_file]]
        self.references = list(map(self._read_lines, options.reference))
        line_count = len(self.references[0])
        if not 0 < line_count * len(self.paths) <= MAX_TRANSLATED_LINES:
            raise InputError(
                f"{source} names {len(self.paths):,} translations of {line_count:,} lines. "
                f"The analysis takes from 1 to {MAX_TRANSLATED_LINES:,} lines in all."
            )
        for line, path in zip(paths.index[self.has_file], self.paths, strict=True):
            if not path.is_file():
                raise InputError(
                    f"{source}, line {line}: there is no file {path}. With --reference, "
                    f"{options.extrinsic[0]} holds paths to translations, relative to {directory}."
                )
        self._outputs = list(map(self._read_lines, self.paths))
        files = zip(options.reference + self.paths, self.references + self._outputs, strict=True)
        for path, lines in files:
            if len(lines) != line_count:
                raise InputError(
                    f"{path} has {len(lines):,} lines, but {options.reference[0]} "
                    "has "
                    f"{line_count:,}."
                )
        for index, segments in enumerate(zip(*self.references, strict=True)):
            if not any(segments):
                raise InputError(
                    f"{options.reference[0]}, line {index + 1}: the reference is empty."
                )
        self._counted_metrics = [name for name in self.metrics if name in METRICS]
        self._tokenizer, self._options = self._select_tokenizer(options), options
        self._sources = read_lines(options.source, self._encoding) if options.source else None
        if self._sources is not None and len(self._sources) != line_count:
            raise InputError(
                f"{options.source} has {len(self._sources):,} lines, but {options.reference[0]} "
                f"has {line_count:,}."
            )

    def _select_tokenizer(self, options: TableOptions) -> str:
        if options.tokenized and options.bleu_tokenizer:
            raise InputError("--tokenized scores the text's own tokens. Omit --bleu-tokenizer.")
        if set(self._counted_metrics) <= {"chrf"}:  # it counts characters
            return "none"
        if not options.tokenized:
            option_names = "--bleu-tokenizer", "--language"
            return select_tokenizer(
                options.bleu_tokenizer, self._language, self.references[0], option_names
            )
        if example := find_unspaced_text(self.references[0]):
            raise InputError(
                f"{options.reference[0]} has no spaces between words, as in {example!r}. "
                "Omit --tokenized."
            )
        return "none"

    def _read_lines(self, path: Path) -> list[str]:
        lines = [line.strip() for line in read_side(path, self._language or "und", self._encoding)]
        return [line.lower() for line in lines] if self.form == "tokenised" else lines

    @cached_property
    def _shards(self) -> list[SegmentStatistics]:
        size = max(_SHARD_LINES // len(self._outputs), 1)
        return [
            score_text_outputs(
                [lines[start : start + size] for lines in self._outputs],
                [lines[start : start + size] for lines in self.references],
                self._counted_metrics,
                self.form,
                self._tokenizer,
            )
            for start in range(0, len(self.references[0]), size)
        ]

    @cached_property
    def _statistics(self) -> dict[str, TranslationStatistics | SentenceStatistics]:
        statistics: dict[str, Any] = {
            name: TranslationStatistics(self._shards, name, 1) for name in self._counted_metrics
        }
        options = self._options
        for name, planned in options.plan_scorers(options.scorers, options.device).items():
            indices, lines = pd.factorize(pd.Series(chain(*self._outputs), dtype=object))
            scorer = planned._replace(code=cast(HashedArgument, planned.code).value)
            text = lines.tolist(), indices.reshape(len(self._outputs), -1), self._sources
            scores = score_distinct_lines(scorer, *text, self.references)
            statistics[name] = SentenceStatistics([scores], 1)
        return statistics

    def get_scorer(self, metric: str) -> Scorer:
        return self._statistics[metric].score

    def average_statistics(self, metric: str, outputs: Array) -> Array:
        """[segments, statistics]: the mean over `outputs`, which are indices of the table's."""
        indices = (np.cumsum(self.has_file) - 1)[outputs[self.has_file[outputs]]]
        return self._statistics[metric].gather(indices.tolist())[:, 0].mean(axis=0)

    def compute_scores(self, metric: str, seed: int) -> Scores:
        """Return one row for each output that has a file."""
        return resample_statistics(self._statistics[metric], seed, RESAMPLES)

    @property
    def signatures(self) -> pd.DataFrame:
        rows = {
            name: METRICS[name].format_signature(self.references, self.form, self._tokenizer)
            for name in self._counted_metrics
        }
        rows |= self._options.format_scorer_signatures(self._options.scorers)
        return pd.DataFrame(rows.items(), columns=["metric", "signature"])
