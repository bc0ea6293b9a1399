"""Results in a directory, for another process to read. Nothing is pickled."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from drm_core.experiment.result import ExperimentResult
from drm_core.utils.serialisation import read_value, write_value

_MANIFEST, _RESULT_KEY = "results.json", "ExperimentResult"
_FIELDS = [field.name for field in fields(ExperimentResult)]
# These are stored if they have been computed.
_DERIVED_TABLES = ["effect_table", "power", "win_rates", "rank_tables", "differences"]


def _encode_results(value: Any) -> Any:
    if isinstance(value, ExperimentResult):
        state = {n: item for n, item in vars(value).items() if n in _FIELDS + _DERIVED_TABLES}
        return {_RESULT_KEY: _encode_results(state)}
    return _map_fields(_encode_results, value)


def _decode_results(value: Any) -> Any:
    if not (isinstance(value, dict) and list(value) == [_RESULT_KEY]):
        return _map_fields(_decode_results, value)
    state = _decode_results(value[_RESULT_KEY])
    result = ExperimentResult(**{name: state.pop(name) for name in _FIELDS})
    vars(result).update(state)
    return result


def _map_fields(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: function(item) for name, item in value.items()}
    return value._make(map(function, value)) if hasattr(value, "_make") else value


def save_results(results: Mapping[str, Any], directory: Path) -> None:
    """The values are ExperimentResults, or anything that a task may return."""
    directory.mkdir()
    node = write_value(_encode_results(dict(results)), directory, [])
    (directory / _MANIFEST).write_text(json.dumps(node["fields"]), encoding="utf-8")


class StoredResults:
    """Has an attribute for each value that `save_results` wrote, and reads it on first use."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._nodes = json.loads((directory / _MANIFEST).read_bytes())

    def __getattr__(self, name: str) -> Any:
        if name not in self._nodes:
            raise AttributeError(f"The stored results have no `{name}`.")
        vars(self)[name] = _decode_results(read_value(self._nodes[name], self._directory))
        return vars(self)[name]
