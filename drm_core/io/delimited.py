"""Split delimited text into cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator

from drm_core.io.limits import MAX_LINE_BYTES
from drm_core.utils.errors import InputError

WHITESPACE = " "  # as a separator: any run of spaces and tabs
Rows = Iterator[tuple[int, list[str]]]  # the number of a row's first line, and its cells

# A quoted cell may hold tabs or line breaks. With both, it is two stray marks in different rows.
_CELL = r'(?: *+"(?:(?:[^"\t]++|"")*+|(?:[^"\n]++|"")*+)" *+\r?|[^"\t\n]*+)'
_QUOTED_RECORD = re.compile(rf"(?:{_CELL}\t)*+{_CELL}")
_MARKDOWN_RULE = re.compile(r"\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?")
_MARKDOWN_EMPHASIS = re.compile(r"(?<![^|])\s*(\*\*|__|`)([^|]+)\1\s*(?![^|])")  # of a whole cell


def _remove_markdown(line: str) -> str:
    if _MARKDOWN_RULE.fullmatch(line := line.strip()):
        return "\n"
    line = line[1:-1] if line.startswith("|") and line.endswith("|") else line
    return _MARKDOWN_EMPHASIS.sub(r"\2", line) + "\n"


def _is_quoted(lines: Iterable[str]) -> bool:
    """Whether tab-separated `lines` have quotation marks, all where a spreadsheet puts them."""
    record: list[str] = []
    mark_count = length = 0
    for line in lines:
        if record or '"' in line:
            record.append(line)
            mark_count, length = mark_count + line.count('"'), length + len(line) + 1
            if mark_count % 2 == 0:
                if not _QUOTED_RECORD.fullmatch("\n".join(record)):
                    return False
                record, length = [], 0
            elif length > MAX_LINE_BYTES:
                return False
    return mark_count > 0 and not record


def iterate_rows(open_lines: Callable[[], Iterable[str]], separator: str, name: str) -> Rows:
    """Yield the rows of the lines that `open_lines` returns. Cells are not stripped.

    Spreadsheets quote tab-separated cells but scripts do not, so such lines are read twice: first
    to decide whether a quotation mark is text. `name` identifies the file in error messages.
    """
    if separator == "|||" or (separator == "\t" and not _is_quoted(open_lines())):
        yield from enumerate((line.split(separator) for line in open_lines()), 1)
        return
    lines = (line.removesuffix("\r").replace("\r", " ") + "\n" for line in open_lines())
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif separator == "|":
        lines = (_remove_markdown(line) for line in lines)
    csv.field_size_limit(MAX_LINE_BYTES)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_number = 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line_number}: {error}.") from None


def split_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the lines of consecutive `chunks` of text. CR ends lines only if there is no LF."""
    remainder, has_line_feed = "", False
    for chunk in chunks:
        *lines, remainder = (remainder + chunk).split("\n")
        has_line_feed |= bool(lines)
        yield from lines
    if remainder:
        yield from [remainder] if has_line_feed else remainder.removesuffix("\r").split("\r")
