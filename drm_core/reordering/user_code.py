"""Estimators and feature functions that a params file names as `module:name`."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from drm_core.utils.errors import InputError


class ImportPath(NamedTuple):
    path: str  # module:name
    directory: str  # searched after `sys.path`

    @property
    def module_name(self) -> str:
        return self.path.partition(":")[0]

    def find_source(self) -> Path:
        """Return the module's file. This imports nothing, not even its parent packages."""
        package, *submodules = self.module_name.split(".")
        importlib.invalidate_caches()
        spec = self._find_local_package() or _find_installed_package(package)
        for name in submodules:
            locations = spec and spec.submodule_search_locations
            spec = PathFinder.find_spec(name, list(locations)) if locations else None
        if spec is None or spec.origin is None or not spec.has_location:
            raise InputError(
                f"Cannot import {self.path}: the module {self.module_name} is neither installed "
                f"nor in {self.directory}."
            )
        return Path(spec.origin)

    def _find_local_package(self) -> ModuleSpec | None:
        package = self.module_name.partition(".")[0]
        installed = PathFinder.find_spec(package)
        local = PathFinder.find_spec(package, [self.directory])
        return local if installed is None or installed == local else None

    @contextmanager
    def import_object(self) -> Iterator[Any]:
        """Import the object. Inside the context its module can import its siblings."""
        importlib.invalidate_caches()
        if self._find_local_package():  # a worker outlives an edit to the user's file
            sys.modules.pop(self.module_name, None)
        previous_setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        sys.path.append(self.directory)
        try:
            try:
                module = importlib.import_module(self.module_name)
                value = reduce(getattr, self.path.partition(":")[2].split("."), module)
            except (ImportError, AttributeError, SyntaxError) as error:
                raise InputError(f"Cannot import {self.path}: {error}.") from None
            yield value
        finally:
            sys.path.reverse()
            sys.path.remove(self.directory)
            sys.path.reverse()
            sys.dont_write_bytecode = previous_setting


def _find_installed_package(name: str) -> ModuleSpec | None:
    try:
        return PathFinder.find_spec(name) or find_spec(name)  # the latter finds editable installs
    except ValueError:  # an empty name, or `__main__`
        return None


@contextmanager
def resolve_object(value: Any) -> Iterator[Any]:
    """Yield the object that an `ImportPath` names, or any other `value` as it is."""
    if isinstance(value, ImportPath):
        with value.import_object() as imported:
            yield imported
    else:
        yield value
