"""Read the named columns of a user's table, and format ours as CSV."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from drm_core.io.table_formats import Request, normalise_heading, read_cells, select_columns
from drm_core.utils.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"}
_NUMBER = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE](?:\+?[0-9]{1,2}|-[0-9]{1,3}))?"
_COULD_GROUP_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"


class Columns:
    """The cells below a header, indexed by line number. Names match in any letter case."""

    def __init__(self, source: str, cells: pd.DataFrame, separator: str | None = None) -> None:
        self.source, self.separator = source, separator
        self.headings = {normalise_heading(heading): heading for heading in cells.columns}
        self.cells = cells.rename(columns=normalise_heading)

    def __contains__(self, name: str) -> bool:
        return normalise_heading(name) in self.cells

    def _get_column(self, name: str) -> pd.Series:
        column = self.cells[normalise_heading(name)]
        if isinstance(column, pd.DataFrame):
            raise InputError(f"{self.source} has more than one column named {name!r}.")
        return column

    def get_text(self, name: str) -> pd.Series:
        return self._get_column(name).astype("str").fillna("").str.strip()

    def parse_numbers(self, name: str) -> pd.Series:
        """Return NaN for an empty cell. A column has decimal points or commas, but not both."""
        column = self._get_column(name)

        def refuse_if(is_invalid: pd.Series, problem: str) -> None:
            if is_invalid.any():
                line = is_invalid.idxmax()
                value = str(column[line])[:80]
                raise InputError(f"{self.source}, line {line}: {name} is {value!r}, {problem}.")

        if pd.api.types.is_numeric_dtype(column):
            refuse_if(column.abs().fillna(0) > 1e100, "which is not a plain number")
            return column.astype(np.float64)
        cells = self.get_text(name)
        cells = cells[~cells.str.lower().isin(_MISSING)]
        is_percent = cells.str.endswith("%")
        text = cells.str.replace("−", "-").str.removesuffix("%").str.rstrip(" \u00a0\u202f")
        refuse_if(~text.str.fullmatch(_NUMBER), "which is not a plain number")
        refuse_if(is_percent & ~is_percent.all(), "but others in the column are not percentages")
        has_comma, has_point = (text.str.contains(mark, regex=False) for mark in ",.")
        refuse_if(has_comma & has_point.any(), "but others have a decimal point")
        if self.separator != ";" and text[has_comma].str.fullmatch(_COULD_GROUP_THOUSANDS).all():
            refuse_if(
                has_comma, "where the comma may mark decimals or thousands; use a point or nothing"
            )
        numbers = text.str.replace(",", ".").astype("float64[pyarrow]").astype(np.float64)
        return numbers.reindex(self.cells.index)


def read_columns(
    table: Path | pd.DataFrame,
    names: list[str],
    encoding: str = "utf-8",
    optional: list[str] | None = None,
) -> Columns:
    """Read a table whose header has all `names`, or raise MissingColumnError.

    If `optional` is given, only those columns are loaded beside `names`.
    """
    if isinstance(table, pd.DataFrame):
        request = Request("The DataFrame", names, optional)
        return Columns(request.source, select_columns(table, request))
    return Columns(str(table), *read_cells(table, Request(str(table), names, optional), encoding))


def format_csv(table: pd.DataFrame) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""

    def escape_formula(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match("[-+=@\t\r]", cell) else cell

    texts = {
        name: table[name].map(escape_formula) for name in table.select_dtypes(["object", "str"])
    }
    escaped = table.assign(**texts).rename(columns=escape_formula)
    return escaped.to_csv(index=False, lineterminator="\n")
