"""Tables with one set of headings and formatted cells, for notebooks, the report and LaTeX."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from drm_core.experiment.metrics import LABELS, capitalise_label, get_label
from drm_core.io.tables import format_csv
from drm_core.reporting.latex import FormattedColumn, format_tabular
from drm_core.reporting.output_files import TABLE_PATHS, find_report_directory, save_table
from drm_core.reporting.text import NO_MATH, format_html_text

_METRIC_COLUMNS = "intrinsic", "extrinsic", "metric"
_SIGNIFICANCE_LEVELS = 0.05, 0.01, 0.001
_BOUND_NAME = re.compile(r"(.*_)?(low|high)")
_MAX_EXTRA_DECIMALS = 6  # a value that needs more is taken for rounding error
_MISSING = "–"
_MAX_UNWRAPPED_LENGTH = 32


@dataclass(frozen=True)
class Column:
    """How one column of a DataFrame is displayed."""

    heading: str | None = None
    decimals: int | None = None
    scale: float = 1  # 100 displays a fraction as a percentage
    signed: bool = False  # a plus sign before positive values
    interval: tuple[str, str] | None = None  # columns merged into this one, as "(low to high)"
    marks: str | None = None  # the column of p values that gives this one its asterisks
    is_p_value: bool = False  # implied by the names p, p_* and *_p


Columns = Mapping[str, Column | str]


def _count_marks(p: float) -> int:
    return sum(bool(p < level) for level in _SIGNIFICANCE_LEVELS) if pd.notna(p) else 0


def _format_p_value(p: float) -> str:
    """Use enough decimals that the text lies on the same side of each level as `p`."""
    if p < _SIGNIFICANCE_LEVELS[-1]:
        return f"< {_SIGNIFICANCE_LEVELS[-1]}"
    decimals = 3
    while _count_marks(round(p, decimals)) != _count_marks(p):
        decimals += 1
    return f"{p:.{decimals}f}"


def _choose_sign_decimals(value: float, decimals: int) -> int:
    """Return `decimals`, or the position of the first digit of a `value` that rounds to zero."""
    if round(value, decimals) or not round(value, decimals + _MAX_EXTRA_DECIMALS):
        return decimals
    return -math.floor(math.log10(abs(value)))


def _format_value(value: Any, column: Column, decimals: int, is_bound: bool) -> str:
    if not pd.api.types.is_scalar(value) or isinstance(value, str):
        return str(value)
    if pd.isna(value):
        return _MISSING
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not pd.api.types.is_number(value):
        return str(value)
    if column.is_p_value:
        return _format_p_value(float(value))
    value = value * column.scale
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if pd.api.types.is_integer(value):
        decimals = 0
    elif is_bound or column.signed:
        decimals = _choose_sign_decimals(float(value), decimals)
    sign = "+" if column.signed and round(float(value), decimals) else ""
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def _create_heading(name: str) -> str:
    if name in LABELS:
        return capitalise_label(name)
    words = name.replace("_percent", " (%)").replace("_", " ")
    return words if len(words.partition(" ")[0]) < 2 else words[0].upper() + words[1:]


def _classify_column(column: FormattedColumn) -> str:
    """Return the CSS class of the cells: only "long" text wraps on a screen."""
    is_long = max(map(len, column.cells), default=0) > _MAX_UNWRAPPED_LENGTH
    return "number" if column.is_numeric else "long" if is_long else "short"


def _format_html_cells(column: FormattedColumn) -> list[str]:
    """Return the heading and the cells. Inline styles also apply in JupyterLab."""

    def format_content(text: str) -> str:
        if not column.is_numeric:
            return f"<bdi>{escape(text)}</bdi>"
        if not has_marks:
            return escape(text)
        number = text.rstrip("*")  # the marks get a fixed width, which aligns the decimal points
        style = "display: inline-block; width: 1.6em; text-align: left"
        return f'{escape(number)}<span style="{style}">{text[len(number) :]}</span>'

    has_marks = any(cell.endswith("*") for cell in column.cells)
    alignment = "right" if column.is_numeric else "left"
    attributes = f'class="{_classify_column(column)}" style="text-align: {alignment}"'
    cells = [f"<td {attributes}>{format_content(text)}</td>" for text in column.cells]
    return [f"<th {attributes}>{escape(column.heading)}</th>", *cells]


def _estimate_min_width(column: FormattedColumn) -> float:
    """Return an upper bound in em on the printed width of `column`, wrapped at every space."""
    heading_length = max(map(len, column.heading.split()), default=0)
    if _classify_column(column) == "long":
        return max(0.72 * heading_length + 0.9, 10)
    cell_length = max((len(word) for cell in column.cells for word in cell.split()), default=0)
    return max(0.72 * heading_length, 0.66 * cell_length) + 0.9


@dataclass
class Table:
    """A DataFrame with its display format. It displays itself in a notebook."""

    frame: pd.DataFrame
    name: str | None = None
    caption: str = ""
    columns: Columns | None = None
    decimals: int = 2

    def _get_column(self, name: str) -> Column:
        column = (self.columns or {}).get(name, Column())
        column = Column(column) if isinstance(column, str) else column
        is_p_value = name == "p" or name.startswith("p_") or name.endswith("_p")
        return replace(
            column,
            heading=_create_heading(name) if column.heading is None else column.heading,
            is_p_value=column.is_p_value or (is_p_value and column.decimals is None),
            interval=column.interval if {*(column.interval or ())} <= {*self.frame} else None,
            marks=column.marks if column.marks in self.frame else None,
        )

    def _format_column(self, name: str, values: pd.Series) -> FormattedColumn:
        column = self._get_column(name)
        decimals = self.decimals if column.decimals is None else column.decimals

        def format_values(series: pd.Series, is_bound: bool) -> list[str]:
            return [_format_value(value, column, decimals, is_bound) for value in series]

        cells = format_values(values, is_bound=bool(_BOUND_NAME.fullmatch(name)))
        if name in _METRIC_COLUMNS:
            cells = list(map(get_label, cells))
        if column.marks:
            cells = [
                cell + "*" * _count_marks(p)
                for cell, p in zip(cells, self.frame[column.marks], strict=True)
            ]
        if column.interval:
            lows, highs = (format_values(self.frame[bound], True) for bound in column.interval)
            cells = [
                cell if low == high == _MISSING else f"{cell} ({low} to {high})"
                for cell, low, high in zip(cells, lows, highs, strict=True)
            ]
        is_numeric = pd.api.types.is_numeric_dtype(values.dtype)
        return FormattedColumn(str(column.heading), cells, is_numeric)

    @cached_property
    def formatted_columns(self) -> list[FormattedColumn]:
        bounds = {
            bound for name in self.frame for bound in self._get_column(str(name)).interval or ()
        }
        return [
            self._format_column(str(name), values)
            for name, values in self.frame.items()
            if name not in bounds
        ]

    @property
    def full_caption(self) -> str:
        """The caption, and a legend that names each column of p values that gives asterisks."""
        sentences = [self.caption]
        for name in dict.fromkeys(self._get_column(str(name)).marks for name in self.frame):
            if name:
                heading = self._get_column(name).heading
                entries = (
                    f"{'*' * count}\u00a0{heading} < {level}"
                    for count, level in enumerate(_SIGNIFICANCE_LEVELS, 1)
                )
                sentences.append(f"{', '.join(entries)}.")
        return " ".join(sentences).strip()

    def format_html(self) -> str:
        columns = self.formatted_columns
        head, *rows = map("".join, zip(*map(_format_html_cells, columns), strict=True))
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        caption = format_html_text(self.full_caption)
        if self.name:
            caption = f"<strong>Table <code>{escape(self.name)}</code>.</strong> {caption}"
        return (
            f'<div class="{NO_MATH}">'
            + (f'<p class="caption">{caption}</p>' if caption else "")
            + f'<div class="scroll"><table data-name="{escape(self.name or "")}" '
            f'style="--em-width: {sum(map(_estimate_min_width, columns)):.0f}">'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></div>"
        )

    def format_latex(self) -> str:
        return format_tabular(self.formatted_columns, self.full_caption)

    def save(self, directory: Path) -> list[str]:
        """Write the files into a run directory, and return their relative paths."""
        return save_table(directory, str(self.name), format_csv(self.frame), self.format_latex())

    def _ipython_display_(self) -> None:
        data = {"text/html": self.format_html(), "text/plain": self.caption or "A table"}
        directory = find_report_directory()
        metadata = {TABLE_PATHS: self.save(directory)} if self.name and directory else {}
        display(data, metadata=metadata, raw=True)
        if self.name and not directory and hasattr(get_ipython(), "kernel"):
            import scrapbook  # slow to import

            scrapbook.glue(self.name, _cast_objects(self.frame.infer_objects()), "pandas")


def _cast_objects(data: pd.DataFrame) -> pd.DataFrame:
    """Parquet needs one type in each column."""
    return data.astype({name: "str" for name, dtype in data.dtypes.items() if dtype == "object"})


def show_table(
    data: pd.DataFrame,
    name: str | None = None,
    caption: str = "",
    *,
    columns: Columns | None = None,
    decimals: int = 2,
) -> Table:
    """Display every row of `data`. Text stays text, and a missing value is a dash.

    `name` names the table's files in a run, and its scrapbook record elsewhere. `columns`
    maps column names to headings or to `Column` formats; names that `data` lacks are ignored.
    """
    return Table(data, name, caption, columns, decimals)
