"""Progress with an estimate of the time left: one line that updates, or a few lines in a log."""

import math
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from time import monotonic
from typing import Any, Self

QUIET_SECONDS = 2  # shorter work shows nothing
_REFRESH_SECONDS = 0.5
_MIN_LOG_SECONDS, _MAX_LOG_SECONDS = 15, 120


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _is_in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class Progress:
    """`task_counts` and `stage_seconds`, the expected total seconds of its tasks, go by stage."""

    def __init__(
        self, task_counts: Mapping[str, int], stage_seconds: Mapping[str, float] | None = None
    ) -> None:
        self.task_counts, self.stage_seconds = task_counts, stage_seconds or {}
        self.done_counts, self.done_seconds = Counter[str](), dict.fromkeys(task_counts, 0.0)
        self._start = self._last_advance = monotonic()
        self._next_update = self._start + QUIET_SECONDS
        self.failure_count = 0
        self._is_visible = False
        self._display: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if not self._is_visible:
            return
        if self._display:
            self._display.update({}, raw=True)  # so that a finished notebook shows only results
        elif sys.stderr.isatty():
            self._write("")
        if not (self._display or error_type):
            duration = format_duration(monotonic() - self._start)
            stages = list(self.task_counts)
            subject = stages[0] if len(stages) == 1 else f"{len(stages)} stages"
            print(f"Finished {subject} in {duration}.", file=sys.stderr)

    def advance(self, stage: str, seconds: float | None = None) -> None:
        """Count a finished task. `seconds` defaults to the time since the previous one."""
        now = monotonic()
        self.done_counts[stage] += 1
        self.done_seconds[stage] += now - self._last_advance if seconds is None else seconds
        self._last_advance = now

    def show(self, running_stages: Iterable[str]) -> None:
        if monotonic() < self._next_update:
            return
        stages = ", ".join(
            f"{stage} {self.done_counts[stage]}/{self.task_counts[stage]}"
            for stage in dict.fromkeys(running_stages)
        )
        elapsed = format_duration(monotonic() - self._start)
        failures = f", {self.failure_count} failed" if self.failure_count else ""
        self._write(f"{elapsed} elapsed{failures}{self._describe_time_left()}: {stages}")

    def estimate_seconds_left(self) -> tuple[float, bool]:
        """Return the estimate, and whether it covers every stage or is only a lower bound.

        A stage's remaining tasks take as long as its finished ones. A stage with none finished
        takes its expected time, scaled by how the others compared with theirs.
        """
        done, expected = self.done_counts, self.stage_seconds
        measured = [stage for stage in done if stage in expected]
        planned = sum(expected[stage] * done[stage] / self.task_counts[stage] for stage in measured)
        prior_weight = 0.1 * sum(expected.values()) + 1e-9  # the first tasks mostly time imports
        scale = (sum(map(self.done_seconds.__getitem__, measured)) + prior_weight) / (
            planned + prior_weight
        )
        work_left = sum(
            self.done_seconds[stage] / done[stage] * (count - done[stage])
            if done[stage]
            else scale * expected.get(stage, 0)
            for stage, count in self.task_counts.items()
        )
        parallelism = sum(self.done_seconds.values()) / max(self._last_advance - self._start, 1e-9)
        is_complete = all(done[stage] or stage in expected for stage in self.task_counts)
        return work_left / max(parallelism, 1), is_complete

    def _describe_time_left(self) -> str:
        seconds, is_complete = self.estimate_seconds_left()
        bound = "about" if is_complete else "at least"
        return f", {bound} {format_duration(seconds)} left" if seconds else ""

    def _write(self, line: str) -> None:
        self._is_visible, interval = True, _REFRESH_SECONDS
        if _is_in_notebook():  # JupyterLab shows standard error on red
            from IPython.display import display

            if self._display:
                self._display.update({"text/plain": line}, raw=True)
            else:
                self._display = display({"text/plain": line}, raw=True, display_id=True)
        elif sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{line[:width]:<{width}}", end="\r", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
            interval = min(max((monotonic() - self._start) / 2, _MIN_LOG_SECONDS), _MAX_LOG_SECONDS)
        self._next_update = monotonic() + interval
