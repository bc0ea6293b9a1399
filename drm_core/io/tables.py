"""Read the named columns of a user's table, and format ours as CSV."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from drm_core.io.limits import TEXT_LIMIT, SizeLimit
from drm_core.io.numbers import parse_numbers
from drm_core.io.opened_table import Table
from drm_core.io.table_formats import MissingColumnError, normalise_heading, open_table
from drm_core.utils.errors import InputError

TABLE_LIMIT = SizeLimit(TEXT_LIMIT.byte_count, 2_000_000)
MAX_CELLS = 30_000_000  # in the columns that are loaded


class Columns:
    """The cells below a header, indexed by line number. Names match in any letter case."""

    def __init__(self, source: str, cells: pd.DataFrame, separator: str | None = None) -> None:
        self.source, self.separator = source, separator
        self.headings = {normalise_heading(heading): heading for heading in cells.columns}
        self.cells = cells.rename(columns=normalise_heading)

    def __contains__(self, name: str) -> bool:
        return normalise_heading(name) in self.cells

    def check_names(self, names: list[str]) -> None:
        if list_missing(names, header := [*self.headings.values()]):
            raise _describe_missing(self.source, names, [header])

    def drop_columns(self, names: list[str]) -> None:
        self.check_names(names)
        for key in set(map(normalise_heading, names)):
            del self.cells[key], self.headings[key]

    def _get_column(self, name: str) -> pd.Series:
        column = self.cells[normalise_heading(name)]
        if isinstance(column, pd.DataFrame):
            raise InputError(f"{self.source} has more than one column named {name!r}.")
        return column

    def get_text(self, name: str) -> pd.Series:
        return self._get_column(name).astype("str").fillna("").str.strip()

    def check_cells(self, name: str, is_invalid: pd.Series, problem: str) -> None:
        """Raise InputError for the first line at which `is_invalid` is true."""
        if is_invalid.any():
            line = is_invalid.idxmax()
            value = str(self._get_column(name)[line])[:80]
            raise InputError(f"{self.source}, line {line}: {name} is {value!r}, {problem}.")

    def parse_numbers(self, name: str) -> pd.Series:
        """Return NaN for an empty cell."""
        column, check_cells = self._get_column(name), partial(self.check_cells, name)
        if not pd.api.types.is_numeric_dtype(column):
            return parse_numbers(self.get_text(name), self.separator == ";", check_cells)
        check_cells(column.abs().fillna(0) > 1e100, "which is not a plain number")
        return column.astype(np.float64)


def list_missing(names: list[str], header: list[str]) -> list[str]:
    keys = set(map(normalise_heading, header))
    return [name for name in names if normalise_heading(name) not in keys]


def _describe_missing(source: str, names: list[str], rows: list[list[str]]) -> MissingColumnError:
    """Create the error for the one of `rows` that most resembles a header with `names`."""
    header = min(rows, key=lambda row: (len(list_missing(names, row)), -len(row)), default=[])
    name = list_missing(names, header)[0]
    headings = {normalise_heading(heading): heading.strip() for heading in header}
    matches = get_close_matches(normalise_heading(name), headings, 1)
    matches = matches or [key for key in headings if key.endswith(normalise_heading(name))]
    hint = f" Did you mean {headings[matches[0]]!r}?" if matches else ""
    shown = [heading[:60] for heading in headings.values()][:20]
    return MissingColumnError(f"{source} has no column {name!r} among {shown}.{hint}")


def _check_shape(source: str, row_count: int, column_count: int) -> None:
    if row_count > TABLE_LIMIT.line_count or row_count * column_count > MAX_CELLS:
        raise InputError(
            f"{source} is over the limit of {TABLE_LIMIT.line_count:,} rows or "
            f"{MAX_CELLS:,} cells. Save only the rows and columns to analyse."
        )


def _load_cells(source: str, table: Table, indices: list[int]) -> pd.DataFrame:
    batches, row_count = [], 0
    for batch in table.open_columns(indices):
        _check_shape(source, row_count := row_count + len(batch), len(indices))
        batches.append(batch)
    cells = pd.concat(batches) if batches else pd.DataFrame(columns=indices, dtype="str")
    if (cells.dtypes == "str").all():  # Parquet keeps its types
        cells = cells[(cells != "").any(axis=1)]
    return cells.set_axis([table.header[index] for index in indices], axis=1)


def read_columns(
    table: Path | pd.DataFrame,
    names: list[str],
    encoding: str = "utf-8",
    optional: list[str] | None = None,
    is_other_layout: Callable[[list[str]], object] = lambda header: False,
) -> Columns:
    """Read a table whose header has all `names`, or raise MissingColumnError.

    If `optional` is given, only those columns are loaded beside `names`. A header that lacks
    `names` is accepted if `is_other_layout` is true of it, and then every column is loaded.
    """
    source = "The DataFrame" if isinstance(table, pd.DataFrame) else str(table)

    def is_header(row: list[str]) -> bool:
        return not list_missing(names, row) or bool(is_other_layout(row))

    def select_indices(header: list[str]) -> list[int]:
        if not is_header(header):
            raise MissingColumnError(source, [header])
        if optional is None or list_missing(names, header):
            return list(range(len(header)))
        keys = set(map(normalise_heading, names + optional))
        return [index for index, cell in enumerate(header) if normalise_heading(cell) in keys]

    try:
        if not isinstance(table, pd.DataFrame):
            with open_table(table, encoding, TABLE_LIMIT, is_header) as opened:
                cells = _load_cells(source, opened, select_indices(opened.header))
            return Columns(source, cells, opened.separator)
        levels = [name for name in table.index.names if name is not None and name not in table]
        cells = table.reset_index(levels) if levels else table
        header = list(map(str, cells.columns))
        cells = cells.set_axis(header, axis=1).iloc[:, select_indices(header)]
    except MissingColumnError as error:
        raise _describe_missing(source, names, error.rows) from None
    _check_shape(source, *cells.shape)
    return Columns(source, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def format_csv(table: pd.DataFrame) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""

    def escape_formula(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match("[-+=@\t\r]", cell) else cell

    texts = {
        name: table[name].map(escape_formula) for name in table.select_dtypes(["object", "str"])
    }
    escaped = table.assign(**texts).rename(columns=escape_formula)
    return escaped.to_csv(index=False, lineterminator="\n")
