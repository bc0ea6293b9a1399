"""Tasks that run a user's function or command.

`values` are JSON values, HashedArguments, TaskOutputs or OUTPUT_DIRECTORY. The cache key covers
them and the user's code, but not `timeout` (in seconds) or `resources`.
`output[DIRECTORY_FIELD]` and `output[LOG_FIELD]` are the stored directory and log.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from drm_core.pipeline.commands import RESULT_PLACEHOLDER, Command, list_placeholders, run_command
from drm_core.pipeline.context import UserTask
from drm_core.pipeline.function_process import run_function
from drm_core.pipeline.input_files import hash_inputs
from drm_core.pipeline.resources import DEFAULT_RESOURCES, Resources
from drm_core.pipeline.tasks import HashedArgument, TaskOutput
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath


class Converter(NamedTuple):
    """Turns a result into the value to cache, or raises TaskError, so that it is not cached."""

    function: Callable[[Any], Any]
    identity: str  # for the cache key

    def __call__(self, result: Any) -> Any:
        return self.function(result)


def hash_import_path(path: str, directory: Path | None = None) -> HashedArgument:
    """`module:name` enters a cache key with all the code that its module imports."""
    located = ImportPath(path, str(directory or Path.cwd())).add_digest()
    return HashedArgument(located, f"{path} {located.digest}")


def create_function_task(
    stage: str,
    function: ImportPath,
    values: Mapping[str, Any],
    *,
    inputs: Iterable[str | Path] = (),
    timeout: float | None = None,
    resources: Resources = DEFAULT_RESOURCES,
    convert: Converter | None = None,
) -> TaskOutput:
    """Call `function(**values)` in `function.directory`. NumPy results become JSON values.

    `inputs` are the files and directories that it reads.
    """
    function = function if function.digest else function.add_digest()
    files = hash_inputs(inputs, Path(function.directory))
    code = {
        "function": HashedArgument(function, f"{function.path} {function.digest}"),
        "inputs": HashedArgument(files, files.digest),
    }
    return _create_task(stage, run_function, code, values, timeout, resources, convert)


def create_command_task(
    stage: str,
    command: Command,
    values: Mapping[str, Any],
    *,
    timeout: float | None = None,
    resources: Resources = DEFAULT_RESOURCES,
    convert: Converter | None = None,
) -> TaskOutput:
    """Run `command`, with each `{name}` in its arguments replaced by `values[name]`."""
    if RESULT_PLACEHOLDER in values:
        raise InputError(f"The name `{RESULT_PLACEHOLDER}` is reserved for a command's result.")
    if unknown_names := list_placeholders(command) - {RESULT_PLACEHOLDER, *values}:
        raise InputError(
            f"`command` contains {{{min(unknown_names)}}}, which is not one of "
            f"{', '.join([*values, RESULT_PLACEHOLDER])}. Write a literal brace twice."
        )
    code = HashedArgument(command, command.digest)
    return _create_task(stage, run_command, {"command": code}, values, timeout, resources, convert)


def name_task(output: TaskOutput, name: str) -> TaskOutput:
    """Set the name by which an error identifies a user's task."""
    assert isinstance(output.task, UserTask)
    output.task.name = name
    return output


def _create_task(
    stage: str,
    run: Callable[..., Any],
    code: dict[str, HashedArgument],
    values: Mapping[str, Any],
    timeout: float | None,
    resources: Resources,
    convert: Converter | None,
) -> TaskOutput:
    if timeout is not None and not timeout > 0:
        raise InputError(f"`timeout` must be a positive number of seconds, not {timeout}.")
    arguments: dict[str, Any] = {
        "values": dict(sorted(values.items())),
        "timeout": HashedArgument(timeout),
    }
    arguments["convert"] = HashedArgument(convert, convert.identity if convert else "")
    labels = [f"{n}={v!r}" for n, v in values.items() if isinstance(v, str | int | float | None)]
    name = f"{stage}({', '.join(labels)})" if labels else stage
    return TaskOutput(UserTask(stage, run, code | arguments, name, resources))
