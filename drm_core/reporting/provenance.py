"""What a reader needs to repeat a run, without any path of the machine that made it."""

import platform
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from drm_core.pipeline.tasks import check_hashable, hash_file
from drm_core.utils.fingerprint import get_library_version

_LIBRARIES = """drm numpy numba scipy pandas scikit-learn pingouin sacrebleu sacremoses sil-thot
    spacy stanza torch"""
MACHINE_PARAMETERS = {"jobs", "scheduler", "cache_dir"}


def _format_value(value: Any) -> str:
    """Format a parameter's value, with each absolute path reduced to its file name."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else str(value)


def _find_files(value: Any) -> list[Path]:
    """Return the files that a resolved parameter names, at any depth."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [path for item in items for path in _find_files(item)]
    is_file = isinstance(value, str) and Path(value).is_absolute() and Path(value).is_file()
    return [Path(value)] if is_file else []


def hash_parameter_files(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Map each parameter that names files to their SHA-256 digests, joined by spaces."""
    files = {name: paths for name, value in parameters.items() if (paths := _find_files(value))}
    for path in chain(*files.values()):
        check_hashable(path)
    return {name: " ".join(map(hash_file, paths)) for name, paths in files.items()}


def describe_provenance(
    parameters: Mapping[str, Any], digests: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """`digests` is for data that no parameter names as a file."""
    relevant = {
        name: value
        for name, value in parameters.items()
        if value not in (None, []) and name not in MACHINE_PARAMETERS
    }
    files = {
        f"{name}: {path.name}": hash_file(path)
        for name, value in relevant.items()
        for path in _find_files(value)
    }
    versions = {name: get_library_version(name) for name in _LIBRARIES.split()}
    formatted = {name: _format_value(value) for name, value in relevant.items()}
    return {
        "Parameters": pd.DataFrame(formatted.items(), columns=["parameter", "value"]),
        "Data": pd.DataFrame([*files.items(), *digests.items()], columns=["data", "SHA-256"]),
        "Versions": pd.DataFrame(
            [("python", platform.python_version()), *versions.items()],
            columns=["software", "version"],
        ),
    }
