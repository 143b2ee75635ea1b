"""JSON Lines, or a JSON list, with one object a row."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells
from labelsure.datasets.columns import SPELLS
from labelsure.datasets.sheet import Reject, Sheet
from labelsure.errors import InvalidInput

_LONG_LIST = 16


def read(text: str) -> Sheet:
    return to_sheet(parse(text))


def parse(text: str) -> Iterator[tuple[int, Any]]:
    """Each record with its line, or its place in the list. A broken line yields its error."""
    lines = [
        (number, line)
        for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
        if line.strip() and not line.startswith(("```", "//", "#"))
    ]
    one_per_line = any(
        line.startswith("{") and isinstance(_loads(line), dict) for _, line in lines[:3]
    )
    if one_per_line and len(lines) > 1 and not lines[0][1].lstrip().startswith("["):
        return ((number, _loads(line)) for number, line in lines)
    document = _loads("\n".join(line for _, line in lines))
    if isinstance(document, Exception):
        raise InvalidInput(f"The file is not valid JSON: {document}.")
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list) and value]
        wrapped = [value for value in lists if isinstance(value[0], dict)]
        document = wrapped[0] if len(wrapped) == 1 else [document]
    return enumerate(document, start=1)


def _loads(text: str) -> Any:
    try:
        return json.loads(text.rstrip(", \t"), strict=False)
    except (ValueError, RecursionError) as error:
        return error


def to_sheet(records: Iterable[tuple[int, Any]]) -> Sheet:
    rows: list[int] = []
    positions, rejects = [], []
    columns: dict[str, list[Any]] = {}
    for position, (number, record) in enumerate(records):
        if not isinstance(record, dict):
            detail = f": {getattr(record, 'msg', record)}" if isinstance(record, Exception) else ""
            rejects.append(Reject(row=number, reason=f"it is not a JSON object{detail}"))
            continue
        for name, value in _fields(record):
            column = columns.setdefault(name, [])
            column += [None] * (len(rows) - len(column))
            column[len(rows) :] = [value]
        rows.append(number)
        positions.append(position)
    named = {cells.to_text(name) or "Unnamed: 0": values for name, values in columns.items()}
    built = [_column(name, values, len(rows)) for name, values in named.items()]
    table = pa.table([array for _, array in built], pa.schema(field for field, _ in built))
    return Sheet(table, np.array(rows, np.int64), np.array(positions, np.int64), rejects)


class _Nested(str):
    """An object, or a list of lists or objects, as JSON text."""


def _column(name: str, values: list[Any], length: int) -> tuple[pa.Field, pa.Array]:
    array = cells.column_of(values + [None] * (length - len(values)))
    nested = all(value is None or isinstance(value, _Nested) for value in values)
    return pa.field(name, array.type, metadata={SPELLS: "json"} if nested else None), array


def _fields(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if name == "features" and isinstance(value, dict):
            yield from ((inner, _cell(part)) for inner, part in value.items())
        else:
            yield name, _cell(value)


def _cell(value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    if isinstance(value, dict) or not {dict, list}.isdisjoint(map(type, value)):
        return _Nested(cells.to_text(value))
    # An array takes a quarter of the memory of a list.
    is_long = len(value) >= _LONG_LIST and not isinstance(value[0], str)
    return vector if is_long and (vector := cells.to_vector(value)) is not None else value
