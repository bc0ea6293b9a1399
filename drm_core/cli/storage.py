"""Listing and clearing what drm stores, and copying the bundled files."""

import shutil
from pathlib import Path

from drm_core.utils.directories import get_bundled_directory, get_user_directory
from drm_core.utils.errors import InputError


def _list_entries(cache: Path) -> list[Path]:
    """Return the entries of every cache format. `cache_dir` may hold the user's own files too."""
    return [*cache.glob("v[0-9]*/" + "[0-9a-f]" * 32), *cache.glob("v[0-9]*/.unfinished*")]


def _sum_sizes(paths: list[Path]) -> int:
    files = (file for path in paths for file in path.rglob("*") if file.is_file())
    return sum(file.stat().st_size for file in files)


def describe_storage(cache: Path) -> list[str]:
    parts = [
        ("stage results", cache, _list_entries(cache)),
        ("downloaded corpora", cache / "downloads", [cache / "downloads"]),
        ("compiled code", get_user_directory("numba"), [get_user_directory("numba")]),
        ("parser models", get_user_directory("models"), [get_user_directory("models")]),
        ("other downloads", get_user_directory("downloads"), [get_user_directory("downloads")]),
    ]
    return [
        f"{_sum_sizes(paths) / 1e6:>9,.1f} MB  {name:<19}{directory}"
        for name, directory, paths in parts
    ]


def clear_storage(cache: Path) -> None:
    """Delete all that can be rebuilt without a network."""
    for directory in [*_list_entries(cache), get_user_directory("numba")]:
        if directory.is_dir():
            shutil.rmtree(directory)


def copy_bundled(directory: Path) -> None:
    """Copy `notebooks/` and `params/`, unless an edited file would be replaced."""
    copies = {
        directory / name / file.name: file.read_bytes()
        for name in ("notebooks", "params")
        for file in get_bundled_directory(name).iterdir()
        if file.is_file()
    }
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and differs from drm's. Choose another directory.")
    for path, content in copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
