"""What a quality estimator sees: the systems of Kaljahi et al. (2013), and their controls."""

from collections.abc import Mapping

from drm_core.components.constituency_parser import ParserComponent
from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.model import Variant
from drm_core.experiment.result import Terms
from drm_core.pipeline.tasks import TaskOutput
from drm_core.systems.quality_estimation.estimator import EstimatorPlan, QualityEstimator


def _create_variant(name: str, fit: TaskOutput) -> Variant[EstimatorPlan]:
    return Variant(name, lambda _: EstimatorPlan(fit))


class EvidenceComponent:
    """Its variants are named, and have no intrinsic score."""

    terms = Terms(segments="segments")

    def __init__(self, estimator: QualityEstimator, parsers: Mapping[str, ParserComponent]) -> None:
        self.metrics: dict[str, MetricSpec] = {}
        self._estimator, self._parsers = estimator, parsers

    def list_variants(self) -> list[Variant[EstimatorPlan]]:
        fits = self._estimator.plan_score_systems()
        for name, spec in self._estimator.inputs.catalogue.specs.items():
            trees = {
                side: parser.plan_trees(parser.roles[spec.role])
                for side, parser in self._parsers.items()
            }
            fits[name] = self._estimator.plan_system(spec, trees)
        return [_create_variant(name, fit) for name, fit in fits.items()]

    def plan_evaluations(self, artifacts: Mapping[str, EstimatorPlan]) -> list[Evaluation]:
        return []
