"""Streams tables of one schema as CSV, JSON Lines or Parquet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from labelsure.datasets import cells
from labelsure.datasets.columns import SPELLS

Format = Literal["csv", "jsonl", "parquet"]
_GROUP_BYTES = 16 * 2**20


def write(tables: Iterable[pa.Table], file_format: Format, separator: str = ",") -> Iterator[bytes]:
    if file_format == "csv":
        return _csv(tables, separator)
    return (_jsonl if file_format == "jsonl" else _parquet)(tables)


def as_json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64", serialize_unknown=True)


def records(table: pa.Table) -> list[dict[str, Any]]:
    """The rows as JSON would hold them."""

    def values(field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
        if (field.metadata or {}).get(SPELLS) == b"json":
            return [text and json.loads(text) for text in column.to_pylist()]
        if pa.types.is_temporal(field.type):
            column = column.cast(pa.string())
        plain: list[Any] = _typed(field, column).to_pylist()
        return plain

    names, columns = table.column_names, map(values, table.schema, table.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _jsonl(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for table in tables:
        yield b"".join(as_json(row) + b"\n" for row in records(table))


def _csv(tables: Iterable[pa.Table], separator: str) -> Iterator[bytes]:
    """A cell that a spreadsheet would run as a formula gets an apostrophe, which import removes."""
    for number, table in enumerate(tables):
        writer = csv.writer(text := io.StringIO(), delimiter=separator)
        if number == 0:
            writer.writerow(map(cells.as_spreadsheet_text, table.column_names))
        writer.writerows(zip(*map(_csv_cells, table.columns), strict=True))
        yield text.getvalue().encode()


def _csv_cells(column: pa.ChunkedArray) -> Iterable[str | None]:
    def cell(value: Any) -> str | None:
        if value is None:
            return None
        text = value if isinstance(value, str) else as_json(value).decode().strip('"')
        return cells.as_spreadsheet_text(text)

    if pa.types.is_primitive(column.type):
        texts: list[str | None] = column.cast(pa.string()).to_pylist()
        return texts
    return cells.parse(column, cell)


def _parquet(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    sink, writer = io.BytesIO(), None
    for table in _grouped(tables):
        table = pa.table(list(map(_typed, table.schema, table.columns)), table.column_names)
        writer = writer or pq.ParquetWriter(sink, table.schema)
        writer.write_table(table)
        yield sink.getvalue()
        # The writer counts its own position, so the buffer can be emptied under it.
        sink.seek(0)
        sink.truncate()
    assert writer
    writer.close()
    yield sink.getvalue()


def _grouped(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small row groups would make a file that is slow to read."""
    held, size = [], 0
    for table in tables:
        held.append(table)
        if (size := size + table.nbytes) >= _GROUP_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _typed(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    spelt = (field.metadata or {}).get(SPELLS)
    return column if spelt in (None, b"json") else column.cast(spelt.decode())
