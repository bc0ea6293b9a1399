"""Open a table in any format, and find its separator, sheet and header."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import dropwhile, islice

from drm_core.io.delimited import WHITESPACE, Rows, iterate_rows, split_lines
from drm_core.io.limits import SizeLimit
from drm_core.io.opened_table import Table, batch_rows
from drm_core.io.records import open_json, open_parquet
from drm_core.io.text import Readable, check_size, get_format, iterate_text
from drm_core.io.workbooks import open_sheets
from drm_core.utils.errors import InputError

RECORD_FORMATS = "json", "jsonl", "ndjson", "parquet", "pq"
_PREVIEW_ROWS = 100  # the header is one of the first rows
_NUMBER = re.compile(r"\s*-?[\d.]+\s*")


class MissingColumnError(InputError):
    """No row is a header. `rows` has those that could be, for the caller's error message."""

    def __init__(self, message: str, rows: list[list[str]] | None = None) -> None:
        super().__init__(message)
        self.rows = rows or []


def normalise_heading(heading: str) -> str:
    return " ".join(heading.split()).casefold()


def count_cells(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_regular(rows: list[list[str]], separator: str | None) -> bool:
    """Whether `separator` divides columns. Sentences contain commas, so those need one width."""
    widths = list(map(len, rows))
    if separator in (",", ";"):
        return widths[-1] > 1 and set(widths[1:]) <= {widths[-1]}
    return separator is None or 2 * sum(width > 1 for width in widths) > len(widths)


def _create_table(
    source: str, open_rows: Callable[[], Rows], line: int, header: list[str], separator: str | None
) -> Table:
    def select_cells(indices: list[int]) -> Rows:
        width = len(header)
        for number, cells in dropwhile(lambda row: row[0] <= line, open_rows()):
            if len(cells) != width:
                # Between spaces, the position of a short row's empty cell is unknown.
                is_short = separator == WHITESPACE and len(cells) < width
                if count_cells(cells if is_short else cells[width:]):
                    raise InputError(
                        f"{source}, line {number}: {len(cells)} cells under {width} headings."
                    )
                cells += [""] * width
            yield number, [cells[index] for index in indices]

    header = [cell.strip() for cell in header]
    return Table(
        header, line, open_rows, lambda indices: batch_rows(select_cells(indices)), separator
    )


def _select_table(
    source: str,
    candidates: Mapping[str, Callable[[], Rows]],
    is_header: Callable[[list[str]], bool] | None,
    is_workbook: bool,
) -> Table:
    """`candidates` maps each sheet or separator to its rows. An earlier separator has priority."""
    tables, text_rows = dict[str, Table](), list[list[str]]()
    for name, open_rows in candidates.items():
        separator = None if is_workbook else name
        preview = [row for row in islice(open_rows(), _PREVIEW_ROWS) if count_cells(row[1])]
        rows = [cells for _, cells in preview]
        headers = (r for r in preview if (is_header(r[1]) if is_header else count_cells(r[1]) > 1))
        if (header := next(headers, None)) and (is_header or _is_regular(rows, separator)):
            tables[name] = _create_table(source, open_rows, *header, separator)
            if not is_workbook and (is_header or separator != ";"):
                break
        if separator != WHITESPACE or not text_rows:  # any prose splits at whitespace
            text_rows += [r for r in rows if len(r) > 1 and not any(map(_NUMBER.fullmatch, r))]
    if not tables:
        raise MissingColumnError(f"{source} has no header.", text_rows)
    if is_workbook and len(tables) > 1:
        raise InputError(
            f"{source} has the columns in the sheets {[*tables]}. Save one on its own."
        )
    if "," in tables and ";" in tables:
        raise InputError(
            f"{source}: cannot tell whether commas or semicolons separate the columns. Save the "
            "table as tab-separated text or .xlsx."
        )
    return next(iter(tables.values()))


@contextmanager
def open_table(
    file: Readable,
    encoding: str,
    limit: SizeLimit,
    is_header: Callable[[list[str]], bool] | None = None,
) -> Iterator[Table]:
    """Open `file` in the format that its suffix names, or raise MissingColumnError.

    The header is the first row that `is_header` accepts. Without that function it is the first row
    with two cells, and only separators that are unlikely to be part of a sentence are tried.
    """
    name = get_format(file)
    if name in ("xls", "ods", "numbers"):
        raise InputError(f"Cannot read {file}: .{name} is not supported. Save it as .xlsx or CSV.")
    if name in ("parquet", "pq"):
        with open_parquet(file, limit) as table:
            yield table
    elif name in RECORD_FORMATS:
        yield open_json(file, encoding, limit)
    elif name in ("xlsx", "xlsm"):
        with open_sheets(file) as sheets:
            yield _select_table(str(file), sheets, is_header, is_workbook=True)
    else:
        check_size(file, limit=limit)
        separators = ["\t", "|||", ";", ",", "|", WHITESPACE]
        if not is_header:
            separators = separators[: 4 if ".csv" in file.name.lower() else 2]

        def open_lines() -> Iterator[str]:
            return split_lines(iterate_text(file, encoding))

        splitters = {s: partial(iterate_rows, open_lines, s, str(file)) for s in separators}
        yield _select_table(str(file), splitters, is_header, is_workbook=False)
