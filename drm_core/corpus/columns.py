"""A parallel text in the columns of a table: TSV, CSV, .xlsx, or fast_align's `|||` format.

The source and target are the columns that `columns` or a header names, or the only two.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

from drm_core.io.delimited import Rows, iterate_rows, split_lines
from drm_core.io.languages import find_languages_in_name, match_language, parse_language_heading
from drm_core.io.limits import TEXT_LIMIT
from drm_core.io.text import Readable, check_size, iterate_text
from drm_core.io.workbooks import open_sheets
from drm_core.utils.errors import InputError

Columns = Sequence[int | str]  # the source's and the target's: a number from 1, or a heading

_PREVIEW_ROWS = 100
_ROLE_HEADINGS = [
    re.compile(rf"(?:{role})(?:[-_ ]?(?:text|sentence|segment))?", re.IGNORECASE)
    for role in ("source|src", "target|tgt|trg|translation")
]
# Tatoeba's exports have a third column with each pair's Creative Commons licence.
_LICENCE = re.compile(r"CC(?:0|[- ]BY)\b")
_NUMBER_OR_URL = re.compile(r"[-+\d.,]+|https?://\S+")
_MIN_LABEL_ROWS, _MAX_LABEL_COUNT = 30, 3


class _Table(NamedTuple):
    open_rows: Callable[[], Rows]
    first_number: int  # of the first row with two non-empty cells; earlier rows are titles
    first_row: list[str]
    second_row: list[str]


def _count_cells(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _get_cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _select_splitter(file: Readable, encoding: str) -> Callable[[], Rows]:
    """Return a function that yields the rows, split at the separator that most rows contain."""
    check_size(file, limit=TEXT_LIMIT)

    def open_rows(separator: str, limit: int | None = None) -> Rows:
        def open_lines() -> Iterator[str]:
            return islice(split_lines(iterate_text(file, encoding)), limit)

        if separator == "|||":
            return enumerate((line.split(separator) for line in open_lines()), 1)
        return iterate_rows(open_lines, separator, str(file))

    def list_widths(separator: str) -> list[int]:
        return [len(row) for _, row in open_rows(separator, _PREVIEW_ROWS) if _count_cells(row)]

    for separator in ("\t", "|||"):
        widths = list_widths(separator)
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return lambda: open_rows(separator)
    if ".csv" in file.name.lower():
        # Sentences contain commas, so the separator must give all rows but a title one width.
        separators = [
            separator
            for separator in ",;"
            if (widths := list_widths(separator))
            and widths[-1] > 1
            and set(widths[1:]) <= {widths[-1]}
        ]
        if len(separators) == 1:
            return lambda: open_rows(separators[0])
        raise InputError(
            f"{file}: cannot tell whether commas or semicolons separate the columns. Every row "
            "must have the same number of cells. Save the table as tab-separated text or .xlsx."
        )
    raise InputError(
        f"{file} is not a TMX file, an OPUS zip, a .csv or .xlsx table, or text with a tab or ||| "
        "between the two languages. If it holds one language, "
        "give the other side's file as `target`."
    )


@contextmanager
def _open_table(file: Readable, encoding: str) -> Iterator[_Table]:
    def preview_table(open_rows: Callable[[], Rows]) -> _Table:
        rows = [entry for entry in islice(open_rows(), _PREVIEW_ROWS) if _count_cells(entry[1]) > 1]
        if not rows:
            raise InputError(f"{file} has no two columns of text in its first rows.")
        first, second = ([cell.strip() for cell in row] for _, row in [*rows, (0, [])][:2])
        return _Table(open_rows, rows[0][0], first, second)

    if not (isinstance(file, Path) and file.suffix.lower() == ".xlsx"):
        yield preview_table(_select_splitter(file, encoding))
        return
    with open_sheets(file) as sheets:
        titles = [
            title
            for title, open_rows in sheets.items()
            if any(_count_cells(row) > 1 for _, row in islice(open_rows(), _PREVIEW_ROWS))
        ]
        if len(titles) != 1:
            raise InputError(
                f"{file} must have one sheet with two or more columns, but has {titles or 'none'}."
            )
        yield preview_table(sheets[titles[0]])


def _describe_row(row: list[str]) -> str:
    def shorten_cell(cell: str) -> str:
        return shorten(cell[:200], 40, placeholder="...") if " " in cell[:36] else cell[:40]

    return "".join(f"\n  {n}: {shorten_cell(cell)}" for n, cell in enumerate(row[:20], 1))


def _list_headings(table: _Table) -> list[str]:
    """Return the first row, without cells that the next row repeats: those are data."""
    return [
        "" if cell == _get_cell(table.second_row, index) else cell
        for index, cell in enumerate(table.first_row)
    ]


def _resolve_columns(table: _Table, columns: Columns, file: Readable) -> list[int]:
    """Convert `columns` to indices from 0."""
    headings, indices = [cell.casefold() for cell in table.first_row], []
    for column in columns:
        if isinstance(column, int) and 1 <= column <= len(headings):
            indices.append(column - 1)
        elif isinstance(column, str) and headings.count(column.strip().casefold()) == 1:
            indices.append(headings.index(column.strip().casefold()))
        else:
            raise InputError(
                f"`columns` has {column!r}, which must identify exactly one column of {file}. "
                f"Row {table.first_number} has:{_describe_row(table.first_row)}"
            )
    if indices[0] == indices[1]:
        raise InputError(f"`columns` gives column {indices[0] + 1} as both source and target.")
    return indices


def _find_role_columns(table: _Table) -> list[list[int]]:
    """Return the indices of the columns headed `source`, and of those headed `target`."""
    headings = list(enumerate(_list_headings(table)))
    return [[i for i, cell in headings if role.fullmatch(cell)] for role in _ROLE_HEADINGS]


def _find_language_columns(table: _Table, languages: tuple[str, str]) -> list[list[int]]:
    """Return, for each language, the indices of the columns headed by its name or tag."""
    tags = list(map(parse_language_heading, _list_headings(table)))
    matches = [match_language(language, filter(None, tags)) for language in languages]
    return [[index for index, tag in enumerate(tags) if tag in match] for match in matches]


def _are_inapplicable(columns: Columns, table: _Table) -> bool:
    """Whether the table has two columns, and `columns` describes a wider one."""
    valid = {1, 2, *(cell.casefold() for cell in table.first_row)}
    keys = {column.strip().casefold() if isinstance(column, str) else column for column in columns}
    return _count_cells(table.first_row) == len(table.first_row) == 2 and not keys <= valid


def list_table_languages(file: Readable, encoding: str, columns: Columns | None) -> list[str]:
    """Return the tags in the file's name or header. With `columns`, the source's comes first."""
    named = find_languages_in_name(file.name)
    if named and not columns:
        return named
    with _open_table(file, encoding) as table:
        headings = _list_headings(table)
        if not columns or _are_inapplicable(columns, table):
            # `id` and `no` more often head a column of numbers than Indonesian or Norwegian.
            texts = (
                cell
                for index, cell in enumerate(headings)
                if not _get_cell(table.second_row, index).isdigit()
            )
            return named or [tag for cell in texts if (tag := parse_language_heading(cell))]
        indices = _resolve_columns(table, columns, file)
    tags = [tag for index in indices if (tag := parse_language_heading(headings[index]))]
    return tags if len(tags) == 2 else named[:: 1 if indices[0] < indices[1] else -1]


def _is_reversed(name: str, languages: tuple[str, str]) -> bool:
    """Whether the file's name lists the target language before the source language."""

    def count_matches(tags: list[str]) -> int:
        return sum(bool(match_language(a, [b])) for a, b in zip(languages, tags, strict=False))

    named = find_languages_in_name(name)
    return count_matches(named[::-1]) > count_matches(named)


