"""A hash of the code that a module can run, for cache keys."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path

from drm_core.utils.directories import PACKAGE_DIRECTORY

# Import names that differ from their distribution's.
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "thot": "sil-thot", "yaml": "pyyaml"}


@cache
def compute_fingerprint(module: str) -> str:
    """Hash the module, our modules that it imports, their libraries' versions and Python's."""
    parts = {"python": repr(sys.version_info[:2])}
    pending = [module]
    while pending:
        name = pending.pop()
        library = name.partition(".")[0]
        if name in parts or library in sys.stdlib_module_names:
            continue
        if library != PACKAGE_DIRECTORY.name:
            parts[library] = get_library_version(_DISTRIBUTIONS.get(library, library))
        elif path := _find_source(name):
            parts[name], imports = _parse_module(path)
            pending += imports
    return hashlib.sha256(repr(sorted(parts.items())).encode()).hexdigest()[:20]


@cache
def get_library_version(distribution: str) -> str:
    return version(distribution)


def _find_source(name: str) -> Path | None:
    """Return None if `name` is an attribute of a module, as in `from module import name`."""
    stem = PACKAGE_DIRECTORY.parent.joinpath(*name.split("."))
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)


@cache
def _parse_module(path: Path) -> tuple[str, list[str]]:
    """Return the code without comments, docstrings and layout, and every name it imports."""
    tree = ast.parse(path.read_bytes())
    package = ".".join(path.parent.relative_to(PACKAGE_DIRECTORY.parent).parts)
    imports: list[str] = []
    for block in _walk_blocks(tree.body):
        block[:] = [statement for statement in block if not _is_docstring(statement)]
        for statement in block:
            if isinstance(statement, ast.Import):
                imports += [alias.name for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom):
                parent = resolve_name("." * statement.level + (statement.module or ""), package)
                imports += [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]
    return ast.dump(tree), imports


def _walk_blocks(block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Yield every list of statements, at any depth. Faster than `ast.walk`: skips expressions."""
    yield block
    for statement in block:
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _walk_blocks(getattr(statement, field, []))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
