"""Decompress and decode the user's files, within size limits."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from drm_core.io.limits import FILE_LIMIT, MAX_LINE_BYTES, TEXT_LIMIT, SizeLimit
from drm_core.utils.errors import InputError

Readable = Path | zipfile.Path
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# zipfile raises RuntimeError for an encrypted member or an unsupported compression method.
_READ_ERRORS = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile


@contextmanager
def _convert_read_errors(path: Readable) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


def list_members(path: Readable) -> list[Readable]:
    """Return the non-hidden files of a zip archive, or `[path]` for any other file."""
    if not (isinstance(path, Path) and path.suffix.lower() == ".zip"):
        return [path]
    with _convert_read_errors(path), zipfile.ZipFile(path) as archive:
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    root = zipfile.Path(path)
    return [root / name for name in names if not Path(name).name.startswith(".")]


def get_format(path: Readable) -> str:
    """Return `csv` for `a.CSV`, `a.csv.gz` or a zip archive of that one file."""
    name = next(iter(list_members(path)), path).name.lower()
    suffixes = [suffix for suffix in Path(name).suffixes if suffix not in _DECOMPRESSORS]
    return suffixes[-1][1:] if suffixes else ""


@contextmanager
def open_bytes(path: Readable) -> Iterator[IO[bytes]]:
    """Open a plain or compressed file, or the only member of a zip archive."""
    members = list_members(path)
    if len(members) != 1:
        raise InputError(f"{path} contains {len(members)} files. Extract the one to read.")
    with _convert_read_errors(path), ExitStack() as stack:
        stream = stack.enter_context(members[0].open("rb"))
        decompress = _DECOMPRESSORS.get(members[0].suffix.lower())
        yield stack.enter_context(decompress(stream)) if decompress else stream


def check_size(path: Readable, has_lines: bool = True, limit: SizeLimit = FILE_LIMIT) -> None:
    """Raise InputError if the file exceeds `limit` or MAX_LINE_BYTES. Uses constant memory."""
    byte_count = line_count = line_length = 0
    with open_bytes(path) as stream:
        while chunk := stream.read(MAX_LINE_BYTES):
            first, last = chunk.find(b"\n"), chunk.rfind(b"\n")
            if has_lines and line_length + (len(chunk) if first < 0 else first) > MAX_LINE_BYTES:
                raise InputError(
                    f"{path}, line {line_count + 1}: over the limit of {MAX_LINE_BYTES:,} bytes in "
                    "a line. The file must be text, with LF or CRLF line ends."
                )
            line_length = line_length + len(chunk) if last < 0 else len(chunk) - last - 1
            byte_count += len(chunk)
            line_count += chunk.count(b"\n")
            limit.check_counts(path, byte_count, line_count)


def iterate_text(path: Readable, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the decoded text in chunks, without a byte-order mark."""
    try:
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding, as utf-8 and cp1254 are.") from None
    line_number, is_first = 1, True
    with open_bytes(path) as stream:
        while True:
            chunk = stream.read(MAX_LINE_BYTES)
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                line_number += error.object[: error.start].decode(encoding, "replace").count("\n")
                raise InputError(
                    f"{path}, line {line_number}: this is not {encoding} text. Save the file as "
                    "UTF-8, or for a corpus or table set the `encoding` parameter, for example "
                    "to cp1254 or utf-16."
                ) from None
            yield text.removeprefix("\ufeff") if is_first else text
            if not chunk:
                return
            line_number, is_first = line_number + text.count("\n"), False


def read_text(path: Readable, encoding: str = "utf-8", limit: SizeLimit = TEXT_LIMIT) -> str:
    """Return the decoded text, without a byte-order mark."""
    check_size(path, limit=limit)
    return "".join(iterate_text(path, encoding))


def iterate_lines(
    path: Readable, encoding: str = "utf-8", limit: SizeLimit = FILE_LIMIT
) -> Iterator[str]:
    """Yield lines. Only LF ends a line, so that a stray CR or U+2028 cannot shift the pairing."""
    check_size(path, limit=limit)
    remainder, has_line_feed = "", False
    for text in iterate_text(path, encoding):
        *lines, remainder = (remainder + text).split("\n")
        has_line_feed |= bool(lines)
        yield from lines
    if not has_line_feed and "\r" in remainder.strip():
        raise InputError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    if remainder:
        yield remainder


def read_lines(path: Readable, encoding: str = "utf-8", limit: SizeLimit = TEXT_LIMIT) -> list[str]:
    return list(iterate_lines(path, encoding, limit))


def stream_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Yield each UTF-8 line of `stream` as soon as it is complete."""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 2), b""), 1):
        if len(line) > MAX_LINE_BYTES + 1:
            raise InputError(f"{name} line {number} has over {MAX_LINE_BYTES:,} bytes.")
        try:
            yield line.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{name} line {number} is not UTF-8 text.") from None
