"""Parse a column of numbers as spreadsheets, trackers, Markdown and LaTeX format them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "G": 1e9, "T": 1e12}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"}
_EXPONENT = r"(?:[eE](?:\+?[0-9]{1,2}|-[0-9]{1,3}))?"
_PLAIN_NUMBER = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_SPACE = "[ \u00a0\u202f\u2009]"
# The apostrophe is the escape that MLflow, and drm, put before a minus sign.
_PREFIX = r"^(?:['*_`$]|\\(?:textbf|textit|mathbf|emph|underline)\{)+"
_SUFFIX = rf"[*_`$}}†‡]*(?:{_SPACE}*\$?(?:±|\+/-|\\pm)\$?{_SPACE}*[0-9.,]+%?)?[*_`$}}†‡]*$"
CellCheck = Callable[[pd.Series, str], None]  # raises for the first true cell, with the problem


def _remove_grouping(text: pd.Series, check_cells: CellCheck) -> pd.Series:
    """Remove thousands separators. A comma or a point is one only if some cell proves it."""
    for mark, decimal in (("[ \u00a0\u202f\u2009'’]", "[.,]"), (",", r"\."), (r"\.", ",")):
        groups = rf"[-+]?[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+"
        is_grouped = text.str.fullmatch(rf"{groups}(?:{decimal}[0-9]*)?")
        if (is_grouped & ~text.str.fullmatch("[-+]?[0-9]+[.,][0-9]+")).any():
            check_cells(
                text.str.contains(mark) & ~is_grouped, "but others use that mark for thousands"
            )
            text = text.str.replace(mark, "", regex=True)
    return text


def _parse_formatted(text: pd.Series, prefers_commas: bool, check_cells: CellCheck) -> pd.Series:
    text = text.str.replace(_PREFIX, "", regex=True).str.replace(_SUFFIX, "", regex=True)
    text = text[~text.str.lower().isin(_MISSING)].str.replace("−", "-")
    is_percent, factors = text.str.endswith("%"), text.str[-1].map(MULTIPLIERS).fillna(1.0)
    text = text.str.replace(rf"{_SPACE}*(?:\\?%|[{''.join(MULTIPLIERS)}])$", "", regex=True)
    text = _remove_grouping(text, check_cells)
    plain = text.str.replace(",", ".")
    check_cells(~plain.str.fullmatch(_PLAIN_NUMBER), "which is not a plain number")
    check_cells(is_percent & ~is_percent.all(), "but others in the column are not percentages")
    has_comma, has_point = (text.str.contains(mark, regex=False) for mark in ",.")
    check_cells(has_comma & has_point.any(), "but others have a decimal point")
    if not prefers_commas and text[has_comma].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all():
        check_cells(
            has_comma, "where the comma may mark decimals or thousands; use a point or nothing"
        )
    return plain.astype("float64[pyarrow]").astype(np.float64) * factors.astype(np.float64)


def parse_numbers(cells: pd.Series, prefers_commas: bool, check_cells: CellCheck) -> pd.Series:
    """Return NaN for an empty cell. With `prefers_commas`, the comma of 1,234 marks decimals."""
    text = cells[~cells.str.lower().isin(_MISSING)]
    if text.str.fullmatch(_PLAIN_NUMBER).all():
        return text.astype("float64[pyarrow]").astype(np.float64).reindex(cells.index)
    return _parse_formatted(text, prefers_commas, check_cells).reindex(cells.index)
