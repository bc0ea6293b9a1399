"""An opened table, whatever its format."""

from collections.abc import Callable, Iterator
from itertools import batched
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow.compute import utf8_trim_whitespace

from drm_core.io.delimited import Rows

BATCH_SIZE = 5000
Batches = Iterator[pd.DataFrame]  # indexed by line number


class Table(NamedTuple):
    header: list[str]
    header_line: int  # 0 if the format stores the header apart from the rows
    open_rows: Callable[[], Rows]  # every row, as it is
    open_columns: Callable[[list[int]], Batches]  # the cells at these indices, below the header
    separator: str | None = None


def batch_rows(rows: Rows) -> Batches:
    """Strip the cells and store them as Arrow strings, which need less memory than Python's."""
    for batch in batched(rows, BATCH_SIZE, strict=False):
        lines, cells = zip(*batch, strict=True)
        columns = {
            str(index): utf8_trim_whitespace(pa.array(column, pa.large_string()))
            for index, column in enumerate(zip(*cells, strict=True))
        }
        yield pa.table(columns).to_pandas().set_axis(list(lines))
