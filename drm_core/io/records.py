"""Read JSON, JSON Lines and Parquet as rows of text. Nested keys are joined: `eval.loss`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from drm_core.io.delimited import Rows
from drm_core.io.limits import SizeLimit
from drm_core.io.opened_table import BATCH_SIZE, Batches, Table, batch_rows
from drm_core.io.text import Readable, check_size, iterate_lines, iterate_text, open_bytes
from drm_core.utils.errors import InputError

MAX_JSON_BYTES = 100 * 10**6  # for a single document, which is parsed in memory
_decode_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
Records = Iterator[tuple[int, dict[str, str]]]


def _flatten_record(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flatten_record(value, f"{prefix}{key}.")
        elif value is not None:
            cells[prefix + key] = str(value)
    return cells


def _iterate_json_lines(file: Readable, encoding: str, limit: SizeLimit) -> Records:
    for number, line in enumerate(iterate_lines(file, encoding, limit), 1):
        try:
            if line.strip():
                yield number, _flatten_record(_decode_json(line))
        except ValueError, AttributeError, RecursionError:
            raise InputError(f"{file}, line {number}: not one JSON object.") from None


def _iterate_json_document(file: Readable, encoding: str, limit: SizeLimit) -> Records:
    """The document is a list of objects, or an object with one such list, as `log_history` is."""
    check_size(file, has_lines=False, limit=limit._replace(byte_count=MAX_JSON_BYTES))
    text = "".join(iterate_text(file, encoding))
    try:
        document = _decode_json(text)
        lists = [
            value
            for value in (document.values() if isinstance(document, dict) else [document])
            if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
        ]
        if len(lists) == 1:
            yield from enumerate(map(_flatten_record, lists[0]), 1)
            return
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}.") from None
    raise InputError(
        f"{file} must contain one list of objects, with an object for each row, but has "
        f"{len(lists)}. In pandas, save it with orient='records'."
    )


def open_json(file: Readable, encoding: str, limit: SizeLimit) -> Table:
    """The header is the union of the records' keys, so the file is parsed twice."""
    # Hugging Face's `to_json` writes JSON Lines under the suffix .json.
    is_lines = re.search(r"\.(jsonl|ndjson)\b", file.name.lower()) or re.match(
        r"\s*\{.*\}[ \t\r]*\n\s*\{", next(iterate_text(file, encoding))
    )
    iterate_records = _iterate_json_lines if is_lines else _iterate_json_document
    open_records = partial(iterate_records, file, encoding, limit)
    header = list({key: None for _, record in open_records() for key in record})

    def open_rows(keys: list[str] = header) -> Rows:
        return ((line, [record.get(key, "") for key in keys]) for line, record in open_records())

    return Table(
        header, 0, open_rows, lambda indices: batch_rows(open_rows([header[i] for i in indices]))
    )


def _flatten_structs(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


@contextmanager
def open_parquet(file: Readable, limit: SizeLimit) -> Iterator[Table]:
    from pyarrow import parquet

    def open_columns(indices: Iterable[int]) -> Batches:
        names, byte_count, line = [header[index] for index in indices], 0, 1
        for batch in reader.iter_batches(BATCH_SIZE, columns=names):
            byte_count += batch.nbytes
            limit.check_counts(file, byte_count, reader.metadata.num_rows)
            cells = _flatten_structs(pa.table(batch)).select(names).to_pandas(ignore_metadata=True)
            yield cells.set_axis(range(line, line := line + len(cells)))

    def open_rows() -> Rows:
        for cells in open_columns(range(len(header))):
            rows = cells.astype("str").fillna("").to_numpy().tolist()
            yield from zip(cells.index, rows, strict=True)

    with open_bytes(file) as stream:
        try:
            reader = parquet.ParquetFile(stream)
            header = _flatten_structs(reader.schema_arrow.empty_table()).column_names
            yield Table(header, 0, open_rows, open_columns)
        except pa.ArrowException as error:
            raise InputError(f"Cannot read {file} as Parquet: {str(error).rstrip('.')}.") from None