def _find_only_columns(table: _Table, file: Readable) -> list[int]:
    """Return the indices of the two columns that have text. Refuse a table with more."""
    indices = [index for index, cell in enumerate(table.first_row) if cell][:2]
    for number, row in table.open_rows():
        if number < table.first_number or (len(row) == 2 and indices == [0, 1]):
            continue
        others = [cell.strip() for index, cell in enumerate(row) if index not in indices]
        if any(others) and not (len(row) == 3 and indices == [0, 1] and _LICENCE.match(others[0])):
            raise InputError(
                f"{file} has more than two columns, and no header identifies the source and the "
                "target. Set `columns` to their numbers or headings, for example "
                f"-p columns 1,2. Row {number} has:{_describe_row(row)}"
            )
    return indices


def _select_columns(
    table: _Table, file: Readable, languages: tuple[str, str], columns: Columns | None
) -> tuple[list[int], bool]:
    """Return the indices of the source and target columns, and whether there is a header."""
    by_language, by_role = _find_language_columns(table, languages), _find_role_columns(table)
    if columns:
        indices = _resolve_columns(table, columns, file)
        is_named = any(isinstance(column, str) for column in columns)
        return indices, is_named or set(indices) <= set(chain(*by_language, *by_role))
    step = -1 if _is_reversed(file.name, languages) else 1
    for source, target in (by_language, by_role[::step]):
        if len(source) == len(target) == 1 and source != target:
            return [*source, *target], True
    return _find_only_columns(table, file)[::step], False


def read_table(
    file: Readable,
    languages: tuple[str, str],
    encoding: str,
    columns: Columns | None,
    is_only_corpus: bool,
) -> list[list[str]]:
    """Return the source lines and the target lines, one for each row below any header."""
    with _open_table(file, encoding) as table:
        if columns and not is_only_corpus and _are_inapplicable(columns, table):
            columns = None
        indices, has_header = _select_columns(table, file, languages, columns)
        sides: list[list[str]] = [[], []]
        for number, row in table.open_rows():
            if number > table.first_number or not has_header:
                for lines, index in zip(sides, indices, strict=True):
                    lines.append(_get_cell(row, index))
    for lines, index in zip(sides, indices, strict=True):
        if not any(lines):
            raise InputError(f"{file} has no text in column {index + 1}.")
        if not (columns or has_header) and _is_metadata(lines):
            raise InputError(
                f"{file}: column {index + 1} contains numbers, URLs or a few repeated labels, so "
                "the table has no second language. If it is text, set `columns`."
            )
    return sides


def _is_metadata(lines: list[str]) -> bool:
    cells = list(filter(None, lines[1:]))  # the first may be a heading
    return bool(cells) and (
        all(map(_NUMBER_OR_URL.fullmatch, cells))
        or (len(cells) >= _MIN_LABEL_ROWS and len(set(cells)) <= _MAX_LABEL_COUNT)
    )
