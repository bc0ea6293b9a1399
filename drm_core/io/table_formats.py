"""Read the cells of delimited text, Excel, Parquet and JSON Lines files into a DataFrame."""

import json
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import batched, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.compute import utf8_trim_whitespace

from drm_core.io.delimited import WHITESPACE, Rows, iterate_rows, split_lines
from drm_core.io.limits import TEXT_LIMIT, SizeLimit
from drm_core.io.text import check_size, iterate_text
from drm_core.io.workbooks import open_sheets
from drm_core.utils.errors import InputError

TABLE_LIMIT = SizeLimit(TEXT_LIMIT.byte_count, 2_000_000)
MAX_CELLS = 30_000_000  # in the columns that are loaded
_HEADER_ROWS = 100  # the header is one of the first rows
_BATCH_SIZE = 5000
_SEPARATORS = "\t;,|" + WHITESPACE
_NUMBER = re.compile(r"\s*-?[\d.]+\s*")
_MARKDOWN_RULE = re.compile(r"\s*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?\s*")


class MissingColumnError(InputError):
    """A requested column is absent. `header` is the most likely header row."""

    def __init__(self, message: str, header: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.header = list(header)


class Request(NamedTuple):
    source: str  # identifies the table in error messages
    required: list[str]
    optional: list[str] | None  # None loads every column

    def select_indices(self, header: list[str]) -> list[int]:
        keys = set(map(normalise_heading, [*self.required, *(self.optional or [])]))
        return [
            index
            for index, heading in enumerate(header)
            if self.optional is None or normalise_heading(heading) in keys
        ]

    def find_missing(self, header: Iterable[str]) -> list[str]:
        keys = set(map(normalise_heading, header))
        return [name for name in self.required if normalise_heading(name) not in keys]

    def check_header(self, header: list[str]) -> None:
        for name in self.find_missing(header):
            headings = {normalise_heading(heading): heading.strip() for heading in header}
            matches = [key for key in headings if key.endswith(normalise_heading(name))][:1]
            matches = get_close_matches(normalise_heading(name), headings, 1) or matches
            hint = "".join(f" Did you mean {headings[key]!r}?" for key in matches)
            shown = [heading[:60] for heading in islice(headings.values(), 20)]
            raise MissingColumnError(
                f"{self.source} has no column {name!r} among {shown}.{hint}", header
            )

    def check_shape(self, row_count: int, column_count: int) -> None:
        if row_count > TABLE_LIMIT.line_count or row_count * column_count > MAX_CELLS:
            raise InputError(
                f"{self.source} is over the limit of {TABLE_LIMIT.line_count:,} rows or "
                f"{MAX_CELLS:,} cells. Save only the rows and columns to analyse."
            )


def normalise_heading(heading: str) -> str:
    return " ".join(heading.split()).casefold()


def _find_header(candidates: Iterable[Rows], request: Request) -> tuple[int, list[str], Rows]:
    """Return the index of the first candidate that has the header, the header and the body."""
    nearest: list[str] = []
    best_rank = False, -len(request.required), 0
    for index, rows in enumerate(candidates):
        for _, cells in islice(rows, _HEADER_ROWS):
            if not (missing := request.find_missing(cells)):
                return index, cells, rows
            # Any prose splits at whitespace, the last candidate, so its width counts for nothing.
            width = len(cells) if index < _SEPARATORS.index(WHITESPACE) else 0
            is_text = not any(_NUMBER.fullmatch(cell) for cell in cells)
            if (rank := (is_text and len(cells) > 1, -len(missing), width)) > best_rank:
                nearest, best_rank = cells, rank
    request.check_header(nearest)
    raise AssertionError("check_header accepted a header that lacks a required column")


def _collect_cells(
    header: list[str], rows: Rows, request: Request, is_strict: bool
) -> pd.DataFrame:
    """Load `rows` in batches. With `is_strict`, a short row is an error, as its gap is unknown."""
    indices, width = request.select_indices(header), len(header)

    def pad_row(line_number: int, cells: list[str]) -> list[str]:
        if "".join(cells[0 if is_strict and len(cells) < width else width :]).strip():
            raise InputError(
                f"{request.source}, line {line_number}: {len(cells)} cells under {width} headings."
            )
        return cells + [""] * width

    line_numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in indices]
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        body = [cells if len(cells) == width else pad_row(line, cells) for line, cells in batch]
        line_numbers += map(itemgetter(0), batch)
        request.check_shape(len(line_numbers), len(indices))
        for chunk, index in zip(chunks, indices, strict=True):
            column = pa.array(list(map(itemgetter(index), body)), pa.large_string())
            chunk.append(utf8_trim_whitespace(column))
    columns = [pa.chunked_array(chunk, pa.large_string()) for chunk in chunks]
    table = (
        pa.table(columns, list(map(str, indices))).to_pandas().set_axis(np.array(line_numbers, int))
    )
    return table[(table != "").any(axis=1)].set_axis([header[i].strip() for i in indices], axis=1)


