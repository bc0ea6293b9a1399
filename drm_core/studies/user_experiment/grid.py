"""The variants of a user's grid, and the ExperimentResult of their scores."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.result import FITTED, Design, ExperimentResult, Terms
from drm_core.experiment.table.directions import (
    decide_directions,
    describe_directions,
    describe_metrics,
)
from drm_core.experiment.table.options import create_options
from drm_core.experiment.table.outputs import MIN_SEGMENTS, SEED, check_grid, resample_units
from drm_core.pipeline.tasks import TaskOutput
from drm_core.pipeline.user_tasks import name_task
from drm_core.statistics.resampling import Scores, arrange_scores
from drm_core.studies.user_experiment.settings import ExperimentSettings
from drm_core.studies.user_experiment.variants import Planner, Results, VariantSource
from drm_core.systems.user_code import ResultForm
from drm_core.utils.errors import InputError

_ANALYSIS_PARAMETERS = {
    "intrinsic",
    "extrinsic",
    "lower_is_better",
    "higher_is_better",
    "scale",
    "label",
    "unit",
}


class VariantGrid(VariantSource):
    def __init__(self, settings: ExperimentSettings) -> None:
        self.settings, self.variants = settings, settings.list_variants()
        self._options = create_options(
            table="", **settings.model_dump(include=_ANALYSIS_PARAMETERS)
        )
        self.directions = decide_directions(self._options)
        for texts in (settings.label, settings.unit):
            self._options.match_metrics(texts)

    def get_parameters(self, name: str) -> dict[str, Any]:
        return self.variants[name]

    def plan_calls(self, plan_call: Planner, seeds: list[int]) -> dict[str, list[TaskOutput]]:
        return {
            name: [
                name_task(plan_call(values | {"seed": seed}), f"{name}, seed={seed}")
                for seed in seeds
            ]
            for name, values in self.variants.items()
        }

    def describe_scores(self, result: ExperimentResult) -> list[str]:
        return describe_directions(self.directions, result)

    @cached_property
    def result_form(self) -> ResultForm:
        """It has the analysed scores that are no numeric parameter of every variant."""
        names = [
            name
            for name in self._options.numeric_columns
            if name in self.settings.extrinsic
            or not all(isinstance(each.get(name), int | float) for each in self.variants.values())
        ]
        return ResultForm(names)

    def _collect_scores(self, metric: str, rows: Results) -> Scores:
        values = {
            (name, seed_index): result.get(metric, self.variants[name].get(metric))
            for name, results in rows.items()
            for seed_index, result in enumerate(results)
        }
        shapes = {np.shape(value): name for (name, _), value in values.items()}
        if len(shapes) > 1:
            counts = [
                f"{n} gave {f'{s[0]:,} items' if s else 'one number'}" for s, n in shapes.items()
            ]
            raise InputError(
                f"Every call must score the same test items, but for {metric!r}, "
                f"{' and '.join(counts[:2])}. Return the same list, or else its mean."
            )
        grid = len(rows), len(values) // len(rows)
        if not (shape := next(iter(shapes))):
            return Scores(np.reshape([*values.values()], grid).astype(float), independent_runs=True)
        if shape[0] < MIN_SEGMENTS:
            raise InputError(
                f"{metric!r} has {shape[0]} test items, and {MIN_SEGMENTS} are needed. "
                "Return their mean."
            )
        sums = np.stack([*values.values()])
        scores = resample_units(sums, np.broadcast_to(1.0, sums.shape))
        return arrange_scores(scores, grid, *np.indices(grid).reshape(2, -1))

    def check_size(self, result: Mapping[str, Any], call_count: int) -> None:
        for name in self.result_form.metrics:
            if np.ndim(result[name]):
                check_grid(f"The score {name!r}", call_count, 1, is_resampled=True)

    def build_result(self, rows: Results) -> ExperimentResult:
        """`rows` maps each variant to its result with each seed."""
        settings = self.settings
        scores = {name: self._collect_scores(name, rows) for name in self._options.numeric_columns}
        specs: dict[str, MetricSpec] = describe_metrics(self._options, self.directions, scores)
        return ExperimentResult(
            pd.DataFrame({"system": list(rows), "group": "all", "role": FITTED}),
            scores,
            {name: specs[name] for name in settings.intrinsic},
            {name: specs[name] for name in settings.extrinsic},
            Terms("variant", "variants", "test items"),
            Design(
                seed=SEED, has_shared_seeds=True, baseline=settings.baseline, gain=settings.gain
            ),
        )
