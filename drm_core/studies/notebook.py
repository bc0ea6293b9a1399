"""The set-up call of every notebook: from its parameters cell to a loaded study."""

from collections.abc import Collection, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, cast, get_args

from IPython import get_ipython
from IPython.display import display

from drm_core.experiment.storage import StoredResults
from drm_core.parameters.base import describe_unknown_parameter, read_study
from drm_core.parameters.text import walk_types
from drm_core.reporting.output_files import RESULTS_DIRECTORY, find_report_directory
from drm_core.reporting.text import show_note
from drm_core.studies.base import BaseStudy
from drm_core.studies.notebook_session import get_session, is_in_jupyterlab, scroll_to_output
from drm_core.studies.parameter_cell import find_parameter_names
from drm_core.studies.stored_runs import open_run
from drm_core.utils.errors import InputError

_FILE_PARAMETER = "params"
_DATA_PARAMETERS = {"corpus", "source", "target", "tune_source", "test_source", "segments"}
_DATA_PARAMETERS |= {"source_treebank", "target_treebank", "table", "runs", "evaluate", "command"}
_MODEL_SUFFIXES = "parser_model", "encoder"  # of parameters that take a name or a directory
_MAX_LISTED_VALUES = 12


def _parse_none(value: Any) -> Any:
    return None if isinstance(value, str) and value in ("null", "None") else value


def _describe_origin(study: BaseStudy, file: Any, overrides: Mapping[str, Any]) -> str:
    origin = f"Opened the {study.kind}" + (f" `{file}`" if file else "")
    assignments = [f"`{name} = {value}`" for name, value in overrides.items() if value is not None]
    if len(assignments) > _MAX_LISTED_VALUES:
        return f"{origin} from {len(overrides)} parameters."
    return f"{origin}{' with ' if assignments else ''}{', '.join(assignments)}."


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

    In the kernel of a report, this returns the study's stored results, and reads nothing else.
    """
    if directory := find_report_directory():
        return cast(StudyType, StoredResults(directory / RESULTS_DIRECTORY))
    shell = get_ipython()
    parameters = study_type.parameter_model.model_fields
    valid_names = [*parameters, *options, _FILE_PARAMETER, "format_version"]
    session = get_session(shell)
    session.parameter_names = valid_names
    history = shell.history_manager.input_hist_parsed
    cell_names, injected_names = find_parameter_names(history, session.tagged_sources)
    for name in [*cell_names, *injected_names, *options]:
        if name not in valid_names:
            raise InputError(describe_unknown_parameter(name, valid_names))
        if name not in shell.user_ns:
            raise InputError(f"`{name}` has no value. Set it in the parameters cell, and run that.")
    # Under papermill, the working directory is already the command line's.
    if is_in_jupyterlab() or not injected_names:
        session.change_to_project_directory()

    values = {name: _parse_none(shell.user_ns[name]) for name in cell_names + injected_names}
    shell.user_ns.update({name: values.pop(name) for name in options if name in values})
    for name, parameter in parameters.items():
        is_path = Path in walk_types(parameter.annotation) or name.endswith(_MODEL_SUFFIXES)
        if is_path and name in values:
            values[name] = session.locate_paths(name, values[name])
    file = values.pop(_FILE_PARAMETER, None)
    if Path(str(file)).suffix:  # a bundled study's name has none
        file = session.locate_paths(_FILE_PARAMETER, file)
    run_directory = session.locate_paths("run_folder", _parse_none(run_directory))
    for path in (file, run_directory):
        if not isinstance(path, str | Path | None):
            raise InputError(f"Expected a study's name or a path in quotes, not {path!r}.")
    file = Path(file).expanduser() if file else None
    injected_file = read_study(file) if file and _FILE_PARAMETER in injected_names else {}
    nullable_names = {  # None is a value of these, and differs from their default
        name
        for name, field in parameters.items()
        if field.default is not None and NoneType in get_args(field.annotation)
    }
    overrides = {
        name: value
        for name, value in values.items()
        if name in injected_names
        or (name not in injected_file and (value is not None or name in nullable_names))
    }
    if not (file or run_directory or overrides.keys() & _DATA_PARAMETERS):
        file, overrides = (
            (default, overrides) if isinstance(default, str) else (None, {**default, **overrides})
        )

    scroll_to_output()  # progress appears in this cell and the next
    if run_directory:
        study = open_run(study_type, run_directory, **overrides)
    else:
        study = study_type.load(file, **overrides)
        study.check_inputs()
    origin = _describe_origin(study, run_directory or file, overrides)
    display(show_note(origin, *getattr(study, "notes", [])))
    return study
