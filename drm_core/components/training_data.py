"""The amount of parallel text that the whole pipeline is trained on."""

from collections.abc import Mapping

from drm_core.components.base import PipelineComponent, PipelineVariant
from drm_core.experiment.evaluation import Evaluation, ExactScores
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import Terms
from drm_core.nlp.corpus.subsets import count_pairs, sample_split
from drm_core.pipeline.tasks import create_task
from drm_core.systems.translation.evaluation import Pipelines

FRACTIONS = {"sixteenth": 1 / 16, "eighth": 1 / 8, "quarter": 1 / 4, "half": 1 / 2, "all": 1.0}


class DataComponent(PipelineComponent):
    terms = Terms("training data", "training sets")
    description = (
        "The training data is the sentence pairs that the aligner, the translation rules and the "
        "language model learn from. Each variant is a random half of the next, and is aligned on "
        "its own."
    )
    precision = 2.0
    stages = "aligning", "links", "language model", "grammar"
    metrics: Mapping[str, MetricSpec] = {
        "pairs": MetricSpec(scale="log", label="training set size")
    }
    weak, candidates = "half", ["all"]

    def list_alternatives(self) -> list[PipelineVariant]:
        splits, seed = self.reference.splits, self.settings.seed

        def create_subset(name: str, fraction: float) -> PipelineVariant:
            if fraction == 1:
                return self.create_variant(name)
            arguments = {"split": splits["train"], "fraction": fraction, "seed": seed}
            train = create_task("splitting", sample_split, **arguments)
            return self.create_variant(name, splits=splits | {"train": train})

        return [create_subset(*item) for item in FRACTIONS.items()]

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        counts = [
            [create_task("splitting", count_pairs, lines=artifacts[name].splits["train"]["lines"])]
            for name in FRACTIONS
        ]
        return [Evaluation("pairs", list(FRACTIONS), "none", ExactScores._make([counts]))]
