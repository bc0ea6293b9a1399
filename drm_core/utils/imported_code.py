"""The code that a user's module imports, found from its source without running any of it."""

import ast
import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from drm_core.utils.directories import PACKAGE_DIRECTORY
from drm_core.utils.fingerprint import compute_fingerprint


class ImportedCode(NamedTuple):
    local_modules: dict[str, str]  # each module's name, and the digest of its file
    libraries: dict[str, str]  # each installed package's name, and its version
    missing_packages: set[str]  # optional imports, or ones that depend on a change to `sys.path`

    @property
    def digest(self) -> str:
        entries = sorted([*self.local_modules.items(), *self.libraries.items()])
        return hashlib.sha256(repr(entries).encode()).hexdigest()


def find_module_specs(name: str, directory: str) -> dict[str, ModuleSpec]:
    """Return the specs of the module and its parent packages, as far as they exist."""
    package, *submodules = name.split(".")
    spec = PathFinder.find_spec(package, [*sys.path, directory])
    if spec is None:
        with suppress(ValueError):  # an empty name, or `__main__`
            spec = find_spec(package)  # an editable install
    specs = {package: spec} if spec else {}
    for submodule in submodules:
        locations = spec and spec.submodule_search_locations
        if not (spec := PathFinder.find_spec(submodule, list(locations)) if locations else None):
            break
        package += f".{submodule}"
        specs[package] = spec
    return specs


def get_module_file(spec: ModuleSpec | None) -> Path | None:
    """A namespace package or a built-in module has none."""
    path = Path(spec.origin) if spec and spec.origin and spec.has_location else None
    return path if path and path.is_file() else None


def find_library_directory(path: Path) -> Path | None:
    """Return the site-packages directory that contains `path`, or None for local code."""
    names = ("site-packages", "dist-packages")
    return next((parent for parent in path.parents if parent.name in names), None)


def find_imported_code(module_name: str, directory: str) -> ImportedCode:
    """Follow the imports of local modules transitively. `directory` is searched last."""
    importlib.invalidate_caches()
    code, pending, visited = ImportedCode({}, {}, set()), [module_name], set()
    while pending:
        name = pending.pop()
        package = name.partition(".")[0]
        if name in visited or package in sys.stdlib_module_names:
            continue
        visited.add(name)
        if package == PACKAGE_DIRECTORY.name:
            code.libraries[name] = compute_fingerprint(name)
            continue
        if not (specs := find_module_specs(name, directory)):
            code.missing_packages.add(package)
        for found_name, spec in specs.items():
            if not (path := get_module_file(spec)) or found_name in code.local_modules:
                continue
            if library_directory := find_library_directory(path):
                code.libraries[found_name] = _find_version(path, library_directory)
                continue
            code.local_modules[found_name] = _hash_source(path)
            parent = found_name if path.stem == "__init__" else found_name.rpartition(".")[0]
            if path.suffix == ".py":
                pending += _list_imports(path.read_bytes(), parent)
    return code


def _hash_source(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _find_version(path: Path, library_directory: Path) -> str:
    """Return the version of the distribution that installed `path`, and the file's digest."""
    entry = f"\n{path.relative_to(library_directory).as_posix()},"
    # `packages_distributions` would take seconds: it tests every file of every library.
    owners = (
        distribution.version
        for distribution in distributions(path=[str(library_directory)])
        if entry in f"\n{distribution.read_text('RECORD')}"
    )
    return f"{next(owners, '')} {_hash_source(path)}"


def _list_imports(source: bytes, package: str) -> Iterator[str]:
    """Yield every name that may be a module, including those of imports inside functions."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # importing the module reports it
        return
    for node in ast.walk(tree):
        with suppress(ImportError):  # a relative import outside a package
            match node:
                case ast.Import(names=aliases):
                    yield from (alias.name for alias in aliases)
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    parent = resolve_name("." * level + (module or ""), package)
                    yield from (f"{parent}.{alias.name}" for alias in aliases)
                case ast.Call(
                    func=ast.Name(id=function) | ast.Attribute(attr=function),
                    args=[ast.Constant(value=str(name)), *_],
                ) if function in ("import_module", "__import__"):
                    yield resolve_name(name, package)
                case ast.Assign(targets=[ast.Name(id="__all__")], value=value):  # for `import *`
                    constants = (item for item in ast.walk(value) if isinstance(item, ast.Constant))
                    yield from (f"{package}.{item.value!s}" for item in constants if package)
