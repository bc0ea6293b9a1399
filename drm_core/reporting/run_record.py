"""The record in a run directory: which study and inputs wrote it, and each file's hash."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from drm_core.parameters.migration import FORMAT_VERSION
from drm_core.utils.errors import InputError
from drm_core.utils.transaction import recover_directory

RECORD_FILE, PARAMETERS_FILE, REPORT_FILE = ".drm-files.json", "params.yml", "report.html"
_SHA_256 = re.compile(r"\b[0-9a-f]{64}\b")


class RunRecord(BaseModel, frozen=True):
    format_version: Literal[1, 2, 3] = 3
    kind: str | None = None
    """`BaseStudy.kind`. Version 1 did not record it."""
    origin: str | None = None
    """The bundled study's name, or the study file's path relative to the run directory."""
    inputs: dict[str, str] = {}
    """`BaseStudy.hash_inputs`. Version 1 did not record them."""
    files: dict[str, str | None] = {}
    """The SHA-256 of each file that the run wrote. Version 1 recorded only the names."""


def recover_enclosing_run(path: Path) -> None:
    """Recover the run directory that `path` belongs to, if its update was interrupted."""
    for directory in path.absolute().parents[:3]:  # as deep as translations/detokenised/
        recover_directory(directory)


def hash_compared_runs(inputs_by_run: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Return a comparison's `inputs`: the runs' names and data, so it may follow their updates."""
    runs = sorted(f"{name} {sorted(inputs.items())}" for name, inputs in inputs_by_run.items())
    return {"runs": hashlib.sha256("\n".join(runs).encode()).hexdigest()}


def read_record(directory: Path) -> RunRecord | None:
    """Recover an interrupted update first. Return None if drm has not written to `directory`."""
    recover_directory(directory)
    path = directory / RECORD_FILE
    if not path.is_file():
        return None
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, list):
            return RunRecord(format_version=1, files=dict.fromkeys(content))
        return RunRecord.model_validate(content)
    except ValidationError, ValueError, TypeError:
        raise InputError(
            f"Cannot read {path}: it is damaged, or has a format newer than version "
            f"{FORMAT_VERSION}. Upgrade drm, or restore the file."
        ) from None


def find_changed_inputs(directory: Path, inputs: dict[str, str]) -> list[str]:
    """Return the names of the run's inputs whose digests differ from `inputs`."""
    record = read_record(directory)
    if record and record.format_version > 1:
        return [name for name, digest in record.inputs.items() if inputs.get(name) != digest]
    if not (directory / REPORT_FILE).is_file():
        return []
    # Version 1 has its digests only in the last table of the report that is headed "SHA-256".
    page = (directory / REPORT_FILE).read_text(encoding="utf-8")
    recorded = set(_SHA_256.findall(page.rpartition("SHA-256</th>")[2]))
    return [name for name, digest in inputs.items() if set(_SHA_256.findall(digest)) - recorded]
