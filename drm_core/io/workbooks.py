"""Read the sheets of an Excel workbook as rows of text."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from drm_core.io.delimited import Rows
from drm_core.utils.errors import InputError

MAX_WORKBOOK_BYTES = 100 * 10**6  # uncompressed
_MAX_ROWS = 2**20  # Excel's own limit


def _iterate_rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some writers record a wrong size
    for number, row in enumerate(sheet.iter_rows(max_row=_MAX_ROWS, values_only=True), 1):
        yield number, ["" if value is None else str(value) for value in row]


@contextmanager
def open_sheets(path: Path) -> Iterator[dict[str, Callable[[], Rows]]]:
    """Map each sheet's title to a function that iterates over its rows."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} is over the limit of {MAX_WORKBOOK_BYTES:,} bytes, uncompressed, for "
                    "a workbook. Save it as CSV."
                )
        # openpyxl warns about styles and extensions, which are not read.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield {sheet.title: partial(_iterate_rows, sheet) for sheet in workbook.worksheets}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot read {path} as .xlsx: {reason}.") from None
