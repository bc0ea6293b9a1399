"""A user's command: hashing the files that it runs and reads, and running it without a shell."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from string import Formatter
from tempfile import TemporaryDirectory
from typing import Any

from drm_core.pipeline.context import TaskContext
from drm_core.pipeline.failures import TaskError
from drm_core.pipeline.input_files import InputFiles, hash_inputs
from drm_core.pipeline.processes import create_exit_error, create_timeout_error, start_process
from drm_core.utils.errors import InputError
from drm_core.utils.imported_code import find_imported_code

RESULT_PLACEHOLDER = "output"


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]  # templates for `str.format`
    directory: Path  # the working directory
    program: Path
    inputs: InputFiles
    imports_digest: str

    @property
    def digest(self) -> str:
        return json.dumps([self.arguments, self.inputs.digest, self.imports_digest])

    def check_unchanged(self) -> None:
        self.inputs.check_unchanged()
        if _hash_imports(self.arguments, self.directory, self.inputs) != self.imports_digest:
            raise InputError(
                "A module that `command` imports changed while drm was running. Run it again."
            )

    def format_arguments(self, values: Mapping[str, Any]) -> list[str]:
        return [str(self.program), *(text.format_map(values) for text in self.arguments[1:])]


def hash_command(
    arguments: Sequence[str], directory: Path, inputs: Iterable[str | Path] = ()
) -> Command:
    """Hash the program, each argument that names a file, the code that a Python script imports,
    and the files or directories in `inputs`. Relative paths start at `directory`."""
    if isinstance(arguments, str) or not arguments:
        raise InputError(f"`command` must be a list of arguments, not {arguments!r}.")
    directory, name = directory.absolute(), arguments[0]
    if not (found := shutil.which(directory / name if "/" in name else name)):
        raise InputError(f"The program {name} of `command` does not exist or is not executable.")
    program = Path(found).absolute()
    names = [name for text in arguments[1:] for name in (text, text.partition("=")[2])]
    named_files = filter(Path.is_file, (directory / name for name in names))
    files = hash_inputs([program, *named_files, *inputs], directory)
    imports_digest = _hash_imports(arguments, directory, files)
    return Command(tuple(arguments), directory, program, files, imports_digest)


def list_placeholders(command: Command) -> set[str]:
    try:
        parts = [part for text in command.arguments[1:] for part in Formatter().parse(text)]
    except ValueError as error:
        raise InputError(f"In `command`, write a literal brace twice: {error}.") from None
    return {name for _, name, _, _ in parts if name is not None}


def _hash_imports(arguments: Sequence[str], directory: Path, inputs: InputFiles) -> str:
    """Hash the code that each Python script, and each module after `-m`, imports."""
    names = [name for flag, name in pairwise(arguments) if flag == "-m"]
    modules = [(f"{name}.__main__", directory) for name in names]  # and its parent, the module
    for script in (path.resolve() for path in inputs.digests if path.suffix == ".py"):
        if "." in script.stem or script.stem in sys.stdlib_module_names:
            raise InputError(
                f"Rename {script}: drm cannot follow the imports of a script whose name has a "
                "second dot or is that of a standard module."
            )
        modules.append((script.stem, script.parent))
    return " ".join(_hash_module(name, str(parent)) for name, parent in modules)


def _hash_module(name: str, directory: str) -> str:
    sys.path.insert(0, directory)  # as Python does for a script
    try:
        return find_imported_code(name, directory).digest
    finally:
        sys.path.remove(directory)


def run_command(
    command: Command,
    values: dict[str, Any],
    timeout: float | None,
    convert: Callable[[Any], Any] | None,
    context: TaskContext,
) -> Any:
    """Return the JSON value in the file `{output}`, or None if no argument names that file."""
    command.check_unchanged()
    with TemporaryDirectory() as temporary_directory, context.log_file.open("ab") as log:
        result_file = Path(temporary_directory, "output.json")
        arguments = command.format_arguments(values | {RESULT_PLACEHOLDER: result_file})
        with start_process(
            arguments, str(command.directory), context.environment, stdout=log, stderr=log
        ) as process:
            try:
                if exit_status := process.wait(timeout):
                    raise create_exit_error(exit_status)
            except subprocess.TimeoutExpired as error:
                raise create_timeout_error(timeout or error.timeout) from None
        command.check_unchanged()
        if RESULT_PLACEHOLDER not in list_placeholders(command):
            return None
        try:
            result = json.loads(result_file.read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise TaskError(f"wrote no valid JSON to {{output}}: {error}") from None
        return convert(result) if convert else result
