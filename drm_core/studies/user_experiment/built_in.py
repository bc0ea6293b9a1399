"""The variants of a built-in component, translated by the user's own system."""

from dataclasses import replace
from functools import cached_property

from drm_core.components.base import PipelineComponent
from drm_core.components.classifier.settings import ClassifierSelection
from drm_core.components.exported_text import PREORDERING_PARAMETERS, TextExporter
from drm_core.components.registry import COMPONENTS
from drm_core.experiment.model import list_replicates
from drm_core.experiment.result import CONTROL, FITTED, MIN_SYSTEMS, ExperimentResult
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.parameters.base import read_study, validate_values
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput
from drm_core.pipeline.user_tasks import name_task
from drm_core.reporting.provenance import MACHINE_PARAMETERS
from drm_core.studies.components.settings import ComponentSettings
from drm_core.studies.reordering.description import format_data_name
from drm_core.studies.reordering.dry_run import compute_without_storing
from drm_core.studies.reordering.study import Study
from drm_core.studies.user_experiment.settings import ExperimentSettings
from drm_core.studies.user_experiment.variants import Planner, Results, VariantSource
from drm_core.systems.user_code import TRANSLATIONS, ResultForm
from drm_core.systems.user_translation import UserTranslationSystem


class BuiltInVariants(VariantSource):
    """The n-th seed goes with the component's n-th replicate, so with its own training sample."""

    def __init__(self, settings: ExperimentSettings, runner: Runner) -> None:
        values = read_study(settings.study) if isinstance(settings.study, str) else settings.study
        values = dict(values or {}) | settings.model_dump(include=MACHINE_PARAMETERS)
        systems = values.pop("systems", None) or ["curve"]
        values |= PREORDERING_PARAMETERS | {"components": [settings.component]}
        selection = validate_values(ClassifierSelection, {"systems": systems}).model_dump(
            include={"systems"}
        )
        self._settings = ComponentSettings.from_values(values).model_copy(update=selection)
        self.parameters = self._settings.model_dump(
            mode="json", exclude=MACHINE_PARAMETERS, exclude_defaults=True
        )
        self.study = Study(self._settings.model_copy(update={"systems": [BASELINE]}))
        self.study.runner, self._name = runner, str(settings.component)

    @cached_property
    def component(self) -> PipelineComponent:
        return COMPONENTS[self._name](self.study.pipeline, self._settings)

    def check_inputs(self) -> None:
        self.study.check_inputs()
        variants = self.component.list_variants()
        replicates = list_replicates(self._settings.seed, 1)
        pipelines = {each.name: each.plan_artifact(replicates) for each in variants}
        self.component.check_inputs(self.study.runner, pipelines)

    def hash_inputs(self) -> dict[str, str]:
        return self.study.hash_inputs()

    @cached_property
    def result_form(self) -> ResultForm:
        corpus = compute_without_storing(self.study.inputs.corpus.task, self.study.runner.store)
        return ResultForm([], corpus.test.source.size)

    def describe_scores(self, result: ExperimentResult) -> list[str]:
        return [
            f"Corpus: {format_data_name(self._settings)}. {self.component.description}",
            "Where a variant has a classifier, the source words came in its predicted order; "
            "`baseline` has the unchanged order. BLEU scores a translation against a human one, "
            "from 0 to 100, here on tokenised and lower-cased text.",
        ]

    def build_files(self, rows: Results) -> dict[str, str]:
        files = {"reference": self.study.references[0]}
        for name, results in rows.items():
            files |= {f"{name}.{run}": each[TRANSLATIONS] for run, each in enumerate(results, 1)}
        return {
            f"translations/{stem}.txt": "\n".join([*lines, ""]) for stem, lines in files.items()
        }

    def plan_calls(self, plan_call: Planner, seeds: list[int]) -> dict[str, list[TaskOutput]]:
        replicates = list_replicates(self._settings.seed, len(seeds))
        calls: dict[str, list[TaskOutput]] = {}
        exporter = TextExporter(self.component, replicates)
        system = UserTranslationSystem(self.study.inputs, calls)
        self._experiment = experiment = replace(
            self.study.experiment, component=self.component, system=system, replicates=replicates
        )
        for name, pipeline in experiment.artifacts.items():
            calls[name] = [
                name_task(
                    plan_call({"data": exporter.plan_directory(name, pipeline, run), "seed": seed}),
                    f"{name}, seed={seed}",
                )
                for run, seed in enumerate(seeds, 1)
            ]
        return calls

    def build_result(self, rows: Results) -> ExperimentResult:
        """The line goes through all fitted variants, if they are enough and of one kind."""
        result = self._experiment.run(self.study.runner)
        variants = result.variants.assign(group="all")
        is_fitted = variants["role"] != CONTROL
        variants.loc[is_fitted, "role"] = FITTED
        if is_fitted.sum() < MIN_SYSTEMS or result.variants.loc[is_fitted, "group"].nunique() > 1:
            scores = {name: result.scores[name] for name in result.extrinsic}
            return replace(result, variants=variants, scores=scores, intrinsic={})
        return replace(result, variants=variants)
