"""Nested values as a JSON node plus .npy, Parquet, JSON and raw files. Nothing is pickled."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def write_value(value: Any, directory: Path, files: list[str]) -> dict[str, Any]:
    """Return the JSON node for `value`, and append the names of the new files to `files`."""
    is_text = isinstance(value, list) and all(isinstance(item, str) for item in value)
    flags = {}
    if isinstance(value, np.ndarray):
        if value.dtype.names and not value.dtype.isalignedstruct:
            flags["is_packed"] = True
        path = directory / f"{len(files)}.npy"
        np.save(path, np.ascontiguousarray(value), allow_pickle=False)
    elif hasattr(value, "to_parquet"):
        path = directory / f"{len(files)}.parquet"
        value.to_parquet(path)
    elif isinstance(value, bytes):
        path = directory / f"{len(files)}.bin"
        path.write_bytes(value)
    elif is_text:
        path = directory / f"{len(files)}.json"
        path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")
    elif isinstance(value, list):
        return {"items": [write_value(item, directory, files) for item in value]}
    elif isinstance(value, dict):
        return {
            "fields": {name: write_value(item, directory, files) for name, item in value.items()}
        }
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        record_type = [type(value).__module__, type(value).__name__]
        return write_value(value._asdict(), directory, files) | {"type": record_type}
    else:
        return {"scalar": value}
    files.append(path.name)
    return {"file": path.name, **flags}


def read_value(node: dict[str, Any], directory: Path) -> Any:
    if "scalar" in node:
        return node["scalar"]
    if "items" in node:
        return [read_value(item, directory) for item in node["items"]]
    if "fields" in node:
        fields = {name: read_value(item, directory) for name, item in node["fields"].items()}
        return _import_record_type(*node["type"])(**fields) if "type" in node else fields
    path = directory / node["file"]
    if path.name != node["file"]:
        raise ValueError(f"The manifest names {node['file']}, which is outside {directory}.")
    if path.suffix == ".bin":
        return path.read_bytes()
    if path.suffix == ".npy":
        # Copy-on-write: numba would compile everything a second time for read-only arrays.
        array = np.asarray(np.load(path, mmap_mode="c"))
        return array if node.get("is_packed") else array.view(_align_dtype(array.dtype))
    if path.suffix == ".parquet":
        import pandas as pd  # slow to import, and many tasks have no table

        return pd.read_parquet(path)
    return json.loads(path.read_bytes())


def _align_dtype(dtype: np.dtype) -> np.dtype:
    """.npy drops a record dtype's `align=True`, and to numba that makes it another type."""
    if not dtype.names:
        return dtype
    aligned = np.dtype([(name, dtype[name]) for name in dtype.names], align=True)
    return aligned if aligned == dtype else dtype


def _import_record_type(module: str, name: str) -> type:
    """A manifest from someone else must not be able to name code outside drm_core."""
    record_type = getattr(import_module(module), name) if module.startswith("drm_core.") else None
    if not (isinstance(record_type, type) and issubclass(record_type, tuple)):
        raise ValueError(
            f"The manifest names {module}.{name}, which is not a NamedTuple of drm_core."
        )
    return record_type
