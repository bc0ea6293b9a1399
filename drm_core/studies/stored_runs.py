"""Loading a study from its file, and reopening a finished run on the data that it was made from."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Protocol, Self

from drm_core.parameters.base import read_study, resolve_path
from drm_core.reporting.run_record import (
    PARAMETERS_FILE,
    RECORD_FILE,
    REPORT_FILE,
    find_changed_inputs,
    recover_enclosing_run,
)
from drm_core.utils.errors import InputError


class Loadable(Protocol):
    """The part of BaseStudy that loading uses."""

    parameters: dict[str, Any]
    origin: str | Path | None

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self: ...

    def hash_inputs(self) -> dict[str, str]: ...


def _get_split_seed(values: Mapping[str, Any]) -> Any:
    return values.get("seed") if values.get("split_seed") is None else values["split_seed"]


def _has_code(directory: Path, values: Mapping[str, Any]) -> bool:
    """Return whether `directory` holds the module or a file that an experiment's `values` name."""
    module = str(values.get("evaluate") or "").partition(":")[0].partition(".")[0]
    command = values.get("command")
    names = [
        name for name in (command if isinstance(command, list) else []) if isinstance(name, str)
    ]
    files = [name for name in names if not Path(name).is_absolute()] + [f"{module}.py"]
    return any((directory / name).is_file() for name in files) or bool(
        module and (directory / module).is_dir()
    )


def load_with_overrides[Study: Loadable](
    create_study: Callable[[dict[str, Any]], Study],
    origin: str | Path | None,
    overrides: Mapping[str, Any],
    allow_changed_data: bool = False,
    swept_names: Collection[str] = (),
) -> Study:
    """`origin` is a bundled name or a YAML file. A run's params.yml needs the run's data.

    The data of the parameters `swept_names` differs by design, and is not checked.
    """
    path = resolve_path(Path(origin or ""))
    if path.name == PARAMETERS_FILE:
        recover_enclosing_run(path)
    values = read_study(origin) if origin else {}
    if path.is_file() and not values.get("directory") and _has_code(path.parent, values):
        values["directory"] = str(path.parent)
    is_run = path.name == PARAMETERS_FILE and any(
        (path.parent / name).is_file() for name in (RECORD_FILE, REPORT_FILE)
    )
    study = create_study(
        _apply_overrides(values, overrides, path.parent) if is_run else values | dict(overrides)
    )
    study.origin = path if path.is_file() else origin
    if is_run and not allow_changed_data:
        # Another seed asks for other splits, and generates another synthetic corpus.
        if _get_split_seed(study.parameters) == _get_split_seed(values):
            _check_data(study, path.parent, values, swept_names)
        elif swept_names:
            _check_data(study, path.parent, values, {*swept_names, "corpus"})
    return study


def open_run[Study: Loadable](
    study_type: type[Study], directory: str | Path, **overrides: Any
) -> Study:
    """Reopen a run directory of any format version, and check that its data is unchanged.

    `overrides` such as `source` and `cache_dir` say where things are now; None is ignored.
    Nothing is imported or computed, and the recorded `scheduler` and `jobs` are not used.
    """
    path = resolve_path(Path(directory)) / PARAMETERS_FILE
    recover_enclosing_run(path)
    if not path.is_file():
        raise InputError(f"{path.parent} is not the directory of a finished run: no {path.name}.")
    values = read_study(path)
    local = dict.fromkeys(values.keys() & {"scheduler", "jobs"})
    if values.get("cache_dir") and not Path(values["cache_dir"]).is_dir():
        local["cache_dir"] = None
    local |= {name: value for name, value in overrides.items() if value is not None}
    return load_with_overrides(study_type.from_values, path, local)


def _apply_overrides(
    values: dict[str, Any], overrides: Mapping[str, Any], directory: Path
) -> dict[str, Any]:
    """If `source` is overridden, the missing files that lay beside it are sought beside it."""
    old_source, new_source = values.get("source"), overrides.get("source")

    def locate(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [locate(name, item) for item in value]
        if not (isinstance(value, str) and Path(value).is_absolute()) or Path(value).exists():
            return value
        if old_source and new_source:
            relative = Path(value).relative_to(Path(old_source).absolute().parent, walk_up=True)
            if (moved := resolve_path(Path(new_source)).parent / relative).exists():
                return str(moved.resolve())
        raise InputError(
            f"The run in {directory} read `{name}` from {value}, which does not exist here. "
            f"Set the parameter `{name}` to its present location."
        )

    names = [name for name in values if name not in (*overrides, "cache_dir")]
    return values | {name: locate(name, values[name]) for name in names} | dict(overrides)


def _check_data(
    study: Loadable, directory: Path, stored: Mapping[str, Any], ignored_names: Collection[str]
) -> None:
    inputs = {
        name: digest
        for name, digest in study.hash_inputs().items()
        if stored.get(name) or name not in study.parameters  # such as a table's translations
    }
    if changed := [
        name for name in find_changed_inputs(directory, inputs) if name not in ignored_names
    ]:
        subject = "corpus" if {"source", "target", "corpus"} & set(changed) else "data"
        files = ", ".join(
            f"`{name}` ({study.parameters[name]})" if name in study.parameters else f"the {name}"
            for name in changed
        )
        raise InputError(
            f"The {subject} has changed since the run in {directory}, so its splits and results "
            f"would differ: {files}. Restore the original, or set the parameter to a copy of it. "
            "`drm run` with --overwrite starts a new run on the changed data."
        )
