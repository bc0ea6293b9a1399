"""Deciding whether a run may write to a directory, and moving its files there."""

import tempfile
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from drm_core.pipeline.tasks import hash_file
from drm_core.reporting.answer import ANSWER_FILE
from drm_core.reporting.provenance import MACHINE_PARAMETERS
from drm_core.reporting.run_record import (
    FORMAT_VERSION,
    PARAMETERS_FILE,
    RECORD_FILE,
    REPORT_FILE,
    RunRecord,
    read_record,
)
from drm_core.utils.errors import InputError

# The names of a run's files are known only after the work, so the first check uses patterns.
_OUTPUT_PATTERNS = (
    REPORT_FILE,
    PARAMETERS_FILE,
    ANSWER_FILE,
    "methods.tex",
    "references.bib",
    "tables/*.csv",
    "tables/*.tex",
    "figures/*.png",
    "figures/*.pdf",
    "notebooks/*.ipynb",
    "translations/*.[0-9]*.txt",
    "translations/reference*.txt",
    "translations/detokenised/*.txt",
)


class DirectoryConflictError(InputError):
    def __init__(self, directory: Path, reason: str) -> None:
        super().__init__(
            f"Refusing to write to {directory}: {reason}. "
            "Choose another directory with --out, or replace it with --overwrite."
        )


def format_parameters(parameters: Mapping[str, Any]) -> str:
    """Return the text of params.yml."""
    values = {"format_version": FORMAT_VERSION, **parameters}
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def check_writable(directory: Path, remedy: str) -> None:
    """Creates nothing: a missing directory is tested at its nearest existing ancestor."""
    try:
        existing = next(filter(Path.exists, [directory, *directory.absolute().parents]))
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write to {directory}: {error.strerror}. {remedy}") from None


def is_output_path(path: Path, directory: Path) -> bool:
    """Whether a run that writes to `directory` could replace `path`."""
    path, directory = path.resolve(), directory.resolve()
    if not path.is_relative_to(directory):
        return False
    name = path.relative_to(directory).as_posix()
    return path == directory or any(fnmatch(name, pattern) for pattern in _OUTPUT_PATTERNS)


def check_directory(
    directory: Path, record: RunRecord, parameters: Mapping[str, Any]
) -> RunRecord | None:
    """Raise unless `directory` is free, or has an unedited run of this study on these inputs."""
    previous = read_record(directory)
    if previous is None:
        for path in (path for pattern in _OUTPUT_PATTERNS for path in directory.glob(pattern)):
            raise DirectoryConflictError(
                directory, f"drm did not create {path.relative_to(directory)}"
            )
    elif reason := _describe_conflict(directory, previous, record, parameters):
        raise DirectoryConflictError(directory, reason)
    return previous


def _describe_conflict(
    directory: Path, previous: RunRecord, record: RunRecord, parameters: Mapping[str, Any]
) -> str | None:
    if previous.format_version == 1:
        return "it holds results of format version 1, which has no hashes to detect your edits"
    if previous.kind != record.kind:
        return f"it holds a finished {previous.kind}"
    if previous.inputs != record.inputs:
        names = sorted({name for name, _ in previous.inputs.items() ^ record.inputs.items()})
        return f"it holds results for other data (`{'`, `'.join(names)}`)"
    for name, digest in previous.files.items():
        if (directory / name).is_file() and hash_file(directory / name) != digest:
            return f"{name} has been edited since drm wrote it"
    is_same_study = record.origin in (previous.origin, PARAMETERS_FILE)
    if not (is_same_study or _has_parameters(directory, parameters)):
        return f"it holds another study, from {previous.origin or 'the command line'}"
    return None


def _has_parameters(directory: Path, parameters: Mapping[str, Any]) -> bool:
    path = directory / PARAMETERS_FILE
    stored = yaml.safe_load(path.read_bytes()) if path.is_file() else {}
    names = parameters.keys() - MACHINE_PARAMETERS
    return all(stored.get(name) == parameters[name] for name in names)


def publish_run(
    staging_directory: Path,
    directory: Path,
    record: RunRecord,
    parameters: Mapping[str, Any],
    overwrite: bool,
) -> None:
    """Move the staged files into `directory`, in place of those that an earlier run wrote."""
    files = {
        path.relative_to(staging_directory).as_posix(): hash_file(path)
        for path in sorted(staging_directory.rglob("*"))
        if path.is_file()
    }
    try:  # again, since the directory may have changed during the work
        previous = check_directory(directory, record, parameters)
        for name in files.keys() - (previous.files if previous else {}):
            if (directory / name).exists():
                raise DirectoryConflictError(directory, f"drm did not create {name}")
    except DirectoryConflictError:
        if not overwrite:
            raise
        previous = read_record(directory)
    if previous and record.origin == PARAMETERS_FILE:
        record = record.model_copy(update={"origin": previous.origin})
    record_text = record.model_copy(update={"files": files}).model_dump_json(indent=1)
    (staging_directory / RECORD_FILE).write_text(record_text, encoding="utf-8")

    # In this order, a kill never leaves a file that differs from the record, nor a report without
    # its tables.
    for name in sorted(previous.files if previous else [], key=lambda name: name != REPORT_FILE):
        if (directory / name).resolve().is_relative_to(directory.resolve()):
            (directory / name).unlink(missing_ok=True)
    for name in [RECORD_FILE, *sorted(files, key=lambda name: name == REPORT_FILE)]:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (staging_directory / name).replace(directory / name)
