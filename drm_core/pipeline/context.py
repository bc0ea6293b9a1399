"""What a task can request from the runner: resources, a log and an output directory."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drm_core.pipeline.resources import DEFAULT_RESOURCES, Resources
from drm_core.pipeline.tasks import CacheReference, Task

# Arguments that the worker supplies: an empty directory that is stored with the result, and the
# task's TaskContext.
OUTPUT_DIRECTORY = CacheReference("", ("output_directory",))
CONTEXT = CacheReference("", ("context",))


@dataclass(frozen=True)
class TaskContext:
    log_file: Path
    resources: Resources
    environment: dict[str, str]  # the variables that apply `resources` to a child process


class UserTask(Task):
    """A task that runs a user's code in a child process. `name` identifies it in an error."""

    def __init__(
        self,
        stage: str,
        function: Callable[..., Any],
        arguments: dict[str, Any],
        name: str,
        resources: Resources,
    ) -> None:
        super().__init__(stage, function, arguments | {"context": CONTEXT})
        self.name, self.resources = name, resources


def get_resources(task: Task) -> Resources:
    return task.resources if isinstance(task, UserTask) else DEFAULT_RESOURCES


def get_name(task: Task) -> str:
    return task.name if isinstance(task, UserTask) else task.stage
