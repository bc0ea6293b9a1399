"""Replacing several files of a directory in one transaction, which survives an error or a kill.

A journal lists the files. Each file's new version and backup are hidden files beside it, so every
rename stays within one file system, even in a subdirectory that is a link or a mount point.
Renaming the journal commits the transaction; until then, recovery restores the backups.
"""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from drm_core.utils.errors import InputError

_LOCK_FILE, _PENDING_JOURNAL, _COMMITTED_JOURNAL = ".drm-lock", ".drm-pending", ".drm-committed"


class _Journal(BaseModel):
    id: uuid.UUID
    names: list[str]

    def get_sidecar(self, path: Path, role: Literal["new", "backup", "absent"]) -> Path:
        """`absent` marks that `path` did not exist before the transaction."""
        return path.parent / f".{path.name}.{self.id.hex}.{role}"


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Wait for another process's transaction in `directory`, or recover an interrupted one."""
    with FileLock(directory / _LOCK_FILE):
        try:
            _resolve_journal(directory)
            yield
        finally:
            (directory / _LOCK_FILE).unlink(missing_ok=True)


def recover_directory(directory: Path) -> None:
    """Roll back or complete an interrupted transaction. Without one, this writes nothing."""
    if any((directory / name).exists() for name in (_PENDING_JOURNAL, _COMMITTED_JOURNAL)):
        with lock_directory(directory):
            pass


def replace_files(
    staging_directory: Path, directory: Path, names: Sequence[str], obsolete_names: Sequence[str]
) -> None:
    """Move `names` into `directory` and delete `obsolete_names` there, or change nothing.

    The last of `names` is removed first and installed last. The caller holds `lock_directory`, and
    `staging_directory` is on the file system of `directory`.
    """
    journal = _Journal(id=uuid.uuid4(), names=[*obsolete_names, *names])
    paths = [directory / name for name in journal.names]
    if subdirectory := next(filter(Path.is_dir, paths), None):
        raise InputError(f"Cannot replace {subdirectory} with a file: it is a directory. Move it.")
    (staging_directory / _PENDING_JOURNAL).write_text(journal.model_dump_json(), encoding="utf-8")
    (staging_directory / _PENDING_JOURNAL).replace(directory / _PENDING_JOURNAL)
    try:
        for name in names:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staging_directory / name, journal.get_sidecar(directory / name, "new"))
        for path in reversed(paths):
            if os.path.lexists(path):
                path.replace(journal.get_sidecar(path, "backup"))
            else:
                journal.get_sidecar(path, "absent").touch()
        for name in names:
            journal.get_sidecar(directory / name, "new").replace(directory / name)
        (directory / _PENDING_JOURNAL).replace(directory / _COMMITTED_JOURNAL)
    finally:
        _resolve_journal(directory)


def _resolve_journal(directory: Path) -> None:
    """Idempotent. It changes only files with a sidecar, whatever names a foreign journal lists."""
    is_committed = (directory / _COMMITTED_JOURNAL).exists()
    journal_path = directory / (_COMMITTED_JOURNAL if is_committed else _PENDING_JOURNAL)
    if not journal_path.exists():
        return
    try:
        journal = _Journal.model_validate_json(journal_path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{journal_path} is damaged, so the interrupted update of {directory} cannot be "
            "recovered. Delete that file, and repeat the run with --overwrite."
        ) from None
    for path in (directory / name for name in journal.names):
        backup, marker = journal.get_sidecar(path, "backup"), journal.get_sidecar(path, "absent")
        if not is_committed and os.path.lexists(backup):
            backup.replace(path)
        elif not is_committed and os.path.lexists(marker):
            path.unlink(missing_ok=True)
        for sidecar in filter(os.path.lexists, [backup, marker, journal.get_sidecar(path, "new")]):
            sidecar.unlink()
    journal_path.unlink()
