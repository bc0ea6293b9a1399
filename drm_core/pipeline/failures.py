"""The errors of failed tasks."""

from pathlib import Path
from typing import NamedTuple

from drm_core.pipeline.context import get_name
from drm_core.pipeline.tasks import Task
from drm_core.utils.errors import InputError

_MAX_LISTED = 100


class TaskError(Exception):
    """One task failed. Unlike an InputError, it does not stop the independent tasks."""


class TaskFailure(NamedTuple):
    task: Task
    reason: str
    log_file: Path


class FailedTasksError(InputError):
    """Raised once every task that does not depend on `failures` has finished."""

    def __init__(self, failures: list[TaskFailure], task_count: int, skipped_count: int) -> None:
        self.failures = failures
        lines = [f"{len(failures)} of {task_count} tasks failed:"]
        for task, reason, log_file in failures[:_MAX_LISTED]:
            lines += [f"- {get_name(task)}: {reason}", f"  Log: {log_file}"]
        if len(failures) > _MAX_LISTED:
            lines.append(f"The others' logs are in {failures[0].log_file.parent}.")
        if skipped_count:
            lines.append(f"Dependent tasks that were skipped: {skipped_count}.")
        lines.append("Finished tasks are cached, so the next run computes only the others.")
        super().__init__("\n".join(lines))
