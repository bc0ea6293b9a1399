"""What a study with one ExperimentResult, and no findings of its own, offers in Python."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting import result_report
from drm_core.reporting.answer import Verdict
from drm_core.reporting.planning import Plan, create_plan
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.effects import Effects
from drm_core.studies.base import BaseStudy

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart


class ResultStudy(BaseStudy):
    significance: pd.DataFrame | None = None
    """MultEval's table, if drm scored translations for it."""

    @property
    @abstractmethod
    def result(self) -> ExperimentResult: ...

    @property
    @abstractmethod
    def notes(self) -> list[str]: ...

    @property
    def answer(self) -> str:
        """The answer for the first intrinsic and the first extrinsic metric."""
        return result_report.build_answer(self.result).text

    @property
    def verdict(self) -> Verdict:
        return result_report.build_answer(self.result).verdict

    @property
    def figure(self) -> Chart:
        return result_report.plot_answer(self.result)

    @property
    def effects(self) -> Effects:
        """The fitted lines. `effects.table` is effects.csv; `effects.predictors` compares them."""
        return self.result.effects

    @property
    def analysis(self) -> Analysis | None:
        """Rank correlations and thresholds, on each run's last checkpoint."""
        return self.result.analysis

    @property
    def power(self) -> pd.DataFrame:
        return self.result.power

    @property
    def win_rates(self) -> pd.DataFrame:
        return self.result.win_rates

    @property
    def differences(self) -> pd.DataFrame | None:
        return self.result.differences

    @cached_property
    def plan(self) -> Plan | None:
        return create_plan(self.result)

    def _repr_html_(self) -> str:
        return result_report.format_summary(self.result, self.notes)

    def __str__(self) -> str:
        return "\n".join([self.answer, *self.notes])
