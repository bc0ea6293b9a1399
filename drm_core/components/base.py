"""What every component of the translation pipeline provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.model import Variant
from drm_core.experiment.result import CONTROL, FITTED, Terms
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput
from drm_core.systems.translation.evaluation import Pipelines
from drm_core.systems.translation.pipeline import TranslationPipeline

type PipelineVariant = Variant[TranslationPipeline]


class PipelineComponent(ABC):
    """Implements `Component`. Its first variant is the reference pipeline, named BASELINE."""

    terms: ClassVar[Terms]
    description: str
    """What the component does, what its variants are, and how they are scored, for the report."""
    precision: ClassVar[float]
    """The width, in BLEU, that the test set should give the intervals of its gains."""
    stages: ClassVar[tuple[str, ...]]
    """The stages whose tasks count towards a variant's CPU time."""
    metrics: Mapping[str, MetricSpec]
    """The intrinsic metrics, the primary one first."""
    weak: str
    """A weak variant, fixed before any result."""
    candidates: list[str]
    """The variants among which the tuning set chooses the best available one."""
    oracle: str | None = None

    def __init__(self, reference: TranslationPipeline, settings: Any) -> None:
        self.reference, self.settings = reference, settings

    @classmethod
    def prepare_reference(
        cls, reference: TranslationPipeline, settings: Any
    ) -> TranslationPipeline:
        """Return the reference pipeline with any override that leaves its translations alone."""
        return reference

    def check_inputs(self, runner: Runner, pipelines: Pipelines) -> None:  # noqa: B027
        """Raise InputError if an input of `pipelines`, its variants, is unusable."""

    def list_reported_values(self, pipelines: Pipelines) -> dict[str, TaskOutput]:
        """Plan any values that `description` names in braces."""
        return {}

    def create_variant(self, name: str, role: str = FITTED, **stages: Any) -> PipelineVariant:
        """Return the reference with `stages` overridden. It keeps the reference's pop limit."""
        pipeline = self.reference.override(**stages, pop_limit=self.reference.pop_limit)
        return Variant(name, lambda _: pipeline, role)

    def list_variants(self) -> list[PipelineVariant]:
        return [self.create_variant(BASELINE, CONTROL), *self.list_alternatives()]

    @abstractmethod
    def list_alternatives(self) -> list[PipelineVariant]: ...

    @abstractmethod
    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        """Plan the intrinsic scores."""
