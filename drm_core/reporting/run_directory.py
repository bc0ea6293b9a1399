"""Deciding whether a run may write to a directory, and moving its files there."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from drm_core.parameters.migration import FORMAT_VERSION
from drm_core.parameters.text import StudyDumper
from drm_core.pipeline.tasks import hash_file
from drm_core.reporting.answer import ANSWER_FILE
from drm_core.reporting.provenance import MACHINE_PARAMETERS
from drm_core.reporting.run_record import (
    PARAMETERS_FILE,
    RECORD_FILE,
    REPORT_FILE,
    RunRecord,
    read_record,
)
from drm_core.utils.errors import InputError
from drm_core.utils.transaction import lock_directory, replace_files

# The names of a run's files are known only after the work, so the checks use patterns.
# A file that matches none of them is never deleted.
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
    return yaml.dump(values, Dumper=StudyDumper, sort_keys=False, allow_unicode=True)


def check_writable(directory: Path, remedy: str) -> None:
    """Creates nothing: a missing directory is tested at its nearest existing ancestor."""
    try:
        existing = next(filter(Path.exists, [directory, *directory.absolute().parents]))
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write to {directory}: {error.strerror}. {remedy}") from None


def _list_output_files(directory: Path) -> list[Path]:
    """Return the existing files that a run in `directory` could replace or delete."""
    return sorted({path for pattern in _OUTPUT_PATTERNS for path in directory.glob(pattern)})


def check_input_paths(directory: Path, input_paths: Iterable[Path]) -> None:
    """Raise if a run in `directory` could replace one of `input_paths`, or a file inside one.

    The params.yml that drm wrote there is exempt while it is unedited: running it repeats the run.
    """
    previous = read_record(directory)
    outputs = {path.resolve() for path in [directory, *_list_output_files(directory)]}
    if previous and PARAMETERS_FILE in previous.files:
        path, digest = directory / PARAMETERS_FILE, previous.files[PARAMETERS_FILE]
        if path.is_file() and digest in (None, hash_file(path)):
            outputs.discard(path.resolve())
    # An input directory may contain the output directory, as in `--out RUN/comparison`.
    outputs |= {parent for path in outputs for parent in path.parents}
    outputs -= set(directory.resolve().parents)
    for path in input_paths:
        if path.resolve() in outputs:
            raise InputError(
                f"The results could replace their own input {path}, even with --overwrite. "
                f"Choose another directory with --out, or move the input out of {directory}."
            )


def check_directory(directory: Path, record: RunRecord, parameters: Mapping[str, Any]) -> None:
    """Raise unless `directory` is free, or has an unedited run of this study on these inputs."""
    previous = read_record(directory)
    if previous is None:
        if paths := _list_output_files(directory):
            raise DirectoryConflictError(
                directory, f"drm did not create {paths[0].relative_to(directory)}"
            )
    elif reason := _describe_conflict(directory, previous, record, parameters):
        raise DirectoryConflictError(directory, reason)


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
    """Replace the run in `directory` with the staged files, in one transaction."""
    files = {
        path.relative_to(staging_directory).as_posix(): hash_file(path)
        for path in sorted(staging_directory.rglob("*"))
        if path.is_file()
    }
    with lock_directory(directory):
        previous = read_record(directory)
        previous_files = previous.files if previous else {}
        if not overwrite:  # again, since the directory may have changed during the work
            check_directory(directory, record, parameters)
            for name in files.keys() - previous_files:
                if (directory / name).exists():
                    raise DirectoryConflictError(directory, f"drm did not create {name}")
        if previous and record.origin == PARAMETERS_FILE:
            record = record.model_copy(update={"origin": previous.origin})
        record_text = record.model_copy(update={"files": files}).model_dump_json(indent=1)
        (staging_directory / RECORD_FILE).write_text(record_text, encoding="utf-8")
        # The report is last, so that even before a recovery it never stands beside other tables.
        names = [RECORD_FILE, *sorted(files, key=lambda name: name == REPORT_FILE)]
        obsolete_names = [
            name for name in _list_deletable_files(directory, previous_files) if name not in files
        ]
        replace_files(staging_directory, directory, names, obsolete_names)


def _list_deletable_files(directory: Path, recorded: Mapping[str, str | None]) -> Iterator[str]:
    """Yield the recorded output files. One behind a link to elsewhere must match its digest."""
    for path in _list_output_files(directory):
        name = path.relative_to(directory).as_posix()
        if name in recorded and path.is_file():
            is_inside = path.parent.resolve().is_relative_to(directory.resolve())
            if is_inside or hash_file(path) == recorded[name]:
                yield name
