"""The extrinsic scores of translation pipelines, and the text that they are computed from."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import TranslationStatistics, score_token_outputs
from drm_core.nlp.metrics.standard_scores import restore_and_score
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.inputs import TranslationInputs
from drm_core.systems.translation.pipeline import TranslationPipeline
from drm_core.utils.vocabulary import decode_tokens

STANDARD_BLEU = "sacrebleu"  # on cased, detokenised text
TESTED_METRICS = [name for name, metric in METRICS.items() if not metric.is_exploratory]
_SHARD_SEGMENTS = 4000

Pipelines = Mapping[str, TranslationPipeline]  # by variant


class TranslationEvaluator:
    """The DownstreamSystem of the components of translation."""

    def __init__(
        self,
        inputs: TranslationInputs,
        count_test_sentences: Callable[[], int],
        joint_names: Collection[str] = (),
    ) -> None:
        """The variants `joint_names` are scored in one batch, which scores a translation that they
        share once. Any other variant is scored alone, so that adding it rescores none.
        """
        self._inputs, self._count_test_sentences = inputs, count_test_sentences
        self._joint_names = joint_names
        self.metrics = {name: MetricSpec(each.lower_is_better) for name, each in METRICS.items()}
        self.metrics[STANDARD_BLEU] = MetricSpec()

    def _list_batches(self, pipelines: Pipelines) -> Iterator[tuple[list[str], list[TaskOutput]]]:
        """Yield each batch's variants, and the translations of each one's replicates in turn."""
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
            source_lines=inputs.corpus["test"]["lines"],
            raw_sources=inputs.raw_test_set["sources"],
            source_language=inputs.settings.languages[0],
            references=inputs.raw_test_set["references"],
            tokenizer=inputs.bleu_tokenizer,
            **inputs.postprocessing,
        )

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        inputs, evaluations = self._inputs, []
        for names, outputs in self._list_batches(artifacts):
            shards: list[Any] = [
                create_task(
                    "scoring",
                    score_token_outputs,
                    outputs=outputs,
                    references=inputs.references,
                    words=inputs.corpus["words"],
                    start=start,
                    end=start + _SHARD_SEGMENTS,
                )
                for start in range(0, self._count_test_sentences(), _SHARD_SEGMENTS)
            ]
            restored: Any = self._plan_restoring(outputs)["statistics"]
            count = len(outputs) // len(names)
            statistics = {name: TranslationStatistics(shards, name, count) for name in METRICS}
            statistics[STANDARD_BLEU] = TranslationStatistics([restored], "bleu", count)
            evaluations += [
                Evaluation(metric, names, inputs.corpus.task.key, each)
                for metric, each in statistics.items()
            ]
        return evaluations

    def tabulate_signatures(self, runner: Runner) -> pd.DataFrame:
        inputs = self._inputs
        tokenised, raw = runner.get([inputs.references, inputs.raw_test_set["references"]])
        rows = {
            name: each.format_signature(tokenised, "tokenised") for name, each in METRICS.items()
        }
        rows[STANDARD_BLEU] = METRICS["bleu"].format_signature(raw, "raw", inputs.bleu_tokenizer)
        return pd.DataFrame(rows.items(), columns=["metric", "signature"])

    def build_files(self, runner: Runner, pipelines: Pipelines) -> dict[str, str]:
        """Map the path in the run directory of each file of translations/ to its text."""
        inputs = self._inputs
        words, references, raw = runner.get(
            [inputs.corpus["words"], inputs.references, inputs.raw_test_set]
        )
        files = {"detokenised/source": raw.sources}
        for number, texts in enumerate(zip(references, raw.references, strict=True), 1):
            files["reference" if number == 1 else f"reference{number}"] = texts[0]
            files["detokenised/reference" + ("" if number == 1 else f".{number}")] = texts[1]
        for names, outputs in self._list_batches(pipelines):
            runs = range(1, inputs.settings.tuning_runs + 1)
            stems = [f"{name}.{run}" for name in names for run in runs]
            restored = self._plan_restoring(outputs)
            lines, indices = runner.get([restored["lines"], restored["line_indices"]])
            rows = zip(stems, runner.get(outputs), np.array(lines, object)[indices], strict=True)
            for stem, tokens, restored_lines in rows:
                files[stem] = decode_tokens(tokens, words)
                files[f"detokenised/{stem}"] = restored_lines.tolist()
        return {f"translations/{stem}.txt": "\n".join([*text, ""]) for stem, text in files.items()}
