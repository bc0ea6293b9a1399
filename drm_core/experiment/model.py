"""An experiment varies one component of a system, and evaluates both."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from drm_core.experiment.evaluation import Evaluation, compute_p_values, resample_statistics
from drm_core.experiment.grouping import GroupedStatistics, Grouping
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import FITTED, Design, ExperimentResult, Terms
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.statistics.resampling import RESAMPLES, Scores
from drm_core.utils.seeds import create_rng


class Replicate(NamedTuple):
    number: int  # from 1; `run` in the tables
    seed: int


def list_replicates(seed: int, count: int) -> list[Replicate]:
    """The first replicate has `seed` itself."""
    return [
        Replicate(n, seed if n == 1 else int(create_rng(seed, "replicate", n).integers(2**31)))
        for n in range(1, count + 1)
    ]


class Variant[Artifact](NamedTuple):
    name: str
    plan_artifact: Callable[[list[Replicate]], Artifact]  # for all replicates; computes nothing
    role: str = FITTED
    group: str = "all"  # intrinsic scores are comparable only within a group
    kind: str = ""  # a category, for the tables


class DownstreamSystem[Artifact](Protocol):
    """What uses a component's artifacts, and gives the extrinsic scores."""

    @property
    def metrics(self) -> Mapping[str, MetricSpec]:
        """The first is the primary one."""

    def plan_evaluations(self, artifacts: Mapping[str, Artifact]) -> list[Evaluation]:
        """`artifacts` has all variants and replicates, so that shared work can be planned once."""


class Component[Artifact](DownstreamSystem[Artifact], Protocol):
    """What is varied. Its evaluations give the intrinsic scores, and may omit some variants."""

    @property
    def terms(self) -> Terms: ...

    def list_variants(self) -> list[Variant[Artifact]]: ...


@dataclass(frozen=True)
class Experiment[Artifact]:
    """Creating and planning one computes nothing."""

    component: Component[Artifact]
    system: DownstreamSystem[Artifact]
    replicates: list[Replicate]
    resample_count: int = RESAMPLES
    plan_grouping: Callable[[], Grouping | None] | None = None

    @cached_property
    def grouping(self) -> Grouping | None:
        return self.plan_grouping() if self.plan_grouping else None

    @property
    def seed(self) -> int:
        return self.replicates[0].seed

    @cached_property
    def variants(self) -> dict[str, Variant[Artifact]]:
        return {variant.name: variant for variant in self.component.list_variants()}

    @cached_property
    def artifacts(self) -> dict[str, Artifact]:
        return {name: each.plan_artifact(self.replicates) for name, each in self.variants.items()}

    @cached_property
    def evaluations(self) -> dict[str, list[Evaluation]]:
        """Map each metric, the extrinsic ones first, to its evaluations in the variants' order."""
        evaluations: dict[str, list[Evaluation]] = {}
        for part in (self.system, self.component):
            for evaluation in part.plan_evaluations(self.artifacts):
                evaluations.setdefault(evaluation.metric, []).append(self._group_items(evaluation))
        return evaluations

    def _group_items(self, evaluation: Evaluation) -> Evaluation:
        if not (self.grouping and evaluation.test_set in self.grouping.test_sets):
            return evaluation
        statistics = GroupedStatistics(evaluation.statistics, self.grouping.groups)
        return evaluation._replace(statistics=statistics)

    @cached_property
    def score_outputs(self) -> dict[str, list[TaskOutput]]:
        """Map each metric to the Scores of each of its evaluations."""
        seeds: dict[str, int] = {}  # by test set, so that different ones are sampled independently
        outputs = {}
        for metric, evaluations in self.evaluations.items():
            test_set, *others = {evaluation.test_set for evaluation in evaluations}
            if others:
                raise ValueError(f"The variants have different test sets for {metric}.")
            seed = seeds.setdefault(test_set, self.seed + len(seeds))
            outputs[metric] = [self._plan_resampling(each, seed) for each in evaluations]
        return outputs

    def _plan_resampling(self, evaluation: Evaluation, seed: int) -> TaskOutput:
        options = {"seed": seed, "count": self.resample_count}
        return create_task(
            "statistics", resample_statistics, statistics=evaluation.statistics, **options
        )

    def plan_scores(self, metric: str, names: Sequence[str]) -> TaskOutput:
        """Plan the Scores of an extrinsic `metric` for the variants `names` alone."""
        evaluations = self.system.plan_evaluations({name: self.artifacts[name] for name in names})
        (evaluation,) = (each for each in evaluations if each.metric == metric)
        return self._plan_resampling(evaluation, self.seed)

    def plan_p_values(self, metric: str, reference: str) -> list[TaskOutput]:
        """Plan each evaluation's randomisation tests against the variant `reference`."""
        (other,) = (each for each in self.evaluations[metric] if reference in each.variants)
        return [
            create_task(
                "statistics",
                compute_p_values,
                statistics=evaluation.statistics,
                reference=other.statistics,
                reference_index=other.variants.index(reference),
                seed=self.seed,
            )
            for evaluation in self.evaluations[metric]
        ]

    def _join_scores(self, metric: str, parts: list[Scores]) -> Scores:
        """Return a row for each variant, which is NaN if `metric` has no evaluation of it."""
        names = pd.Index([name for each in self.evaluations[metric] for name in each.variants])
        rows = names.get_indexer(list(self.variants))
        scores = Scores.join(parts).select_systems(rows)
        return scores.map_values(lambda values: np.where(rows[:, None] < 0, np.nan, values))

    def run(self, runner: Runner, metrics: Collection[str] | None = None) -> ExperimentResult:
        """Compute the scores of `metrics`, by default all, and only the tasks that they need."""
        outputs = {n: each for n, each in self.score_outputs.items() if n in (metrics or [n])}
        scores = {name: self._join_scores(name, each) for name, each in runner.get(outputs).items()}
        intrinsic, extrinsic = (
            {name: spec for name, spec in part.metrics.items() if name in scores}
            for part in (self.component, self.system)
        )
        rows = [(each.name, each.group, each.role) for each in self.variants.values()]
        variants = pd.DataFrame(rows, columns=["system", "group", "role"])
        terms = self.component.terms
        terms = terms._replace(segments=self.grouping.name) if self.grouping else terms
        return ExperimentResult(
            variants, scores, intrinsic, extrinsic, terms, Design(seed=self.seed)
        )
