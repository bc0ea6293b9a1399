"""A user's function or command as the system of an experiment, and the form of its results."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drm_core.pipeline.commands import RESULT_PLACEHOLDER, hash_command, list_placeholders
from drm_core.pipeline.failures import TaskError
from drm_core.pipeline.resources import Resources
from drm_core.pipeline.tasks import TaskOutput
from drm_core.pipeline.user_tasks import Converter, create_command_task, create_function_task
from drm_core.utils.errors import InputError
from drm_core.utils.fingerprint import compute_fingerprint
from drm_core.utils.imported_code import find_library_directory
from drm_core.utils.user_code import ImportPath

TRANSLATIONS = "translations"
_MAX_MAGNITUDE = 1e30  # the statistics take fourth powers of a ratio of two metrics


class ResultForm(NamedTuple):
    """What every result must have."""

    metrics: Sequence[str]
    translation_count: int | None = None  # set if it must have `translations`


def _convert_scores(value: Any) -> Any:
    """Return a float, or an array of them; None for any other value."""
    items = value if isinstance(value, list) else [value]
    if not (items and all(isinstance(item, int | float) for item in items)):
        return None
    return np.array(value, float) if isinstance(value, list) else float(value)


def convert_result(result: Any, form: ResultForm) -> dict[str, Any]:
    """Return the result's numbers, lists of numbers and translations, or raise TaskError."""
    if not isinstance(result, dict):
        raise TaskError(f"returned {result!r:.60}, not a mapping from metrics to scores")
    scores = {name: _convert_scores(value) for name, value in result.items()}
    converted = {name: value for name, value in scores.items() if value is not None}
    if (count := form.translation_count) is not None:
        lines = result.get(TRANSLATIONS)
        if not (isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
            raise TaskError(f"returned no list of strings as {TRANSLATIONS!r}")
        if len(lines) != count:
            raise TaskError(f"returned {len(lines):,} translations of {count:,} test sentences")
        converted[TRANSLATIONS] = [" ".join(line.split()) for line in lines]
    for name in form.metrics:
        if name in result and name not in converted:
            raise TaskError(
                f"returned {result[name]!r:.60} as {name!r}, not a number or a list of numbers"
            )
    check_scores(converted, form.metrics)
    return converted


def check_scores(result: Mapping[str, Any], metrics: Sequence[str]) -> None:
    for name in metrics:
        if name not in result:
            raise TaskError(
                f"returned no {name!r}, only {', '.join(map(repr, result)) or 'other values'}"
            )
        if not np.isfinite(result[name]).all():
            raise TaskError(f"returned NaN or infinity in {name!r}")
        if np.abs(result[name]).max() > _MAX_MAGNITUDE:
            raise TaskError(f"returned a value above {_MAX_MAGNITUDE:g} in {name!r}")


def create_planner(
    code: str | Sequence[str],
    directory: Path,
    inputs: Sequence[Path],
    form: ResultForm,
    timeout: float | None,
    resources: Resources,
) -> Callable[[Mapping[str, Any]], TaskOutput]:
    """Return a function that plans one call of `code`: `module:function`, or a command."""
    # The metrics are no part of the key, so that another analysis of the results computes nothing.
    identity = f"{compute_fingerprint(__name__)} {form.translation_count}"
    convert = Converter(partial(convert_result, form=form), identity)
    options: dict[str, Any] = {"timeout": timeout, "resources": resources, "convert": convert}
    if isinstance(code, str):
        function = ImportPath(code, str(directory)).add_digest()
        return partial(create_function_task, "evaluate", function, inputs=inputs, **options)
    command = hash_command(code, directory, inputs)
    if RESULT_PLACEHOLDER not in list_placeholders(command):
        raise InputError("`command` needs the argument {output}: the file for its scores, as JSON.")
    return partial(create_command_task, "command", command, **options)


def find_import_path(function: Callable[..., Any]) -> tuple[str | None, Path | None]:
    """Return `module:name` and the directory to import it from; None if it cannot be imported."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    name, file = getattr(function, "__name__", ""), getattr(module, "__file__", None)
    if not (
        module
        and file
        and module.__name__ != "__main__"
        and getattr(module, name, None) is function
    ):
        return None, None
    depth = module.__name__.count(".") + (Path(file).name == "__init__.py")
    is_installed = find_library_directory(Path(file))
    return f"{module.__name__}:{name}", None if is_installed else Path(file).absolute().parents[
        depth
    ]
