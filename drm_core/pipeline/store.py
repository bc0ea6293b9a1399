"""The cache: a directory for each result, holding JSON, .npy, Parquet and raw files; no pickles."""

import json
import math
import shutil
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from drm_core.utils.serialisation import read_value, write_value
from drm_core.utils.temporary import create_temporary_directory

FORMAT = "v2"
_MANIFEST, _SECONDS = "manifest.json", "cpu-seconds.txt"
# Reserved fields, which load as the Path of the entry's output directory and of its log.
DIRECTORY_FIELD, LOG_FIELD = "<directory>", "<log>"
_PATH_FIELDS = {DIRECTORY_FIELD: "directory", LOG_FIELD: "log.txt"}


class Store:
    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute() / FORMAT
        self.unfinished_directory = self.directory / ".unfinished"

    def get_unfinished_log(self, key: str) -> Path:
        """Return the log of a running or failed task. `save` moves it into the entry."""
        return self.unfinished_directory / f"{key}.log"

    def has(self, key: str) -> bool:
        """Whether the entry is whole and undamaged."""
        entry = self.directory / key
        try:
            manifest = json.loads((entry / _MANIFEST).read_bytes())
            return manifest["checksum"] == _compute_checksum(
                manifest["value"], entry, manifest["files"]
            )
        except OSError, ValueError, KeyError, TypeError:
            return False

    def save(self, key: str, value: Any, output_directory: Path | None = None) -> None:
        """An entry appears whole or not at all. `output_directory` is moved into it."""
        with create_temporary_directory(self.unfinished_directory) as temporary_directory:
            staging_directory = temporary_directory / key
            staging_directory.mkdir()
            files: list[str] = []
            node = write_value(value, staging_directory, files)
            if output_directory:
                _make_links_relative(output_directory)
                moved = output_directory.rename(staging_directory / _PATH_FIELDS[DIRECTORY_FIELD])
                paths = sorted(filter(Path.is_file, moved.rglob("*")))
                files += [path.relative_to(staging_directory).as_posix() for path in paths]
            with suppress(FileNotFoundError):
                self.get_unfinished_log(key).rename(staging_directory / _PATH_FIELDS[LOG_FIELD])
            manifest = {
                "value": node,
                "files": files,
                "checksum": _compute_checksum(node, staging_directory, files),
            }
            (staging_directory / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
            if (self.directory / key).exists() and not self.has(key):
                shutil.rmtree(self.directory / key, ignore_errors=True)
            try:
                staging_directory.rename(self.directory / key)
            except OSError:
                if not self.has(key):  # else another run has just stored the same result
                    raise

    def save_seconds(self, key: str, seconds: float) -> None:
        """Record an entry's CPU time, without compilation. It is no part of the checksum."""
        (self.directory / key / _SECONDS).write_text(str(seconds))

    def load_seconds(self, key: str) -> float:
        """Return NaN if the time was not recorded, as when the run was killed just then."""
        try:
            return float((self.directory / key / _SECONDS).read_text())
        except OSError, ValueError:
            return math.nan

    def load(self, key: str, fields: tuple[str, ...] = ()) -> Any:
        """A result, or only the part of it that `fields` lead to. Arrays are memory-mapped."""
        entry = self.directory / key
        if fields and fields[0] in _PATH_FIELDS:
            return entry.joinpath(_PATH_FIELDS[fields[0]], *fields[1:])
        node = json.loads((entry / _MANIFEST).read_bytes())["value"]
        for name in fields:
            node = node["fields"][name]
        return read_value(node, entry)


def _make_links_relative(directory: Path) -> None:
    """An absolute symbolic link within `directory` would dangle once that is moved."""
    for link in list(filter(Path.is_symlink, directory.rglob("*"))):
        if (target := link.resolve()).is_relative_to(directory.resolve()):
            link.unlink()
            link.symlink_to(target.relative_to(link.parent.resolve(), walk_up=True))


def _compute_checksum(node: dict[str, Any], directory: Path, files: list[str]) -> int:
    states = {directory / name: (directory / name).stat() for name in files}
    sums = [_checksum_file(path, s.st_ino, s.st_ctime_ns, s.st_size) for path, s in states.items()]
    return zlib.crc32(json.dumps([node, sums]).encode())


@cache
def _checksum_file(path: Path, *_: int) -> int:
    """A process reads a file once, unless it has changed."""
    checksum = 0
    with path.open("rb") as stream:
        while chunk := stream.read(2**20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
