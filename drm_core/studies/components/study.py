"""The component study's public interface: an experiment for each component."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from drm_core.components.base import PipelineComponent
from drm_core.components.classifier.settings import EXTERNAL, NEURAL
from drm_core.components.dependency_parser import list_model_loaders
from drm_core.components.registry import COMPONENTS
from drm_core.experiment.model import Experiment
from drm_core.experiment.result import ExperimentResult, concatenate_tables
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.syntax.constituency.heads import HEAD_RULES
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, hash_path
from drm_core.reporting.component_findings import (
    ComponentSummary,
    build_answer,
    describe_component,
    tabulate_variants,
)
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.report import Report
from drm_core.reporting.result_tables import COLUMNS
from drm_core.statistics.planning import choose_test_size
from drm_core.studies.base import BaseStudy
from drm_core.studies.components import description
from drm_core.studies.components.settings import ComponentSettings
from drm_core.studies.reordering import dry_run
from drm_core.studies.reordering.description import describe_search, format_data_name
from drm_core.studies.reordering.study import Study
from drm_core.systems.translation.evaluation import TranslationEvaluator, list_tested_metrics
from drm_core.systems.translation.pipeline import TranslationPipeline, resolve_value
from drm_core.utils.errors import InputError

PILOT_SIZE = 1000
_TREE_COMPONENTS = {"parser", "classifier"}

type PipelineExperiment = Experiment[TranslationPipeline]


class ComponentStudy(BaseStudy):
    """Varies one component at a time around a reference pipeline. See docs/components.md."""

    kind = "component study"
    parameter_model = ComponentSettings
    runner: Runner

    def __init__(self, settings: ComponentSettings) -> None:
        if settings.treebank and settings.languages[0] not in HEAD_RULES:
            raise InputError("`treebank` needs an English or French source, for its head rules.")
        self.settings, self.parameters = settings, settings.model_dump(mode="json")
        self.default_name = "-".join([*settings.languages, "components"])
        self._baseline_study = Study(settings.model_copy(update={"systems": [BASELINE]}))
        self.runner, self.inputs = self._baseline_study.runner, self._baseline_study.inputs

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(ComponentSettings.from_values(values))

    @cached_property
    def reference(self) -> TranslationPipeline:
        """The baseline of the reordering study with the same parameters."""
        pipeline = self._baseline_study.pipeline
        for name in self.settings.components:
            pipeline = COMPONENTS[name].prepare_reference(pipeline, self.settings)
        return pipeline

    @cached_property
    def _components(self) -> dict[str, PipelineComponent]:
        settings = self.settings
        own = [*settings.list_estimators()]
        own += [
            n
            for n, value in ((NEURAL, settings.encoder), (EXTERNAL, settings.probabilities))
            if value
        ]
        settings = settings.model_copy(update={"systems": ["curve", *own]})
        return {name: COMPONENTS[name](self.reference, settings) for name in settings.components}

    def _create_experiment(self, name: str, test_size: int, subset_size: int) -> PipelineExperiment:
        component = self._components[name]
        names = [variant.name for variant in component.list_variants()]
        subset = subset_size if subset_size < test_size else None
        evaluator = TranslationEvaluator(self.inputs, lambda: test_size, names, subset)
        return replace(self._baseline_study.experiment, component=component, system=evaluator)

    def _create_experiments(
        self, choose_size: Callable[[str], int]
    ) -> dict[str, PipelineExperiment]:
        size = self._baseline_study.corpus.test.source.size
        return {
            name: self._create_experiment(name, size, choose_size(name))
            for name in self._components
        }

    @cached_property
    def experiments(self) -> dict[str, PipelineExperiment]:
        """Each component's experiment, on as many test sentences as its precision needs."""
        if self._baseline_study.experiment.grouping:  # a sample would split the documents
            return self._create_experiments(lambda _: sys.maxsize)
        pilots = {
            name: experiment.plan_scores("bleu", [component.weak, component.candidates[-1]])
            for name, experiment in self._create_experiments(lambda _: PILOT_SIZE).items()
            for component in [self._components[name]]
        }
        scores, precision = self.runner.get(pilots), self.settings.precision
        return self._create_experiments(
            lambda name: choose_test_size(
                scores[name], self._components[name].precision if precision is None else precision
            )
        )

    # The study interface

    def hash_inputs(self) -> dict[str, str]:
        digests = self._baseline_study.hash_inputs()
        if path := self.settings.treebank:
            digests["treebank"] = hash_path(path).identity
        return digests

    def _check_inputs(self) -> None:
        self._baseline_study.check_inputs()
        for name, experiment in self._create_experiments(lambda _: PILOT_SIZE).items():
            self._components[name].check_inputs(self.runner, experiment.artifacts)

    def compute(self) -> None:
        """Tune every variant, so that all cores are busy, and then size and run the tests."""
        self.check_inputs()
        experiments = self._create_experiments(lambda _: PILOT_SIZE).values()
        pipelines = chain(*(experiment.artifacts.values() for experiment in experiments))
        self._baseline_study.compute_outputs(list(chain(*(each.tuning for each in pipelines))))
        self._baseline_study.compute_outputs(_list_score_outputs(self.experiments))

    def list_loaders(self) -> list[Callable[[], object]]:
        loaders: list[Callable[[], object]] = [self.inputs.fetch_corpus]
        if _TREE_COMPONENTS & {*self.settings.components}:
            loaders = self._baseline_study.list_loaders()
        if "parser" in self.settings.components:
            loaders += list_model_loaders(self.settings)
        return loaders

    def describe_plan(self) -> str:
        def plan_outputs(size: int) -> list[TaskOutput]:
            return _list_score_outputs(
                {n: self._create_experiment(n, size, size) for n in self._components}
            )

        names = [
            f"{name}-{variant.name}"
            for name, component in self._components.items()
            for variant in component.list_alternatives()
        ]
        return dry_run.describe_plan(self.inputs, self.runner, [BASELINE, *names], plan_outputs)

    def build_report(self) -> Report:
        from drm_core.reporting.component_figures import plot_ranking  # slow to import

        settings, study, answer = self.settings, self._baseline_study, build_answer(self.summaries)
        pop_limit, choice = (
            resolve_value(self.runner, self.reference.pop_limit),
            self.reference.search_choice,
        )
        search = describe_search(
            pop_limit, self.runner.get(choice["trials"]) if choice else pd.DataFrame()
        )
        names = "components systems effects predictors power correlations thresholds"
        tables = {name: getattr(self, name) for name in names.split()}
        digests = study.hash_resources(with_parser=bool(_TREE_COMPONENTS & {*settings.components}))
        return Report(
            title=description.TITLE,
            data_name=format_data_name(settings),
            answer=answer.text,
            verdict=answer.verdict,
            setting=description.describe_setting(self.summaries, study.corpus),
            headline_figure=plot_ranking(self.summaries),
            terms=description.TERMS,
            findings=self.findings,
            methods=description.describe_methods(settings, study.corpus, self.summaries, search),
            tables={name: table for name, table in tables.items() if len(table)},
            columns=COLUMNS,
            provenance=describe_provenance(self.parameters, digests),
            notebooks=["components"],
            results={"summaries": self.summaries, "answer": answer.text, "findings": self.findings},
        )

    def build_files(self) -> dict[str, str]:
        files: dict[str, str] = {}
        for name, experiment in self.experiments.items():
            assert isinstance(experiment.system, TranslationEvaluator)
            files |= experiment.system.build_files(self.runner, experiment.artifacts, f"{name}-")
        return files

    # Results

    def _summarise(self, name: str) -> ComponentSummary:
        component, experiment = self._components[name], self.experiments[name]
        pipelines, runner = experiment.artifacts, self.runner
        tuning = {n: [each["bleu"] for each in pipelines[n].tuning] for n in component.candidates}
        tuning_bleu = {n: np.mean(scores) for n, scores in runner.get(tuning).items()}
        values = runner.get(component.list_reported_values(pipelines))
        return ComponentSummary(
            experiment.run(
                runner, [*list_tested_metrics(experiment.system.metrics), *component.metrics]
            ),
            component.description.format_map(values),
            component.weak,
            max(tuning_bleu, key=tuning_bleu.__getitem__),
            component.oracle,
            [runner.sum_seconds(each.tuning, component.stages) for each in pipelines.values()],
        )

    @cached_property
    def summaries(self) -> dict[str, ComponentSummary]:
        """Each component's ExperimentResult, with its weak and best variants."""
        self.compute()
        return {name: self._summarise(name) for name in self._components}

    @property
    def answer(self) -> str:
        return build_answer(self.summaries).text

    @property
    def findings(self) -> list[str]:
        return list(map(describe_component, self.summaries.values()))

    @cached_property
    def components(self) -> pd.DataFrame:
        """A row for each variant, with its BLEU gain over the reference pipeline."""
        tables = {name: tabulate_variants(each) for name, each in self.summaries.items()}
        return concatenate_tables(tables, "component")

    @property
    def systems(self) -> pd.DataFrame:
        """A row for each variant and tuning run."""
        tables = {name: each.result.tabulate_runs() for name, each in self.summaries.items()}
        return concatenate_tables(tables, "component")

    def _collect_tables(self, get_table: Callable[[ExperimentResult], Any]) -> pd.DataFrame:
        results = {n: each.result for n, each in self.summaries.items() if each.result.intrinsic}
        return concatenate_tables({n: get_table(each) for n, each in results.items()}, "component")

    @property
    def effects(self) -> pd.DataFrame:
        return self._collect_tables(lambda result: result.effect_table)

    @property
    def predictors(self) -> pd.DataFrame:
        return self._collect_tables(lambda result: result.effects.predictors)

    @property
    def power(self) -> pd.DataFrame:
        return self._collect_tables(lambda result: result.power)

    @property
    def correlations(self) -> pd.DataFrame:
        return self._collect_tables(lambda result: result.rank_tables["correlations"])

    @property
    def thresholds(self) -> pd.DataFrame:
        return self._collect_tables(lambda result: result.rank_tables["thresholds"])


def _list_score_outputs(experiments: Mapping[str, PipelineExperiment]) -> list[TaskOutput]:
    return [o for each in experiments.values() for o in chain(*each.score_outputs.values())]
