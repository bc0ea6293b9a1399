"""The set-up call of every notebook: from its parameters cell to a loaded study."""

import ast
import inspect
import os
import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, TracebackType
from typing import Any, get_args

from IPython import get_ipython
from IPython.display import display
from pydantic import BaseModel

from drm_core.reporting.attachment import REPORTED_STUDY
from drm_core.reporting.text import show_note
from drm_core.studies.base import BaseStudy
from drm_core.studies.parameters import describe_unknown_parameter, read_study
from drm_core.studies.stored_runs import open_run
from drm_core.utils.errors import InputError

# A kernel is not told a cell's tags, so cells are recognised by their first line.
PARAMETERS_MARKER = "# Parameters:"
_INJECTED_MARKER = "# Parameters"  # papermill's
_FILE_PARAMETER = "params"
_DATA_PARAMETERS = {"corpus", "source", "target", "tune_source", "test_source", "segments"}
_DATA_PARAMETERS |= {"source_treebank", "target_treebank", "table", "runs"}
_NOTEBOOK_DIRECTORIES = "notebooks", "lab"
_MAX_LISTED_VALUES = 12


def _find_assigned_names(source: str) -> list[str]:
    """Return the variables that `source` assigns at its top level. `_names` are the user's."""

    def visit(node: ast.AST) -> list[str]:
        if isinstance(node, ast.Name):
            return [node.id] if isinstance(node.ctx, ast.Store) else []
        if isinstance(node, ast.comprehension | ast.FunctionDef | ast.ClassDef | ast.Lambda):
            return []
        return [name for child in ast.iter_child_nodes(node) for name in visit(child)]

    try:
        return [name for name in visit(ast.parse(source)) if not name.startswith("_")]
    except SyntaxError:
        raise InputError("The parameters cell is not valid Python. Correct and run it.") from None


def _find_parameter_names(history: list[str]) -> tuple[list[str], list[str]]:
    """Return the names that the latest parameters cell assigned, and papermill's cell after it."""
    injected_names: list[str] = []
    for source in reversed(history):
        first_line = source.lstrip().partition("\n")[0].rstrip()
        if first_line.startswith(PARAMETERS_MARKER):
            return _find_assigned_names(source), injected_names
        if first_line == _INJECTED_MARKER and not injected_names:
            injected_names = _find_assigned_names(source)
    raise InputError(
        f"Run the parameters cell first. Its first line must begin with `{PARAMETERS_MARKER}`."
    )


def _describe_parameters(study_type: type[BaseStudy]) -> dict[str, bool]:
    """Map each parameter to whether None is a value that differs from its default."""
    arguments = inspect.signature(study_type).parameters
    if "settings" not in arguments:
        return dict.fromkeys(arguments, False)
    settings_type: type[BaseModel] = arguments["settings"].annotation
    return {
        name: field.default is not None and NoneType in get_args(field.annotation)
        for name, field in settings_type.model_fields.items()
    }


def _parse_none(value: Any) -> Any:
    return None if isinstance(value, str) and value in ("null", "None") else value


@cache
def _change_to_project_directory() -> None:
    """JupyterLab starts a kernel beside its notebook; commands run one directory above."""
    if Path.cwd().name in _NOTEBOOK_DIRECTORIES:
        os.chdir(Path.cwd().parent)


def _install_error_handler(shell: Any, parameter_names: Collection[str]) -> None:
    """Display an InputError as its message alone, with parameters in place of their flags."""

    def replace_flag(match: re.Match[str]) -> str:
        name = match[1].replace("-", "_")
        return f"`{name}`" if name in parameter_names else match[0]

    def show_error(
        shell: Any, error_type: type, error: Exception, traceback: TracebackType, **_: Any
    ) -> list[str]:
        message = re.sub(r"`?(?<![\w-])--([a-z][a-z-]*)`?", replace_flag, str(error))
        shell._showtraceback(error_type, error_type(message), [message])
        return [message]

    shell.set_custom_exc((InputError,), show_error)


def _describe_origin(study: BaseStudy, file: Any, overrides: Mapping[str, Any]) -> str:
    origin = f"Opened the {study.kind}" + (f" `{file}`" if file else "")
    assignments = [f"`{name} = {value}`" for name, value in overrides.items() if value is not None]
    if len(assignments) > _MAX_LISTED_VALUES:
        return f"{origin} from {len(overrides)} parameters."
    return f"{origin}{' with ' * bool(assignments)}{', '.join(assignments)}."


def load_study[StudyType: BaseStudy](
    study_type: type[StudyType],
    default: str | Mapping[str, Any],
    *,
    options: Collection[str] = (),
    run_directory: str | Path | None = None,
) -> StudyType:
    """Load the study that the notebook's parameters cell and papermill's injected cell describe.

    The parameter `params` names a bundled study or a YAML file, which the other parameters
    override. In the parameters cell, None leaves a parameter unset. `default`, a bundled study or
    parameter values, applies only if no parameter names a file or any data. `options` are
    variables of the parameters cell that the notebook itself reads. A finished `run_directory`
    takes the place of `params`.
    """
    shell = get_ipython()
    none_is_value = _describe_parameters(study_type)
    valid_names = [*none_is_value, *options, _FILE_PARAMETER, "format_version"]
    if (reported_study := REPORTED_STUDY.get()) is None:
        _install_error_handler(shell, valid_names)
    cell_names, injected_names = _find_parameter_names(shell.history_manager.input_hist_parsed)
    for name in [*cell_names, *injected_names]:
        if name not in valid_names:
            raise InputError(describe_unknown_parameter(name, valid_names))
    if reported_study is not None:
        return reported_study
    # Under papermill, the working directory is already the command line's.
    if "JPY_SESSION_NAME" in os.environ or not injected_names:
        _change_to_project_directory()

    values = {name: _parse_none(shell.user_ns.get(name)) for name in cell_names + injected_names}
    shell.user_ns.update({name: values.pop(name) for name in options if name in values})
    file = values.pop(_FILE_PARAMETER, None)
    run_directory = _parse_none(run_directory)
    for path in (file, run_directory):
        if not isinstance(path, str | Path | None):
            raise InputError(f"Expected a study's name or a path in quotes, not {path!r}.")
    file = Path(file).expanduser() if file else None
    injected_file = read_study(file) if file and _FILE_PARAMETER in injected_names else {}
    overrides = {
        name: value
        for name, value in values.items()
        if name in injected_names
        or (name not in injected_file and (value is not None or none_is_value.get(name)))
    }
    if not (file or run_directory or overrides.keys() & _DATA_PARAMETERS):
        file, overrides = (
            (default, overrides) if isinstance(default, str) else (None, {**default, **overrides})
        )

    if run_directory:
        study = open_run(study_type, run_directory, **overrides)
    else:
        study = study_type.load(file, **overrides)
        study.check_inputs()
    origin = _describe_origin(study, run_directory or file, overrides)
    display(show_note(origin, *getattr(study, "notes", [])))
    return study
