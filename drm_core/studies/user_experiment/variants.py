"""Where an experiment's variants come from: the user's grid, or a built-in component."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from drm_core.experiment.result import ExperimentResult
from drm_core.pipeline.tasks import TaskOutput
from drm_core.systems.user_code import ResultForm

type Planner = Callable[[Mapping[str, Any]], TaskOutput]  # from a call's arguments to its result
type Results = Mapping[str, Sequence[Mapping[str, Any]]]  # by variant, then by seed


class VariantSource(ABC):
    @property
    @abstractmethod
    def result_form(self) -> ResultForm: ...

    @abstractmethod
    def plan_calls(self, plan_call: Planner, seeds: list[int]) -> dict[str, list[TaskOutput]]:
        """Map each variant's name to its call with each of `seeds`."""

    @abstractmethod
    def build_result(self, rows: Results) -> ExperimentResult:
        """`rows` are the results of the latest `plan_calls`."""

    @abstractmethod
    def describe_scores(self, result: ExperimentResult) -> list[str]: ...

    def get_parameters(self, name: str) -> dict[str, Any]:
        return {}

    def hash_inputs(self) -> dict[str, str]:
        return {}

    def check_inputs(self) -> None:  # noqa: B027
        pass

    def check_size(self, result: Mapping[str, Any], call_count: int) -> None:  # noqa: B027
        """Refuse, from one result, an experiment whose scores would be too many to analyse."""

    def build_files(self, rows: Results) -> dict[str, str]:
        return {}
