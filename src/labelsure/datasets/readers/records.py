"""JSON Lines, or a JSON list, with one object a row."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells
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
    table = pa.table(
        {
            cells.to_text(name) or "Unnamed: 0": cells.column_of(
                values + [None] * (len(rows) - len(values))
            )
            for name, values in columns.items()
        }
    )
    return Sheet(table, np.array(rows, np.int64), np.array(positions, np.int64), rejects)


def _fields(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if name == "features" and isinstance(value, dict):
            yield from value.items()
        elif isinstance(value, dict):
            yield name, cells.to_text(value)
        elif isinstance(value, list) and len(value) >= _LONG_LIST:
            # An array takes a quarter of the memory of a list.
            vector = cells.to_vector(value)
            yield name, value if vector is None else vector
        else:
            yield name, value
