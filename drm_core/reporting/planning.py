"""How many runs and test segments the next experiment needs."""

import math
from functools import cached_property
from itertools import product

import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting.formats import (
    format_number,
)
from drm_core.statistics.planning import Design, NoiseModel
from drm_core.statistics.power import POWER

_RUN_COUNTS = (3, 5, 10, 20)
_TEST_SIZE_FACTORS = (1, 2, 5, 10, 20)


def _round_up(count: int) -> int:
    """Round up to two significant digits."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return math.ceil(count / step) * step


class Plan:
    """For a test of two systems on the primary extrinsic metric of `result`."""

    def __init__(self, result: ExperimentResult, noise: NoiseModel) -> None:
        self.result, self.noise = result, noise
        self.metric, self.gain = result.primary[1], result.design.gain

    @cached_property
    def table(self) -> pd.DataFrame:
        """planning.csv. It has the columns `gain` and `power` only with a `gain`."""
        run_count, test_size = self.noise.measured
        run_counts = sorted({run_count, *_RUN_COUNTS}) if run_count > 1 else [1]
        if self.result.terms.runs != "runs":  # the replicates are test items
            run_counts = [run_count * factor for factor in _TEST_SIZE_FACTORS]
        test_sizes = sorted({test_size * factor for factor in _TEST_SIZE_FACTORS})
        designs = [Design(*sizes) for sizes in product(run_counts, test_sizes)]
        table = pd.DataFrame(designs)
        table.insert(0, "extrinsic", self.metric)
        table["test_size"] = table["test_size"].astype("Int64").replace(0, pd.NA)
        table["min_difference"] = list(map(self.noise.solve_min_gain, designs))
        if self.gain:
            powers = [self.noise.compute_power(self.gain, design) for design in designs]
            return table.assign(gain=self.gain, power=powers)
        return table

    def _format_design(self, design: Design) -> str:
        parts = []
        if design.run_count > 1:
            parts.append(f"{design.run_count:,} {self.result.terms.runs} of each system")
        if design.test_size:
            parts.append(f"{design.test_size:,} {self.result.terms.segments}")
        return " on ".join(parts)

    def _format_gain(self, size: str) -> str:
        size = self.result.format_amount(self.metric, size)
        return f"a difference of {size} in {self.result.get_label(self.metric)}"

    def describe_needs(self) -> str:
        """Say in one sentence what detects `gain` or, without one, what this size detects."""
        noise, measured = self.noise, self.noise.measured
        if not self.gain:
            size = format_number(noise.solve_min_gain(measured))
            return (
                f"With {self._format_design(measured)}, a test of two systems detects "
                f"{self._format_gain(size)} four times out of five. `--gain` gives the size of the "
                "experiment that detects another."
            )
        goal = f"To detect {self._format_gain(f'{self.gain:g}')} four times out of five"
        if (power := noise.compute_power(self.gain, measured)) >= POWER:
            return (
                f"{goal}, this table's {self._format_design(measured)} are enough: their power is "
                f"{'over 99' if power > 0.99 else round(100 * power)} %."
            )
        designs = [noise.find_run_count(self.gain), noise.find_test_size(self.gain)]
        if not any(designs):
            designs = [noise.find_scaled_design(self.gain)]
        choices = [
            design
            if design.test_size == measured.test_size
            else design._replace(test_size=_round_up(design.test_size))
            for design in designs
            if design
        ]
        if not choices:
            return f"{goal} would take an experiment thousands of times the size of this one."
        return f"{goal}, you need about {', or '.join(map(self._format_design, choices))}."

    def describe_limits(self) -> str:
        """Name the source of noise that the table does not show, if there is one."""
        if self.noise.measured.run_count == 1:
            return (
                "With one run of each system, the noise between runs is unknown: the comparisons "
                "and the plan hold for these trained models, not for their methods."
            )
        if not self.noise.measured.test_size and self.result.terms.runs == "runs":
            return (
                "Without the score of each test segment (`--segment` or `--reference`), the "
                "comparisons and the plan hold for this test set only."
            )
        return ""

    def list_sentences(self) -> list[str]:
        return [text for text in (self.describe_needs(), self.describe_limits()) if text]


def create_plan(result: ExperimentResult) -> Plan | None:
    """Return None if the scores do not show their noise."""
    return Plan(result, result.noise) if result.noise else None
