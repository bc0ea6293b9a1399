"""Notebooks write no files: under `drm run` an output carries its files, for the run to save."""

import base64
from contextvars import ContextVar
from pathlib import Path
from typing import Any

ATTACHMENT = "application/vnd.drm.files+json"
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


def save_attachments(notebook: Any, directory: Path) -> None:
    """Move the files out of the outputs of `notebook` into `directory`."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            files = output.get("data", {}).pop(ATTACHMENT, {})
            write_files({name: base64.b64decode(data) for name, data in files.items()}, directory)
