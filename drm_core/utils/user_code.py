"""Estimators and feature functions that a params file names as `module:name`."""

import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from drm_core.utils.directories import PACKAGE_DIRECTORY
from drm_core.utils.errors import InputError
from drm_core.utils.imported_code import (
    ImportedCode,
    find_imported_code,
    find_library_directory,
    find_module_specs,
    get_module_file,
)

# The digest that each local module's file had when this process imported it.
_imported_digests: dict[str, str] = {}


class ImportPath(NamedTuple):
    path: str  # module:name
    directory: str  # searched after `sys.path`
    digest: str | None = None  # of the code, as a cache key holds it

    @property
    def module_name(self) -> str:
        return self.path.partition(":")[0]

    def find_code(self) -> ImportedCode:
        return find_imported_code(self.module_name, self.directory)

    def add_digest(self) -> ImportPath:
        """Hash the module and all that it imports. This imports nothing."""
        digest = self.find_code().digest
        specs = find_module_specs(self.module_name, self.directory)
        if not get_module_file(specs.get(self.module_name)):
            raise InputError(
                f"Cannot import {self.path}: the module {self.module_name} is neither installed "
                f"nor in {self.directory}."
            )
        return self._replace(digest=digest)

    @contextmanager
    def import_object(self) -> Iterator[Any]:
        """Import the object. Inside the context its module can import its siblings."""
        _unload_outdated_modules(self.find_code().local_modules)
        previous_setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        sys.path.append(self.directory)
        try:
            try:
                module = importlib.import_module(self.module_name)
                value = reduce(getattr, self.path.partition(":")[2].split("."), module)
            except (Exception, SystemExit) as error:  # a module's top level may raise anything
                raise InputError(f"Cannot import {self.path}: {describe_error(error)}.") from error
            yield value
        finally:
            sys.path.reverse()
            sys.path.remove(self.directory)
            sys.path.reverse()
            sys.dont_write_bytecode = previous_setting


def describe_error(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it called exit({error.code!r})"
    return f"{type(error).__name__}: {error}"


def _unload_outdated_modules(digests: dict[str, str]) -> None:
    """A worker outlives an edit. All are unloaded, since they hold each other's objects."""
    loaded_names = digests.keys() & sys.modules.keys()
    if any(_imported_digests.get(name) != digests[name] for name in loaded_names):
        _unload_modules({*digests, *_imported_digests})
        _imported_digests.clear()
    _imported_digests.update(digests)


def _unload_modules(names: Iterable[str]) -> None:
    for name in names:
        module = sys.modules.pop(name, None)
        parent_name, _, attribute = name.rpartition(".")
        # `from package import module` would find it as an attribute of a namespace package.
        if (
            module
            and getattr(sys.modules.get(parent_name), "__dict__", {}).get(attribute) is module
        ):
            delattr(sys.modules[parent_name], attribute)


@contextmanager
def check_hashed_code(*values: Any) -> Iterator[None]:
    """Raise if the context runs local code that the digests of the `ImportPath`s do not cover."""
    codes = {value: value.find_code() for value in values if isinstance(value, ImportPath)}
    previous_names, previous_search_path = set(sys.modules), list(sys.path)
    for path, code in codes.items():
        if path.digest not in (None, code.digest):
            raise InputError(
                f"The code of {path.path} changed while drm was running. Run it again."
            )
    yield
    covered_names = {name for code in codes.values() for name in code.local_modules}
    uncovered_names = [
        name
        for name in sorted(sys.modules.keys() - previous_names - covered_names)
        if any(_is_user_module(name, path, code) for path, code in codes.items())
    ]
    if uncovered_names:
        _unload_modules([*uncovered_names, *covered_names])
        sys.path[:] = previous_search_path
        raise InputError(
            f"Its code imports {', '.join(uncovered_names)} through a computed name or a change "
            "to sys.path, so the cache could not detect an edit there. Use an import statement, "
            "and add the module's directory to PYTHONPATH."
        )


def _is_user_module(name: str, path: ImportPath, code: ImportedCode) -> bool:
    package = name.partition(".")[0]
    if package == PACKAGE_DIRECTORY.name or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    if not isinstance(file, str) or find_library_directory(Path(file)):
        return False
    # This leaves out the modules that a library generates in a temporary directory.
    is_named = package in code.missing_packages or package in code.local_modules
    return is_named or PathFinder.find_spec(package, [path.directory]) is not None


@contextmanager
def resolve_object(value: Any) -> Iterator[Any]:
    """Yield the object that an `ImportPath` names, or any other `value` as it is."""
    if isinstance(value, ImportPath):
        with value.import_object() as imported:
            yield imported
    else:
        yield value
