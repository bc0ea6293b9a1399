"""The n-gram language model: its order, and the amount of its text."""

from collections.abc import Mapping

from drm_core.components.base import PipelineComponent, PipelineVariant
from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import Terms
from drm_core.nlp.language_model.perplexity import PerplexityStatistics, count_log_losses
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.evaluation import Pipelines

_ORDERS = 2, 3, 5
_TEXT_FRACTIONS = {"eighth-text": 1 / 8, "quarter-text": 1 / 4, "half-text": 1 / 2}
_CORPUS_ONLY = "corpus-only"


class LanguageModelComponent(PipelineComponent):
    terms = Terms("language model", "language models")
    description = (
        "The language model scores how fluent a translation is. The variants `order-N` predict a "
        "word from the N − 1 before it, and the others learn from less text. Perplexity says "
        "among how many words a model hesitates on the test references, so lower is better. All "
        "variants have one vocabulary."
    )
    precision = 0.8
    stages = ("language model",)
    metrics: Mapping[str, MetricSpec] = {
        "perplexity": MetricSpec(lower_is_better=True, best_score=1.0, scale="log")
    }

    @property
    def _orders(self) -> dict[str, int]:
        return {f"order-{order}": order for order in sorted({*_ORDERS, self.settings.lm_order})}

    @property
    def weak(self) -> str:  # type: ignore[override]
        return _CORPUS_ONLY if self.settings.lm_text else "half-text"

    @property
    def candidates(self) -> list[str]:  # type: ignore[override]
        return list(self._orders)

    def list_alternatives(self) -> list[PipelineVariant]:
        reference, order = self.reference, self.settings.lm_order
        texts = {name: reference.plan_lm_text(size) for name, size in _TEXT_FRACTIONS.items()}
        if self.settings.lm_text:
            texts[_CORPUS_ONLY] = reference.plan_target("train")
        size = reference.language_model["vocabulary_size"]
        models: dict[str, TaskOutput] = {
            name: reference.plan_language_model(text, order, vocabulary_size=size)
            for name, text in texts.items()
        }
        for name, order in self._orders.items():
            models[name] = reference.plan_language_model(reference.plan_lm_text(), order)
        return [self.create_variant(name, language_model=lm) for name, lm in models.items()]

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        names = [name for name in artifacts if name != BASELINE]
        counts = [
            create_task(
                "perplexity",
                count_log_losses,
                model=artifacts[name].language_model["model"],
                sentences=self.reference.plan_target("test"),
            )
            for name in names
        ]
        test_set = self.reference.inputs.corpus.task.key
        return [Evaluation("perplexity", names, test_set, PerplexityStatistics._make([counts]))]
