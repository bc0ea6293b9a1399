"""Public data, downloaded once and validated before it is kept."""

import hashlib
import sys
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from http import HTTPStatus
from pathlib import Path

import pooch
import requests
from filelock import FileLock, Timeout

from drm_core.utils.errors import InputError
from drm_core.utils.temporary import create_temporary_directory

RETRY_DELAYS = (1.0, 3.0)  # seconds
_TRANSIENT_STATUSES = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS
_ARCHIVE_ERRORS = OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError


class DownloadError(InputError):
    """A URL gave no valid file."""


class DownloadRequired(InputError):
    """A download was needed inside `forbid_downloads`."""

    def __init__(self, name: str) -> None:
        super().__init__(f"This needs {name}, and a dry run downloads nothing.")
        self.name = name


_is_forbidden = ContextVar("_is_forbidden", default=False)


@contextmanager
def forbid_downloads(is_forbidden: bool = True) -> Iterator[None]:
    with _is_forbidden.set(is_forbidden):
        yield


def check_download_allowed(name: str) -> None:
    if _is_forbidden.get():
        raise DownloadRequired(name)


def list_downloads(loaders: Iterable[Callable[[], object]]) -> list[str]:
    """Call each of `loaders`, and return the first download that it needs, without making it."""
    names = []
    for load in loaders:
        try:
            with forbid_downloads():
                load()
        except DownloadRequired as required:
            names.append(required.name)
    return list(dict.fromkeys(names))


@contextmanager
def lock_download(lock_path: Path, name: str) -> Iterator[None]:
    """Let one process at a time download `name`."""
    check_download_allowed(name)
    lock = FileLock(lock_path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another process, which is downloading {name}.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def create_if_missing(path: Path, write: Callable[[Path], object]) -> Path:
    """`write` creates a file or directory at a staging path, which is then renamed to `path`."""
    if not path.exists():
        with create_temporary_directory(path.parent) as staging_directory:
            write(staging_directory / path.name)
            try:
                (staging_directory / path.name).replace(path)
            except OSError:
                if not path.is_dir():  # else another process has just created it
                    raise
    return path


def download_file(
    url: str, path: Path, alternative: str, sha256: str | None = None, has_progress: bool = True
) -> Path:
    """Return `path`, downloading it unless it is already a valid file.

    `alternative` completes the error message: "..., or <alternative>."
    """
    try:
        if not path.is_file() or find_defect(path, sha256):
            fetch_url(url, path, sha256, has_progress)
    except DownloadError as error:
        raise DownloadError(
            f"{error} Run the command again, or download it elsewhere and save it as {path}, "
            f"or {alternative}."
        ) from None
    return path


def fetch_url(url: str, path: Path, sha256: str | None = None, has_progress: bool = True) -> None:
    """Write a validated response to `path` atomically, retrying transient failures."""
    check_download_allowed(url)
    with create_temporary_directory(path.parent) as staging_directory:
        staging_path = staging_directory / path.name
        for delay in (0, *RETRY_DELAYS):
            time.sleep(delay)
            try:
                pooch.HTTPDownloader(progressbar=has_progress, chunk_size=2**16)(
                    url, staging_path, None
                )
            except requests.HTTPError as error:
                assert error.response is not None
                status = error.response.status_code
                reason = f"HTTP {status} {error.response.reason}"
                if status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _TRANSIENT_STATUSES:
                    break
            except OSError as error:  # includes the exceptions of `requests`
                reason = error.strerror or type(error).__name__
            else:
                if not (defect := find_defect(staging_path, sha256)):
                    staging_path.replace(path)
                    return
                reason = f"the response {defect}"
    raise DownloadError(f"{url} could not be downloaded ({reason}).")


def find_defect(path: Path, sha256: str | None = None) -> str | None:
    """Describe what is wrong with a download. Without `sha256`, check the suffix's format."""
    with path.open("rb") as stream:
        head = stream.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        if not head:
            return "is empty"
        if head.startswith(b"<"):  # no data set of ours is HTML or XML
            return "is a web page"
        if sha256:
            stream.seek(0)
            actual = hashlib.file_digest(stream, "sha256").hexdigest()
            return None if actual == sha256 else f"has SHA-256 {actual}, expected {sha256}"
    return None if _is_intact(path) else "is a truncated or damaged archive"


def _is_intact(path: Path) -> bool:
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zip_archive:
                return zip_archive.testzip() is None
        if ".tar" in path.suffixes:
            with tarfile.open(path) as tar_archive:
                tar_archive.getmembers()
                tar_archive.fileobj.read(-1)  # a compressed stream's checksum is at its end
    except _ARCHIVE_ERRORS:
        return False
    return True
