"""The text of `drm run --dry-run`. Nothing is trained, and no result is written."""

from collections.abc import Callable
from typing import Any

from drm_core.io.languages import get_language_name
from drm_core.nlp.corpus.splitting import SPLITS, Corpus
from drm_core.pipeline.progress import format_duration
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import Task, TaskOutput, call_function
from drm_core.pipeline.workers import get_core_count
from drm_core.studies.reordering.description import describe_dropped
from drm_core.systems.translation import cost_model
from drm_core.systems.translation.inputs import TranslationInputs
from drm_core.systems.translation.settings import TranslationSettings

_REPORT_SECONDS = 30
_SPLIT_NAMES = {"train": "training", "tune": "tuning", "test": "test"}


def compute_without_storing(task: Task, store: Store) -> Any:
    """The task's dependencies must be used whole."""
    if store.has(task.key):
        return store.load(task.key)
    values = {need.key: compute_without_storing(need, store) for need in task.needs}
    return call_function(task.function, task.arguments, lambda need: values[need.key])


def _describe_data(inputs: TranslationInputs, corpus: Corpus) -> list[str]:
    settings, lines = inputs.settings, []
    for split, sides in inputs.lines.items():
        name = " and ".join(map(str, settings.get_files(split))) or f"the bundled {settings.corpus}"
        columns = f", columns {settings.columns}" if settings.columns else ""
        lines.append(f"Reads {len(sides.source):,} sentence pairs from {name}{columns}.")
        for side, language, text in zip(
            ("Source", "Target"), settings.languages, sides, strict=True
        ):
            start = f": {text[0][:70]}"
            lines.append(f"  {side}, {get_language_name(language)} ({language}){start}")
    sizes = [
        f"{(source := getattr(corpus, split).source).size:,} {_SPLIT_NAMES[split]} pairs "
        f"({source.lengths.mean():.0f} source tokens on average)"
        for split in SPLITS
    ]
    return [*lines, describe_dropped(corpus), f"Splits: {', '.join(sizes)}."]


def _describe_costs(
    settings: TranslationSettings, runner: Runner, corpus: Corpus, outputs: list[TaskOutput]
) -> list[str]:
    missing = runner.find_missing(output.task for output in outputs)
    counts = runner.count_tasks(outputs)
    cached = [
        row.stage + (f" ({row.cached} of {row.cached + row.missing} tasks)" if row.missing else "")
        for row in counts.itertuples()
        if row.cached
    ]
    seconds = sum(cost_model.estimate_stage_seconds(settings, corpus, missing.values()).values())
    report_seconds = _REPORT_SECONDS * cost_model.measure_slowdown()
    worker_count = get_core_count(settings.jobs)
    # No stage has more than a few long tasks, so further cores add little.
    wall_seconds = seconds / min(worker_count, 6) + report_seconds
    memory, cache, temporary = cost_model.estimate_resources(corpus)
    return [
        f"Cached in {settings.cache_directory}: {', '.join(cached) or 'nothing'}.",
        f"Estimated time: {format_duration(wall_seconds)} with `jobs` {worker_count} "
        f"({seconds + report_seconds:,.0f} CPU s). The first run on a machine takes a minute or "
        "two longer, to compile.",
        f"Estimated memory: {memory:.1f} GB for each worker.",
        f"Estimated disk: {cache:.1f} GB of cache, and {temporary:.1f} GB of temporary files.",
    ]


def describe_plan(
    inputs: TranslationInputs,
    runner: Runner,
    names: list[str],
    plan_outputs: Callable[[int], list[TaskOutput]],
) -> str:
    """`plan_outputs` returns all that a report needs, for a test set of the given size."""
    settings = inputs.settings
    for task in inputs.corpus_checks:
        compute_without_storing(task, runner.store)
    corpus = compute_without_storing(inputs.corpus.task, runner.store)
    low, high = cost_model.estimate_detectable_bleu(corpus)
    return "\n".join(
        [
            *_describe_data(inputs, corpus),
            f"Systems ({len(names)}, with `tuning_runs` {settings.tuning_runs}): "
            f"{', '.join(names)}.",
            *_describe_costs(settings, runner, corpus, plan_outputs(corpus.test.source.size)),
            f"This test set can detect a difference of roughly {low:.2f} to {high:.2f} BLEU "
            "between two systems: the first figure at a BLEU near 15, and the second near 35.",
        ]
    )
