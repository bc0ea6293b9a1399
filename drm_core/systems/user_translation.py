"""A user's translation system, which gets a variant's text and returns its test translations."""

from collections.abc import Mapping
from typing import Any

from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import TranslationStatistics, score_text_outputs
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.evaluation import Pipelines, list_tested_metrics
from drm_core.systems.translation.inputs import TranslationInputs
from drm_core.systems.user_code import TRANSLATIONS


class UserTranslationSystem:
    """A DownstreamSystem. `calls` maps each variant to the user's result in each replicate."""

    def __init__(self, inputs: TranslationInputs, calls: Mapping[str, list[TaskOutput]]) -> None:
        self._inputs, self._calls = inputs, calls
        self.metrics: Mapping[str, MetricSpec] = {
            name: MetricSpec(METRICS[name].lower_is_better) for name in list_tested_metrics(METRICS)
        }

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        evaluations = []
        for name in artifacts:
            calls = self._calls[name]
            statistics: Any = create_task(
                "scoring",
                score_text_outputs,
                outputs=[call[TRANSLATIONS] for call in calls],
                references=self._inputs.references,
                metrics=list(self.metrics),
                form="tokenised",
            )
            test_set = self._inputs.corpus.task.key
            evaluations += [
                Evaluation(
                    metric,
                    [name],
                    test_set,
                    TranslationStatistics([statistics], metric, len(calls)),
                )
                for metric in self.metrics
            ]
        return evaluations
