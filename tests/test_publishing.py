"""A run directory holds the old run or the new one after an error or a kill at any operation."""

import errno
import os
import threading
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

from drm_core import InputError
from drm_core.reporting.rendering import write_files
from drm_core.reporting.run_directory import publish_run
from drm_core.reporting.run_record import RunRecord, read_record
from drm_core.utils import transaction

OLD_RUN = dict.fromkeys(["report.html", "params.yml", "figures/a.png", "figures/old.png"], "old")
NEW_RUN = dict.fromkeys(["report.html", "params.yml", "figures/a.png", "tables/new.csv"], "new")
USER_FILES = {"notes.txt": "mine", "figures/mine.png": "mine"}


class Killed(BaseException):
    pass


@contextmanager
def inject_failure(operation_index, is_kill, is_cross_device):
    """Fail one file operation. After a kill, all later ones fail too, so nothing is cleaned up."""
    calls = []

    def wrap(name, function):
        def call(*arguments, **options):
            if not str(arguments[0]).endswith(".drm-lock"):  # the system releases a lock
                calls.append(name)
                if is_kill and len(calls) > operation_index:
                    raise Killed
                if len(calls) == operation_index + 1:
                    raise OSError(errno.EIO, "injected")
            is_rename = name in ("rename", "replace")
            if (
                is_cross_device
                and is_rename
                and len({"/run/figures/" in str(p) for p in arguments}) > 1
            ):
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(OSError, Killed):
        for name in ("rename", "replace", "unlink", "mkdir", "utime", "chmod"):
            patch.setattr(os, name, wrap(name, getattr(os, name)))
        for name in ("write_text", "touch"):
            patch.setattr(Path, name, wrap(name, getattr(Path, name)))
        yield calls


def publish_files(files, directory):
    write_files(files, directory.parent / "staging")
    publish_run(directory.parent / "staging", directory, RunRecord(), {}, overwrite=True)


def create_run(parent, is_linked=False):
    directory = parent / "run"
    directory.mkdir(parents=True)
    if is_linked:
        (parent / "volume").mkdir()
        (directory / "figures").symlink_to(parent / "volume")
    publish_files(OLD_RUN, directory)
    write_files(USER_FILES, directory)
    return directory


def read_whole_run(directory):
    """Recover the directory, and assert that it has one run, the user's files and nothing else."""
    record = read_record(directory)
    paths = filter(Path.is_file, directory.rglob("*", recurse_symlinks=True))
    files = {path.relative_to(directory).as_posix(): path.read_text() for path in paths}
    del files[".drm-files.json"]
    files.pop(".drm-lock", None)
    run = OLD_RUN if files["report.html"] == "old" else NEW_RUN
    assert files == run | USER_FILES
    assert record.files.keys() == run.keys()
    return run


@pytest.mark.parametrize("is_kill", [False, True])
def test_a_failure_at_each_operation_leaves_one_whole_run(tmp_path, is_kill):
    """figures/ is a link to another file system, and the other files are not."""
    runs = []
    for index in count():
        directory = create_run(tmp_path / str(index), is_linked=True)
        write_files(NEW_RUN, directory.parent / "staging")
        with inject_failure(index, is_kill, is_cross_device=True) as calls:
            publish_run(directory.parent / "staging", directory, RunRecord(), {}, overwrite=True)
        assert is_kill or not (directory / ".drm-pending").exists()
        if (directory / "report.html").exists():  # a reader without drm sees no mixture either
            contents = {(directory / name).read_text() for name in OLD_RUN.keys() & NEW_RUN}
            assert len(contents) == 1
        runs.append(read_whole_run(directory))
        if len(calls) <= index:
            break
    assert runs.count(OLD_RUN) > 15
    assert runs[-1] == NEW_RUN


def test_a_kill_at_each_operation_of_a_recovery_is_recovered(tmp_path, monkeypatch):
    for index in count():
        directory = create_run(tmp_path / str(index))
        with monkeypatch.context() as patch:
            patch.setattr(transaction, "_resolve_journal", lambda directory: None)
            publish_files(NEW_RUN, directory)
        (directory / ".drm-committed").rename(directory / ".drm-pending")
        with inject_failure(index, is_kill=True, is_cross_device=False) as calls:
            read_record(directory)
        assert read_whole_run(directory) == OLD_RUN
        if len(calls) <= index:
            break
    assert index > 5


def test_a_reader_waits_for_a_transaction_in_progress(tmp_path, monkeypatch):
    directory, records = create_run(tmp_path), []
    reader = threading.Thread(target=lambda: records.append(read_record(directory)))

    def start_reader(path, target):
        if target.name == "report.html":
            reader.start()
            reader.join(timeout=0.1)
        path.rename(target)

    monkeypatch.setattr(Path, "replace", start_reader)
    publish_files(NEW_RUN, directory)
    reader.join()
    assert records[0].files.keys() == read_whole_run(directory).keys() == NEW_RUN.keys()


def test_a_foreign_journal_deletes_nothing_and_a_damaged_one_is_explained(tmp_path):
    directory = create_run(tmp_path)
    (tmp_path / "outside.txt").touch()
    journal = f'{{"id": "{"0" * 32}", "names": ["../outside.txt", "notes.txt"]}}'
    (directory / ".drm-pending").write_text(journal)
    assert read_whole_run(directory) == OLD_RUN
    assert (tmp_path / "outside.txt").exists()
    (directory / ".drm-pending").write_text("{")
    with pytest.raises(InputError, match="is damaged"):
        read_record(directory)


def test_a_directory_with_the_name_of_an_output_file_is_kept(tmp_path):
    directory = create_run(tmp_path)
    (directory / "tables/new.csv").mkdir(parents=True)
    with pytest.raises(InputError, match="it is a directory"):
        publish_files(NEW_RUN, directory)
    assert read_whole_run(directory) == OLD_RUN
