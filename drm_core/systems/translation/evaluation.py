"""The extrinsic scores of translation pipelines, and the text that they are computed from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.scorers import get_scorer_name
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import TranslationStatistics, score_token_outputs
from drm_core.nlp.metrics.sentence_scorers import (
    SentenceScorer,
    SentenceStatistics,
    score_distinct_lines,
)
from drm_core.nlp.metrics.standard_scores import restore_and_score
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.inputs import TestSet, TranslationInputs
from drm_core.systems.translation.pipeline import TranslationPipeline
from drm_core.utils.vocabulary import decode_tokens

STANDARD_BLEU = "sacrebleu"  # on cased, detokenised text
_UNTESTED = {STANDARD_BLEU, *(name for name, metric in METRICS.items() if metric.is_exploratory)}
_SHARD_SEGMENTS = 4000

Pipelines = Mapping[str, TranslationPipeline]  # by variant


def list_tested_metrics(metrics: Iterable[str]) -> list[str]:
    """Return those of the extrinsic `metrics` that get slopes and significance tests."""
    return [name for name in metrics if name not in _UNTESTED]


class TranslationEvaluator:
    """The DownstreamSystem of the components of translation."""

    def __init__(
        self,
        inputs: TranslationInputs,
        count_test_sentences: Callable[[], int],
        joint_names: Collection[str] = (),
        subset_size: int | None = None,
    ) -> None:
        """The variants `joint_names` are scored in one batch, which scores a translation that they
        share once. Any other variant is scored alone, so that adding it rescores none.
        With a `subset_size`, the variants translate only that many of the test sentences.
        """
        self._inputs, self._count_test_sentences = inputs, count_test_sentences
        self._joint_names, self._subset_size = joint_names, subset_size
        self.metrics = {name: MetricSpec(each.lower_is_better) for name, each in METRICS.items()}
        self.metrics[STANDARD_BLEU] = MetricSpec()
        self.metrics |= {
            get_scorer_name(name): MetricSpec() for name in inputs.settings.metrics or []
        }

    @cached_property
    def test_set(self) -> TestSet:
        return self._inputs.plan_test_set(self._subset_size)

    def _list_batches(self, pipelines: Pipelines) -> Iterator[tuple[list[str], list[TaskOutput]]]:
        """Yield each batch's variants, and the translations of each one's replicates in turn."""
        if rows := self.test_set.rows:
            pipelines = {name: each.override(test_rows=rows) for name, each in pipelines.items()}
        joint = [name for name in pipelines if name in self._joint_names]
        for names in filter(None, [joint, *([name] for name in pipelines if name not in joint)]):
            yield names, [output for name in names for output in pipelines[name].translations]

    def _plan_restoring(self, outputs: list[TaskOutput]) -> TaskOutput:
        inputs = self._inputs
        return create_task(
            "recasing",
            restore_and_score,
            outputs=outputs,
            words=inputs.corpus["words"],
            source_shards=inputs.tokenised[inputs.get_origin("test")].source,
            source_lines=self.test_set.lines,
            raw_sources=self.test_set.raw["sources"],
            source_language=inputs.settings.languages[0],
            references=self.test_set.raw["references"],
            tokenizer=inputs.bleu_tokenizer,
            **inputs.postprocessing,
        )

    def _list_shard_starts(self) -> range:
        return range(0, self._subset_size or self._count_test_sentences(), _SHARD_SEGMENTS)

    def _plan_scorer(self, scorer: SentenceScorer, restored: TaskOutput) -> list[Any]:
        return [
            create_task(
                "neural metrics",
                score_distinct_lines,
                scorer=scorer,
                lines=restored["lines"],
                line_indices=restored["line_indices"],
                sources=self.test_set.raw["sources"],
                references=self.test_set.raw["references"],
                start=start,
                end=start + _SHARD_SEGMENTS,
            )
            for start in self._list_shard_starts()
        ]

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        inputs, evaluations = self._inputs, []
        for names, outputs in self._list_batches(artifacts):
            shards: list[Any] = [
                create_task(
                    "scoring",
                    score_token_outputs,
                    outputs=outputs,
                    references=self.test_set.references,
                    words=inputs.corpus["words"],
                    start=start,
                    end=start + _SHARD_SEGMENTS,
                )
                for start in self._list_shard_starts()
            ]
            restored: Any = self._plan_restoring(outputs)
            count = len(outputs) // len(names)
            statistics: dict[str, Any] = {
                name: TranslationStatistics(shards, name, count) for name in METRICS
            }
            statistics[STANDARD_BLEU] = TranslationStatistics(
                [restored["statistics"]], "bleu", count
            )
            for name, scorer in inputs.scorers.items():
                statistics[name] = SentenceStatistics(self._plan_scorer(scorer, restored), count)
            evaluations += [
                Evaluation(metric, names, self.test_set.identity, each)
                for metric, each in statistics.items()
            ]
        return evaluations

    def tabulate_signatures(self, runner: Runner) -> pd.DataFrame:
        inputs = self._inputs
        tokenised, raw = runner.get([self.test_set.references, self.test_set.raw["references"]])
        rows = {
            name: each.format_signature(tokenised, "tokenised") for name, each in METRICS.items()
        }
        rows[STANDARD_BLEU] = METRICS["bleu"].format_signature(raw, "raw", inputs.bleu_tokenizer)
        rows |= inputs.settings.format_scorer_signatures(inputs.settings.metrics or [])
        return pd.DataFrame(rows.items(), columns=["metric", "signature"])

    def build_files(self, runner: Runner, pipelines: Pipelines, prefix: str = "") -> dict[str, str]:
        """Map the path in the run directory of each file of translations/ to its text."""
        inputs = self._inputs
        words, references, raw = runner.get(
            [inputs.corpus["words"], self.test_set.references, self.test_set.raw]
        )
        subset = f"-{self._subset_size}" if self._subset_size else ""
        files = {f"detokenised/source{subset}": raw.sources}
        for number, texts in enumerate(zip(references, raw.references, strict=True), 1):
            suffixes = ("", "") if number == 1 else (str(number), f".{number}")
            files[f"reference{suffixes[0]}{subset}"] = texts[0]
            files[f"detokenised/reference{suffixes[1]}{subset}"] = texts[1]
        for names, outputs in self._list_batches(pipelines):
            runs = range(1, inputs.settings.tuning_runs + 1)
            stems = [f"{prefix}{name}.{run}" for name in names for run in runs]
            restored = self._plan_restoring(outputs)
            lines, indices = runner.get([restored["lines"], restored["line_indices"]])
            rows = zip(stems, runner.get(outputs), np.array(lines, object)[indices], strict=True)
            for stem, tokens, restored_lines in rows:
                files[stem] = decode_tokens(tokens, words)
                files[f"detokenised/{stem}"] = restored_lines.tolist()
        return {f"translations/{stem}.txt": "\n".join([*text, ""]) for stem, text in files.items()}
