"""The files that a user's function or command reads, as part of its cache key."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from drm_core.pipeline.tasks import hash_file
from drm_core.utils.errors import InputError


@dataclass(frozen=True)
class InputFiles:
    digests: dict[Path, str]  # of each file or directory

    @property
    def digest(self) -> str:
        return " ".join(self.digests.values())

    def check_unchanged(self) -> None:
        for path, digest in self.digests.items():
            if _hash_input(path) != digest:
                raise InputError(
                    f"{path} changed while drm was running. Run it again. A task must not modify "
                    "its inputs, which include every existing file that `command` names."
                )


def hash_inputs(paths: Iterable[str | Path], directory: Path) -> InputFiles:
    """Hash files and directories. Relative paths start at `directory`."""
    absolute_paths = [directory.absolute() / path for path in paths]
    for path in absolute_paths:
        if not path.exists():
            raise InputError(f"The input {path} does not exist.")
    return InputFiles({path: _hash_input(path) for path in absolute_paths})


def _hash_input(path: Path) -> str:
    files = sorted(filter(Path.is_file, [path, *path.rglob("*", recurse_symlinks=True)]))
    states = {file: file.stat() for file in files if file.parent.name != "__pycache__"}
    entries = [
        (str(file.relative_to(path)), _hash_file_once(file, s.st_ino, s.st_ctime_ns, s.st_size))
        for file, s in states.items()
    ]
    return hashlib.sha256(json.dumps(entries).encode()).hexdigest()


@cache
def _hash_file_once(file: Path, *_: int) -> str:
    """Every task checks its inputs, but a process reads an unchanged file once."""
    return hash_file(file)
