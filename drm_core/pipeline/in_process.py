"""Running a few tasks in this process, for a command that must also work without a cache."""

from contextlib import suppress
from typing import Any

from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import Task, call_function


def compute_in_process(tasks: list[Task], store: Store) -> list[Any]:
    """A task may need the whole results of those before it."""
    values: dict[str, Any] = {}
    for task in tasks:
        if not store.has(task.key):
            values[task.key] = call_function(
                task.function, task.arguments, lambda need: values[need.key]
            )
            with suppress(OSError):
                store.save(task.key, values[task.key])
        if store.has(task.key):  # also when new: numba compiles anew for an array's stored form
            values[task.key] = store.load(task.key)
    return list(values.values())
