"""The tasks that lead from trees and features to a system's predictions and their scores."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.estimation import forests
from drm_core.nlp.estimation.catalogue import MEAN, RANDOM, RANDOM_NO_WORDS, SIDES, SystemSpec
from drm_core.nlp.estimation.regression import fit_line, fit_system
from drm_core.nlp.estimation.scores import PredictionStatistics
from drm_core.nlp.syntax.dependency.conllu_trees import read_trees
from drm_core.nlp.syntax.dependency.random_trees import randomise_tree_tables
from drm_core.pipeline.tasks import TaskOutput, create_task, hash_array, hash_path
from drm_core.systems.quality_estimation.inputs import QualityInputs
from drm_core.systems.shards import locate_parser, plan_parsing


class EstimatorPlan(NamedTuple):
    """The artifact of a variant."""

    fit: TaskOutput
    bracket_counts: TaskOutput | None = None  # of its parser on the treebank's test trees


class QualityEstimator:
    """The DownstreamSystem of the components of quality estimation."""

    def __init__(self, inputs: QualityInputs) -> None:
        self.inputs, self.settings = inputs, inputs.settings
        self.metrics = {"rmse": MetricSpec(lower_is_better=True), "pearson_r": MetricSpec()}

    @cached_property
    def tree_tables(self) -> dict[str, list[TaskOutput]]:
        """Map each side with spaCy's, Stanza's or CoNLL-U trees to their shards."""
        settings, tables = self.settings, {}
        for side, language in zip(SIDES, settings.language_tags, strict=True):
            shards = self.inputs.token_shards[side]
            if path := getattr(settings, f"{side}_trees"):
                arguments = {"path": hash_path(path), "shards": shards, "language": language}
                tables[side] = [create_task("treebanks", read_trees, **arguments)]
            elif name := getattr(settings, f"{side}_parser"):
                parser = locate_parser(name, getattr(settings, f"{side}_parser_model"), language)
                tables[side] = plan_parsing(shards, parser, language, MAX_TOKENS, settings.device)
        return tables

    def _plan_forest(
        self, side: str, form: str, role: str, trees: list[TaskOutput] | None
    ) -> TaskOutput:
        with_words = role != RANDOM_NO_WORDS
        if trees:
            return create_task(
                "indexing trees",
                forests.index_parses,
                shards=trees,
                form=form,
                language=self.inputs.languages[side],
                with_words=with_words,
            )
        tables = self.tree_tables[side]
        if role in (RANDOM, RANDOM_NO_WORDS):
            arguments = {"tables": tables, "side": side, "seed": self.settings.seed}
            tables = [create_task("parsing", randomise_tree_tables, **arguments)]
        return create_task(
            "indexing trees",
            forests.index_tree_tables,
            tables=tables,
            sentences=self.inputs.sentences[side],
            with_words=with_words,
        )

    def _plan_fit(self, function: Callable[..., Any], **arguments: Any) -> TaskOutput:
        labels, splits = self.inputs.labels, self.inputs.partition["splits"]
        return create_task("estimating", function, **arguments, labels=labels, splits=splits)

    def plan_system(self, spec: SystemSpec, trees: Mapping[str, list[TaskOutput]]) -> TaskOutput:
        """`trees` has the shards of the parsed segments, for each trained side in `spec.trees`."""
        indexed = [
            self._plan_forest(side, form, spec.role, trees.get(side)) for side, form in spec.trees
        ]
        if spec.has_words:  # of the sides that have trees, so that trees add no other side's words
            indexed += [
                create_task("indexing trees", forests.index_words, sentences=sentences)
                for sentences in map(self.inputs.sentences.get, self.inputs.forms)
            ]
        features = self.inputs.features[spec.features] if spec.features else None
        return self._plan_fit(
            fit_system, forests=indexed, features=features, rbf_weight=spec.rbf_weight
        )

    def plan_score_systems(self) -> dict[str, TaskOutput]:
        """Plan the system that predicts the mean, and one for each of `score_columns`."""
        scores = self.inputs.segments.scores
        columns = {MEAN: np.zeros(len(scores))} | {name: scores[name].to_numpy() for name in scores}
        return {
            name: self._plan_fit(fit_line, values=hash_array(values))
            for name, values in columns.items()
        }

    def plan_evaluations(self, artifacts: Mapping[str, EstimatorPlan]) -> list[Evaluation]:
        """There is one replicate: the jackknife or the bootstrap measures the noise."""
        inputs = self.inputs
        fields = [plan.fit for plan in artifacts.values()], inputs.labels, inputs.partition
        test_set = inputs.partition.task.key
        return [
            Evaluation(name, list(artifacts), test_set, PredictionStatistics._make([*fields, name]))
            for name in self.metrics
        ]