def _remove_markdown(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        line = line.strip()
        if _MARKDOWN_RULE.fullmatch(line):
            line = ""
        yield line[1:-1] if line.startswith("|") and line.endswith("|") else line


def _read_delimited(path: Path, request: Request, encoding: str) -> tuple[pd.DataFrame, str]:
    """Return the cells and the separator: the first that yields a row with all required names."""
    check_size(path, limit=TABLE_LIMIT)

    def open_lines(separator: str, limit: int | None = None) -> Iterator[str]:
        lines = islice(split_lines(iterate_text(path, encoding)), limit)
        return _remove_markdown(lines) if separator == "|" else lines

    def open_rows(separator: str, limit: int | None = None) -> Rows:
        return iterate_rows(lambda: open_lines(separator, limit), separator, request.source)

    previews = (open_rows(separator, _HEADER_ROWS) for separator in _SEPARATORS)
    separator = _SEPARATORS[_find_header(previews, request)[0]]
    _, header, rows = _find_header([open_rows(separator)], request)
    return _collect_cells(header, rows, request, separator == WHITESPACE), separator


def _read_workbook(path: Path, request: Request) -> pd.DataFrame:
    with open_sheets(path) as sheets:
        titles = [
            title
            for title, open_rows in sheets.items()
            if any(not request.find_missing(row) for _, row in islice(open_rows(), _HEADER_ROWS))
        ]
        if len(titles) > 1:
            raise InputError(f"{path} has the columns in the sheets {titles}. Save one on its own.")
        _, header, rows = _find_header((sheets[title]() for title in titles or sheets), request)
        return _collect_cells(header, rows, request, is_strict=False)


def select_columns(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Select the requested columns of `table`, a named index included. Rows count from 1."""
    levels = [name for name in table.index.names if name is not None and name not in table]
    table = table.reset_index(levels) if levels else table
    header = list(map(str, table.columns))
    request.check_header(header)
    table = table.set_axis(header, axis=1).iloc[:, request.select_indices(header)]
    request.check_shape(*table.shape)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _read_parquet(path: Path, request: Request) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        header = file.schema_arrow.names
        request.check_header(header)
        names = [header[index] for index in request.select_indices(header)]
        request.check_shape(file.metadata.num_rows, len(names))
        batches, byte_count = [], 0
        for batch in file.iter_batches(_BATCH_SIZE, columns=names):
            batches.append(batch)
            if (byte_count := byte_count + batch.nbytes) > TABLE_LIMIT.byte_count:
                raise InputError(f"{path} is over the limit of {TABLE_LIMIT.byte_count:,} bytes.")
        table = pa.Table.from_batches(batches) if batches else file.schema_arrow.empty_table()
    return select_columns(table.to_pandas(ignore_metadata=True), request)


def _flatten_record(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flatten_record(value, f"{prefix}{key}.")
        elif value is not None:
            cells[prefix + key] = str(value)
    return cells


def _read_json_lines(path: Path, request: Request, encoding: str) -> pd.DataFrame:
    """Each line is an object. Nested objects become columns such as `metrics.loss`."""
    check_size(path, limit=TABLE_LIMIT)
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
    lines = enumerate(split_lines(iterate_text(path, encoding)), 1)
    keys: dict[str, str] = {}  # the union over all lines, in order
    frames, row_count = [], 0
    for batch in batched(lines, _BATCH_SIZE, strict=False):
        records = {}
        for line_number, line in batch:
            try:
                if line.strip():
                    records[line_number] = record = _flatten_record(decode(line))
                    keys |= record
            except ValueError, AttributeError, RecursionError:
                raise InputError(f"{path}, line {line_number}: not one JSON object.") from None
        header = list(keys)
        names = [header[index] for index in request.select_indices(header)]
        request.check_shape(row_count := row_count + len(records), len(names))
        columns = {name: [record.get(name) for record in records.values()] for name in names}
        frames.append(pd.DataFrame(columns, list(records), dtype="str"))
    request.check_header(list(keys))
    return pd.concat(frames)


def read_cells(path: Path, request: Request, encoding: str) -> tuple[pd.DataFrame, str | None]:
    """Read `path` in the format that its suffix names. Also return delimited text's separator."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"Cannot read {path}: {suffix} is not supported. Save it as .xlsx or CSV.")
    if {".jsonl", ".ndjson", ".json"} & {part.lower() for part in path.suffixes[-2:]}:
        return _read_json_lines(path, request, encoding), None
    if suffix in (".xlsx", ".xlsm"):
        return _read_workbook(path, request), None
    if suffix not in (".parquet", ".pq"):
        return _read_delimited(path, request, encoding)
    try:
        return _read_parquet(path, request), None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {str(error).rstrip('.')}.") from None
