"""The answer, the findings and the forest plot of a comparison with the baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.experiment.result import CORRECTED_COLUMNS, ExperimentResult
from drm_core.reporting.answer import Answer, decide_verdict
from drm_core.reporting.formats import (
    format_estimate,
)
from drm_core.statistics.analysis import describe_missing_directions
from drm_core.statistics.contrasts import Estimate
from drm_core.utils.text import format_list

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart

_MAX_ROWS = 40  # of the forest plot


@dataclass
class BaselineComparison:
    """All systems against their baselines, on one metric."""

    result: ExperimentResult
    metric: str

    @property
    def _sign(self) -> int:
        return -1 if self.metric in self.result.lower_is_better else 1

    @property
    def _has_direction(self) -> bool:
        return self.metric not in self.result.unknown_direction

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """The metric's comparisons, best first; highest first if its direction is unknown."""
        table = self.result.differences
        assert table is not None
        rows = table[table["metric"] == self.metric]
        return rows.sort_values("difference", ascending=self._sign < 0, kind="stable")

    @cached_property
    def _estimates(self) -> list[Estimate]:
        return [Estimate(*row) for row in self._rows[CORRECTED_COLUMNS].to_numpy(float).tolist()]

    @property
    def _baseline_name(self) -> str:
        names = self._rows["baseline"].unique()
        return names[0] if len(names) == 1 else "its group's baseline"

    def _list_significant(self, sign: int) -> list[int]:
        """Return the indices of the significant differences in the direction `sign * _sign`."""
        return [
            index
            for index, estimate in enumerate(self._estimates)
            if estimate.is_significant and sign * self._sign * estimate.value > 0
        ]

    def format_question(self) -> str:
        name = self.result.get_label(self.metric)
        subject = self._rows["system"].iloc[0] if len(self._rows) == 1 else "any system"
        if not self._has_direction:
            return f"Does {subject} differ from {self._baseline_name} in {name}?"
        direction = "higher" if self._sign > 0 else "lower"
        return f"Does {subject} have a {direction} {name} than {self._baseline_name}?"

    def _describe_top_row(self) -> str:
        (system, baseline), estimate = self._rows.iloc[0, :2], self._estimates[0]
        name, unit = self.result.get_label(self.metric), self.result.metrics[self.metric].unit
        if not estimate.is_significant:
            size = format_estimate(estimate, unit)
            return f"{system} differs from {baseline} in {name} by {size}"
        direction, factor = ("higher", 1) if estimate.value > 0 else ("lower", -1)
        size = format_estimate(estimate.scale(factor), unit)
        return f"{system} has a {direction} {name} than {baseline}, by {size}"

    def _describe_counts(self) -> str:
        words = ("better", "worse") if self._has_direction else ("higher", "lower")
        parts = [
            f"{len(indices):,} {'is' if len(indices) == 1 else 'are'} significantly {word} "
            f"({format_list(self._rows['system'].iloc[indices].tolist())})"
            for sign, word in zip((1, -1), words, strict=True)
            if (indices := self._list_significant(sign))
        ]
        if not self._list_significant(1):
            parts.insert(0, f"none is significantly {words[0]}")
        listed = ", and ".join(parts)
        return f"Of the {len(self._rows):,} systems compared with the baseline, {listed}."

    def describe_differences(self) -> str:
        """State which systems differ from the baseline, and the size of the leading difference."""
        if len(self._rows) == 1:
            return f"The system {self._describe_top_row()}."
        if np.isnan(self._estimates[0].p):
            return f"Of the {len(self._rows):,} systems compared, {self._describe_top_row()}."
        return (
            f"{self._describe_counts()} At the top, {self._describe_top_row()}. The tests and "
            f"intervals are corrected for {len(self._rows):,} comparisons."
        )

    def build_answer(self) -> Answer:
        """The verdict is "negligible" if every interval excludes the design's `gain`."""
        text, gain = self.describe_differences(), self.result.design.gain
        source = "experiment" if self.result.design.is_controlled else "table"
        if all(np.isnan(estimate.p) for estimate in self._estimates):
            return Answer(
                "undecided",
                f"This {source} cannot tell. {text} One score for each system shows no noise: give "
                "several runs (`--seed`), the score of each test segment (`--segment`), or the "
                "translations (`--reference`).",
            )
        if not self._has_direction:
            return Answer(
                "undecided",
                f"{text} There is no verdict. {describe_missing_directions([self.metric])}",
            )
        verdicts = {decide_verdict(e.scale(self._sign), gain or np.nan) for e in self._estimates}
        if "yes" in verdicts:
            return Answer("yes", f"Yes. {text}")
        if verdicts == {"opposite"}:
            return Answer("opposite", f"No, the opposite. {text}")
        if "undecided" not in verdicts:
            size = self.result.format_amount(self.metric, f"{gain:g}")
            return Answer("negligible", f"Not by as much as {size}. {text}")
        return Answer("undecided", f"This {source} cannot tell. {text}")

    def plot_differences(self, name: str = "differences") -> Chart:
        from drm_core.reporting.forest_figure import create_forest

        label, unit = self.result.get_label(self.metric), self.result.metrics[self.metric].unit
        caption = f"Each point is a system's {label} minus that of {self._baseline_name}."
        if self._rows["p"].notna().any():
            caption += " A bar is its 95 % interval"
            if len(self._rows) > 1:
                caption += f", widened so that all {len(self._rows):,} hold together"
            caption += "."
        notes = [note for note in (unit, "lower is better" if self._sign < 0 else "") if note]
        axis_label = f"Difference in {label}" + (f" ({', '.join(notes)})" if notes else "")
        rows, half = list(zip(self._rows["system"], self._estimates, strict=True)), _MAX_ROWS // 2
        if len(rows) > _MAX_ROWS:
            caption += f" Of {len(rows):,} rows, the first {half} and the last {half} are plotted."
            rows = rows[:half] + rows[-half:]
        with create_forest(name, caption, rows, axis_label) as forest:
            return forest.chart
