"""Temporary directories, which a later run removes if their process was killed."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".unfinished-"


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """The system releases the lock when its process dies."""
    lock = directory.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield
        finally:
            shutil.rmtree(directory, ignore_errors=True)
            lock.unlink(missing_ok=True)


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    for abandoned in parent.glob(_PREFIX + "[0-9a-f]" * 32):
        with suppress(OSError), _lock_directory(abandoned):  # a lock's timeout is an OSError
            pass
    directory = parent.absolute() / f"{_PREFIX}{uuid.uuid4().hex}"
    with _lock_directory(directory):
        directory.mkdir()
        yield directory
