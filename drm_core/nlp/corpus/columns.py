"""Choose the columns of a table that hold a parallel text, or one side of it.

The source and target are the columns that `columns` or a header names, or the only two.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from textwrap import shorten

from drm_core.io.languages import find_languages_in_name, match_language, parse_language_heading
from drm_core.io.limits import TEXT_LIMIT
from drm_core.io.opened_table import Table
from drm_core.io.table_formats import MissingColumnError, count_cells, open_table
from drm_core.io.text import Readable
from drm_core.utils.errors import InputError

Columns = Sequence[int | str]  # the source's and the target's: a number from 1, or a heading

_ROLE_HEADINGS = [
    re.compile(rf"(?:{role})(?:[-_ ]?(?:text|sentence|segment))?", re.IGNORECASE)
    for role in ("source|src", "target|tgt|trg|translation")
]
_TEXT_HEADINGS = "text", "sentence", "segment"
# Tatoeba's exports have a third column with each pair's Creative Commons licence.
_LICENCE = re.compile(r"CC(?:0|[- ]BY)\b")
_NUMBER_OR_URL = re.compile(r"[-+\d.,]+|https?://\S+")
_MIN_LABEL_ROWS, _MAX_LABEL_COUNT = 30, 3


def _get_cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


@contextmanager
def _open_table(file: Readable, encoding: str) -> Iterator[Table]:
    try:
        with open_table(file, encoding, TEXT_LIMIT) as table:
            if len(table.header) < 2:
                raise MissingColumnError(str(file))
            yield table
    except MissingColumnError:
        raise InputError(
            f"{file} has no two columns of text. They may be separated by a tab or |||, or in a "
            ".csv file by commas or semicolons, with the same number of cells in every row. If it "
            "holds one language, give the other side's file as `target`."
        ) from None


def _describe_row(row: list[str]) -> str:
    def shorten_cell(cell: str) -> str:
        return shorten(cell[:200], 40, placeholder="...") if " " in cell[:36] else cell[:40]

    return "".join(f"\n  {n}: {shorten_cell(cell)}" for n, cell in enumerate(row[:20], 1))


def _list_headings(table: Table) -> list[str]:
    """Return the first row, with "" for a cell that cannot be a heading."""
    if any(cell.startswith("translation.") for cell in table.header):  # Hugging Face's layout
        return [cell.partition("translation.")[2] for cell in table.header]
    rows = islice(table.open_rows(), table.header_line + 100)
    body = (row for number, row in rows if number > table.header_line and count_cells(row) > 1)
    second_row, headings = next(body, []), []
    for index, cell in enumerate(table.header):
        below = _get_cell(second_row, index)
        # `id` and `no` more often head a column of numbers than Indonesian or Norwegian.
        is_data = cell == below or (below.isdigit() and cell.lower() in ("id", "no"))
        headings.append("" if is_data else cell)
    return headings


def _resolve_columns(table: Table, columns: Columns, file: Readable) -> list[int]:
    """Convert `columns` to indices from 0."""
    headings, indices = [cell.casefold() for cell in table.header], []
    for column in columns:
        if isinstance(column, int) and 1 <= column <= len(headings):
            indices.append(column - 1)
        elif isinstance(column, str) and headings.count(column.strip().casefold()) == 1:
            indices.append(headings.index(column.strip().casefold()))
        else:
            raise InputError(
                f"`columns` has {column!r}, which must identify exactly one column of {file}. "
                f"Its first row has:{_describe_row(table.header)}"
            )
    if indices[0] == indices[1]:
        raise InputError(f"`columns` gives column {indices[0] + 1} as both source and target.")
    return indices


def _find_role_columns(headings: list[str]) -> list[list[int]]:
    """Return the indices of the columns headed `source`, and of those headed `target`."""
    return [
        [i for i, cell in enumerate(headings) if role.fullmatch(cell)] for role in _ROLE_HEADINGS
    ]


def _find_language_columns(headings: list[str], languages: Sequence[str]) -> list[list[int]]:
    """Return, for each language, the indices of the columns headed by its name or tag."""
    tags = list(map(parse_language_heading, headings))
    matches = [match_language(language, filter(None, tags)) for language in languages]
    return [[index for index, tag in enumerate(tags) if tag in match] for match in matches]


def _are_inapplicable(columns: Columns, table: Table) -> bool:
    """Whether the table has two columns, and `columns` describes a wider one."""
    valid = {1, 2, *(cell.casefold() for cell in table.header)}
    keys = {column.strip().casefold() if isinstance(column, str) else column for column in columns}
    return count_cells(table.header) == len(table.header) == 2 and not keys <= valid


def list_table_languages(file: Readable, encoding: str, columns: Columns | None) -> list[str]:
    """Return the tags in the file's name or header. With `columns`, the source's comes first."""
    named = find_languages_in_name(file.name)
    if named and not columns:
        return named
    with _open_table(file, encoding) as table:
        headings = _list_headings(table)
        if not columns or _are_inapplicable(columns, table):
            return named or [tag for cell in headings if (tag := parse_language_heading(cell))]
        indices = _resolve_columns(table, columns, file)
    tags = [tag for index in indices if (tag := parse_language_heading(headings[index]))]
    return tags if len(tags) == 2 else named[:: 1 if indices[0] < indices[1] else -1]


def _is_reversed(name: str, languages: tuple[str, str]) -> bool:
    """Whether the file's name lists the target language before the source language."""

    def count_matches(tags: list[str]) -> int:
        return sum(bool(match_language(a, [b])) for a, b in zip(languages, tags, strict=False))

    named = find_languages_in_name(name)
    return count_matches(named[::-1]) > count_matches(named)


def _find_only_columns(table: Table, file: Readable) -> list[int]:
    """Return the indices of the two columns that have text. Refuse a table with more."""
    indices = [index for index, cell in enumerate(table.header) if cell][:2]
    for number, row in table.open_rows():
        if number < table.header_line or (len(row) == 2 and indices == [0, 1]):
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
    table: Table, file: Readable, languages: tuple[str, str], columns: Columns | None
) -> tuple[list[int], bool]:
    """Return the indices of the source and target columns, and whether there is a header."""
    headings = _list_headings(table)
    by_language, by_role = _find_language_columns(headings, languages), _find_role_columns(headings)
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
            if table.separator in (",", ";") and count_cells(row[len(table.header) :]):
                raise InputError(
                    f"{file}, line {number}: {len(row)} cells, but the first row has "
                    f"{len(table.header)}. Quote the cells that contain {table.separator!r}."
                )
            if number > table.header_line or not has_header:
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


def read_text_column(file: Readable, language: str, encoding: str) -> list[str]:
    """Return the only column, or the one headed by `language` or `text`, of JSON or Parquet."""
    with open_table(file, encoding, TEXT_LIMIT) as table:
        headings = _list_headings(table)
        indices = _find_language_columns(headings, [language])[0] or [
            index
            for index, heading in enumerate(headings)
            if len(headings) == 1 or heading.lower() in _TEXT_HEADINGS
        ]
        if len(indices) != 1:
            raise InputError(
                f"{file} must have one key `text` or `{language}`, but has {table.header[:20]}. "
                "If it holds both languages, give it as the source and omit the target."
            )
        return [row[indices[0]].strip() for _, row in table.open_rows()]


def _is_metadata(lines: list[str]) -> bool:
    cells = list(filter(None, lines[1:]))  # the first may be a heading
    return bool(cells) and (
        all(map(_NUMBER_OR_URL.fullmatch, cells))
        or (len(cells) >= _MIN_LABEL_ROWS and len(set(cells)) <= _MAX_LABEL_COUNT)
    )
