"""A task is a pure function with its arguments. Its cache key covers both."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drm_core.io.limits import MAX_FILE_BYTES
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.fingerprint import compute_fingerprint


@dataclass(frozen=True)
class HashedArgument:
    """An argument for which the cache key holds `identity` in place of `value`."""

    value: Any
    identity: str = ""


class HashedPath(HashedArgument):
    """A path whose `identity` is the digest of its content."""


def hash_file(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_hashable(path: Path) -> None:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:  # its digest would take minutes
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes.")


def hash_path(path: Path) -> HashedPath:
    """Hash a file, or a directory with all its files."""
    check_hashable(path)
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, [path, *path.rglob("*")])):
        digest.update(f"{file.relative_to(path)} {hash_file(file)}\n".encode())
    return HashedPath(path, digest.hexdigest())


def _check_unchanged(argument: Any) -> None:
    if isinstance(argument, HashedPath) and hash_path(argument.value) != argument:
        raise InputError(f"{argument.value} changed while drm was running. Start it again.")


def hash_array(array: Array) -> HashedArgument:
    return HashedArgument(array, f"{array.dtype} {hashlib.sha256(array.tobytes()).hexdigest()}")


@dataclass(frozen=True)
class CacheReference:
    """What a worker gets in place of another task's result."""

    key: str
    fields: tuple[str, ...]


@dataclass(frozen=True)
class TaskOutput:
    """The result of a task, or with `result["name"]` a part of it."""

    task: Task
    fields: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> TaskOutput:
        return TaskOutput(self.task, (*self.fields, name))


class Task:
    def __init__(self, stage: str, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self.stage, self.function = stage, function
        self.needs: list[Task] = []
        self.arguments = map_leaves(self._replace_output, arguments)
        self.fingerprint = compute_task_fingerprint(function, self.arguments)
        code = [function.__module__, function.__name__, self.fingerprint]
        description = json.dumps([code, self.arguments], default=_describe_argument)
        self.key = hashlib.sha256(description.encode()).hexdigest()[:32]

    def _replace_output(self, leaf: Any) -> Any:
        if not isinstance(leaf, TaskOutput):
            return leaf
        self.needs.append(leaf.task)
        return CacheReference(leaf.task.key, leaf.fields)


def create_task(stage: str, function: Callable[..., Any], /, **arguments: Any) -> TaskOutput:
    """Arguments are JSON values, HashedArguments and TaskOutputs, in lists, tuples and dicts."""
    # Binding checks the names now, and makes the key independent of their order.
    arguments = dict(inspect.signature(function).bind(**arguments).arguments)
    return TaskOutput(Task(stage, function, arguments))


def call_function(
    function: Callable[..., Any], arguments: Any, load: Callable[[CacheReference], Any]
) -> Any:
    """Call `function`, with `load` resolving each CacheReference among its arguments."""

    def resolve(leaf: Any) -> Any:
        if isinstance(leaf, CacheReference):
            return load(leaf)
        return leaf.value if isinstance(leaf, HashedArgument) else leaf

    value = function(**map_leaves(resolve, arguments))
    map_leaves(_check_unchanged, arguments)
    return value


def _describe_argument(leaf: CacheReference | HashedArgument) -> dict[str, Any]:
    return (
        {"result": [leaf.key, leaf.fields]}
        if isinstance(leaf, CacheReference)
        else {"is": leaf.identity}
    )


def compute_task_fingerprint(function: Callable[..., Any], arguments: Any) -> str:
    """A record's methods run in the task, though its function may know only their protocol."""
    modules = {function.__module__, *_find_record_modules(arguments)}
    return " ".join(map(compute_fingerprint, sorted(modules)))


def _find_record_modules(value: Any) -> Iterator[str]:
    """Yield the module of every NamedTuple in a nested argument."""
    if hasattr(value, "_fields"):
        yield type(value).__module__
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, dict | list | tuple):
                yield from _find_record_modules(item)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: map_leaves(function, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_leaves(function, item) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    return function(value)
