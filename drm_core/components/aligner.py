"""The word aligner: its model, its symmetrisation, or the user's own links."""

from collections.abc import Mapping
from typing import Any, get_args

from drm_core.components.base import PipelineComponent, PipelineVariant
from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import Terms
from drm_core.nlp.alignment.gold import (
    AlignmentStatistics,
    choose_alpha,
    count_links,
    read_gold_alignment,
)
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task, hash_path
from drm_core.systems.translation.evaluation import Pipelines
from drm_core.systems.translation.pipeline import TranslationPipeline
from drm_core.systems.translation.settings import Aligner, Symmetrisation

_GOLD, _GIVEN = "gold", "given"
_PERCENTAGE = MetricSpec(best_score=100.0, in_points=True)
_METRICS = {
    "aer": MetricSpec(lower_is_better=True, best_score=0.0, in_points=True, label="AER"),
    "f_alpha": _PERCENTAGE._replace(label="F(α)"),
    "precision": _PERCENTAGE,
    "recall": _PERCENTAGE,
}
_DESCRIPTION = (
    "The aligner links each word of the training pairs to its translation, and the translation "
    "rules are cut along those links. It aligns in both directions, and a symmetrisation combines "
    "the two: `intersect` keeps the fewest links, and `union` the most. A variant with a "
    "symmetrisation's name has the reference's aligner."
)
_GOLD_DESCRIPTION = (
    " Each variant also aligns the gold sentences, which it never trains on. Precision is the "
    "percentage of its links that the gold alignment allows, and recall that of the required links "
    "that it finds. AER, the alignment error rate, combines the two, and lower is better. F(α) is "
    "their harmonic mean with the weight α on precision. The tuning set chose α = {alpha}."
)


class AlignerComponent(PipelineComponent):
    terms = Terms("aligner", "aligners")
    precision = 0.8
    stages = "aligning", "links"
    weak = "ibm1"

    def __init__(self, reference: TranslationPipeline, settings: Any) -> None:
        super().__init__(reference, settings)
        self._gold = reference.extra_pairs.get(_GOLD)
        self.metrics: Mapping[str, MetricSpec] = _METRICS if self._gold else {}
        self.description = _DESCRIPTION + (_GOLD_DESCRIPTION if self._gold else "")
        aligner, method = settings.aligner, settings.symmetrisation
        self._trained = {name: (name, method) for name in get_args(Aligner)}
        self._trained |= {
            name: (aligner, name) for name in get_args(Symmetrisation) if name != method
        }
        self._files = {_GIVEN: settings.alignment} if settings.alignment else {}
        self._files |= settings.alignments or {}
        self.candidates = [*self._trained, *self._files]

    @classmethod
    def prepare_reference(
        cls, reference: TranslationPipeline, settings: Any
    ) -> TranslationPipeline:
        if not settings.gold_alignment:
            return reference
        paths = settings.gold_source, settings.gold_target, settings.gold_alignment
        gold = create_task(
            "gold links",
            read_gold_alignment,
            paths=list(map(hash_path, paths)),
            languages=settings.languages,
            encoding=settings.encoding,
            words=reference.inputs.corpus["words"],
        )
        return reference.override(extra_pairs={_GOLD: gold})

    def check_inputs(self, runner: Runner, pipelines: Pipelines) -> None:
        given = [pipelines[name].links["train"] for name in self._files]
        runner.compute([*self.reference.extra_pairs.values(), *given])

    def list_alternatives(self) -> list[PipelineVariant]:
        reference = self.reference
        links = {name: reference.plan_links(*options) for name, options in self._trained.items()}
        for name, path in self._files.items():
            given = reference.inputs.plan_given_links(
                "train", reference.splits["train"]["lines"], path
            )
            assert given
            links[name] = reference.links | {"train": given}
        return [self.create_variant(name, links=each) for name, each in links.items()]

    def _plan_counts(self, pipelines: Pipelines) -> list[TaskOutput]:
        """The user's files have no links for the gold sentences, and so no score."""
        return [
            create_task(
                "gold links", count_links, links=pipelines[name].links[_GOLD], gold=self._gold
            )
            for name in self._trained
        ]

    def list_reported_values(self, pipelines: Pipelines) -> dict[str, TaskOutput]:
        if not self._gold:
            return {}
        bleu = [[tuned["bleu"] for tuned in pipelines[name].tuning] for name in self._trained]
        counts = self._plan_counts(pipelines)
        return {"alpha": create_task("gold links", choose_alpha, counts=counts, tuning_bleu=bleu)}

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        if not self._gold:
            return []
        counts, alpha = self._plan_counts(artifacts), self.list_reported_values(artifacts)["alpha"]
        names, test_set = list(self._trained), self._gold.task.key
        return [
            Evaluation(metric, names, test_set, AlignmentStatistics._make([counts, metric, alpha]))
            for metric in self.metrics
        ]
