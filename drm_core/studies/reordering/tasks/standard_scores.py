"""The column `sacrebleu`, and the files in translations/detokenised/ that it is computed from."""

import hashlib
from functools import cached_property

import numpy as np

from drm_core.nlp.corpus.detokenising import train_spacing_model
from drm_core.nlp.corpus.reading import read_side
from drm_core.nlp.corpus.recasing import train_case_model
from drm_core.nlp.corpus.unspaced_text import remove_segmentation
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.standard_scores import restore_and_score
from drm_core.nlp.metrics.systems import compute_system_scores
from drm_core.nlp.metrics.tokenisers import select_tokenizer
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task
from drm_core.statistics.resampling import Scores
from drm_core.studies.reordering.tasks.data import DataPlan

DIRECTORY = "translations/detokenised"


def plan_postprocessing(data: DataPlan) -> dict[str, TaskOutput]:
    """Return the models of Postprocessor, by their field names in SystemData."""
    text = {
        "shards": data.tokenised["train"].target,
        "lines": data.corpus["train"]["lines"],
        "language": data.settings.languages[1],
    }
    lines = data.lines["train"].target
    raw_lines = HashedArgument(lines, hashlib.sha256("\n".join(lines).encode()).hexdigest())
    return {
        "case_model": create_task("recasing", train_case_model, **text),
        "spacing_model": create_task("recasing", train_spacing_model, raw_lines=raw_lines, **text),
    }


def select_study_tokenizer(data: DataPlan) -> str:
    """Raise InputError if the test set cannot be scored. Call this before any training."""
    settings, references = data.settings, data.lines.get("test", data.lines["train"]).target
    return select_tokenizer(settings.bleu_tokenizer, settings.languages[1], references)


class StandardScoring:
    """Each of `batches` is one task, and maps (system, run) to translations, system by system."""

    def __init__(
        self, data: DataPlan, runner: Runner, batches: list[dict[tuple[str, int], TaskOutput]]
    ) -> None:
        self._data, self._runner, self._batches = data, runner, batches
        self._origin = "test" if "test" in data.lines else "train"
        self._tokenizer = select_study_tokenizer(data)

    def _select_test_lines(self, lines: list[str]) -> list[str]:
        indices = self._runner.get(self._data.corpus["test"]["lines"]).tolist()
        return [lines[index].replace("\n", " ").strip() for index in indices]

    @cached_property
    def references(self) -> list[list[str]]:
        """The references of the user's files, but unsegmented, as the translations are."""
        settings = self._data.settings
        first = self._select_test_lines(self._data.lines[self._origin].target)
        references = [first]
        for path in settings.extra_references or []:
            # sacrebleu's command has no missing references, and a duplicate changes no count.
            lines = self._select_test_lines(
                read_side(path, settings.language_tags[1], settings.encoding)
            )
            references.append([line or other for line, other in zip(lines, first, strict=True)])
        return [list(map(remove_segmentation, lines)) for lines in references]

    @cached_property
    def _sources(self) -> list[str]:
        return self._select_test_lines(self._data.lines[self._origin].source)

    @cached_property
    def _restored(self) -> list[TaskOutput]:
        data, models = self._data, plan_postprocessing(self._data)
        return [
            create_task(
                "recasing",
                restore_and_score,
                outputs=list(batch.values()),
                words=data.corpus["words"],
                source_shards=data.tokenised[self._origin].source,
                source_lines=data.corpus["test"]["lines"],
                raw_sources=self._sources,
                source_language=data.settings.languages[0],
                references=self.references,
                tokenizer=self._tokenizer,
                **models,
            )
            for batch in self._batches
        ]

    @cached_property
    def tasks(self) -> list[TaskOutput]:
        """The Scores of each batch. Computing them computes everything here."""
        return [
            create_task(
                "statistics",
                compute_system_scores,
                shards=[restored["statistics"]],
                metric="bleu",
                run_count=self._data.settings.tuning_runs,
                seed=self._data.settings.seed,
            )
            for restored in self._restored
        ]

    @cached_property
    def scores(self) -> Scores:
        """A row for each system, in the order of the batches."""
        return Scores.join(self._runner.get(self.tasks))

    @property
    def signature(self) -> str:
        return METRICS["bleu"].format_signature(self.references, "raw", self._tokenizer)

    def build_files(self) -> dict[str, str]:
        """Map each file's path in the run directory to its text."""
        files = {"source": self._sources}
        for number, lines in enumerate(self.references, 1):
            files["reference" if number == 1 else f"reference.{number}"] = lines
        for batch, restored in zip(self._batches, self._restored, strict=True):
            distinct, indices = self._runner.get([restored["lines"], restored["line_indices"]])
            for (system, run), lines in zip(
                batch, np.array(distinct, object)[indices], strict=True
            ):
                files[f"{system}.{run}"] = lines.tolist()
        return {f"{DIRECTORY}/{name}.txt": "\n".join(lines) + "\n" for name, lines in files.items()}
