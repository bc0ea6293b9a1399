"""Read the sheets of an Excel workbook as rows of text."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from drm_core.io.delimited import Rows
from drm_core.io.text import Readable, open_bytes
from drm_core.utils.errors import InputError

MAX_WORKBOOK_BYTES = 100 * 10**6  # uncompressed
_MAX_ROWS = 2**20  # Excel's own limit


def _iterate_rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some writers record a wrong size
    for number, row in enumerate(sheet.iter_rows(max_row=_MAX_ROWS, values_only=True), 1):
        yield number, ["" if value is None else str(value) for value in row]


@contextmanager
def open_sheets(path: Readable) -> Iterator[dict[str, Callable[[], Rows]]]:
    """Map each sheet's title to a function that iterates over its rows."""
    import openpyxl

    # openpyxl warns about styles and extensions, which are not read.
    with open_bytes(path) as stream, warnings.catch_warnings(action="ignore"):
        try:
            entries = zipfile.ZipFile(stream).infolist()
            if sum(entry.file_size for entry in entries) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} is over the limit of {MAX_WORKBOOK_BYTES:,} bytes, uncompressed, for "
                    "a workbook. Save it as CSV."
                )
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield {sheet.title: partial(_iterate_rows, sheet) for sheet in workbook.worksheets}
        except InputError:
            raise
        except (ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot read {path} as .xlsx: {str(error).rstrip('.')}.") from None
