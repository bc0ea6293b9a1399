"""From translations to scores and significance tests."""

from drm_core.nlp.metrics.scoring import score_token_outputs
from drm_core.nlp.metrics.systems import compute_p_values, compute_system_scores
from drm_core.nlp.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.nlp.reordering.curve import CURVE, CURVE_CONSTANT, CURVE_ORACLE
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.studies.reordering.tasks.systems import SystemPlan

_SHARD_SEGMENTS = 4000


class ScoringPlan:
    """Built-in systems are scored in one batch, and others alone, so adding one rescores none."""

    def __init__(self, plan: SystemPlan, test_size: int) -> None:
        self._options = {"run_count": plan.settings.tuning_runs, "seed": plan.settings.seed}
        # The built-in systems precede the others in `plan.names`.
        names = (BASELINE, *TABLE_4, *CURVE, CURVE_CONSTANT, CURVE_ORACLE, RICH)
        built_in = [name for name in plan.names if name in names]
        self.batches = [built_in, *([name] for name in plan.names[len(built_in) :])]
        self.batch_outputs = [
            {key: output for key, output in plan.outputs.items() if key[0] in batch}
            for batch in self.batches
        ]
        self.shards = [
            [
                create_task(
                    "scoring",
                    score_token_outputs,
                    outputs=list(outputs.values()),
                    references=plan.data.references,
                    words=plan.data.corpus["words"],
                    start=start,
                    end=start + _SHARD_SEGMENTS,
                )
                for start in range(0, test_size, _SHARD_SEGMENTS)
            ]
            for outputs in self.batch_outputs
        ]

    def plan_scores(self, metric: str) -> list[TaskOutput]:
        """For each batch, the `Scores` of its systems."""
        return [
            create_task(
                "statistics", compute_system_scores, shards=shards, metric=metric, **self._options
            )
            for shards in self.shards
        ]

    def plan_p_values(self, metric: str, reference: str) -> list[TaskOutput]:
        """For each batch, its systems' p against `reference`, the first system of a batch."""
        reference_shards = self.shards[[batch[0] for batch in self.batches].index(reference)]
        return [
            create_task(
                "statistics",
                compute_p_values,
                shards=shards,
                baseline_shards=reference_shards,
                metric=metric,
                **self._options,
            )
            for shards in self.shards
        ]
