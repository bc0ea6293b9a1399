"""Notebooks write no files: under `drm run` an output carries its files, for the run to save."""

import base64
import csv
import io
from contextvars import ContextVar
from pathlib import Path
from typing import Any

ATTACHMENT = "application/vnd.drm.files+json"
TABLE_ATTACHMENT = "application/vnd.drm.table+json"
TABLE_PATHS = "table_paths"  # the key of a saved table's files in its output's metadata
# The study whose report is executing its notebooks.
REPORTED_STUDY: ContextVar[Any] = ContextVar("reported_study", default=None)


def is_building_report() -> bool:
    return REPORTED_STUDY.get() is not None


def attach_files(files: dict[str, bytes]) -> dict[str, Any]:
    """Return the MIME bundle entry for `files`, whose keys are relative to the run directory."""
    return {ATTACHMENT: {name: base64.b64encode(data).decode() for name, data in files.items()}}


def write_files(files: dict[str, bytes], directory: Path) -> None:
    for name, data in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(data)


def _parse_header(csv_text: str) -> set[str]:
    return set(next(csv.reader(io.StringIO(csv_text)), []))


def save_table(directory: Path, name: str, csv_text: str, latex: str) -> list[str]:
    """Write a displayed table's files, and return the relative paths of its CSV and its LaTeX.

    The study's own CSV file of that `name` is never replaced. It may have more rows and columns;
    if it lacks a displayed column, the displayed table gets a second file.
    """
    csv_path, latex_path = f"tables/{name}.csv", f"tables/{name}.tex"
    if (directory / csv_path).exists():
        stored_text = (directory / csv_path).read_text(encoding="utf-8")
        if not _parse_header(csv_text) <= _parse_header(stored_text):
            csv_path = f"tables/{name}_displayed.csv"
    if not (directory / csv_path).exists():
        write_files({csv_path: csv_text.encode()}, directory)
    write_files({latex_path: latex.encode()}, directory)
    return [csv_path, latex_path]


def save_attachments(notebook: Any, directory: Path) -> None:
    """Move the files out of the outputs of `notebook` into `directory`."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            files = output.get("data", {}).pop(ATTACHMENT, {})
            write_files({name: base64.b64decode(data) for name, data in files.items()}, directory)
            if table := output.get("data", {}).pop(TABLE_ATTACHMENT, None):
                output.metadata[TABLE_PATHS] = save_table(directory, **table)
