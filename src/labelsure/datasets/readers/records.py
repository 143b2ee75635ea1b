"""JSON Lines, or a JSON list, with one object a row."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells
from labelsure.datasets.columns import SPELLS
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import RawTable, Reject
from labelsure.errors import InvalidInput

_LONG_LIST = 16
_NOT_JSON = re.compile(r"^(```|//|#).*", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_GAP = re.compile(r"[\s,]*")


class Unusable(NamedTuple):
    """Stands for a record that is left out."""

    reason: str


def parse(text: str) -> Iterator[tuple[int, Any]]:
    """Each record with its line, or its place in the list."""
    text = _NOT_JSON.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    start = _skip_gap(text, 0)
    if text.startswith("[", start):
        return enumerate(_elements(text, start + 1), start=1)
    top = [line for _, line in itertools.islice(_lines(text), 3)]
    if len(top) > 1 and any(line[0] == "{" and isinstance(_loads(line), dict) for line in top):
        return ((number, _loads(line)) for number, line in _lines(text))
    # An object that wraps the list, or objects that each take several lines.
    documents = list(_elements(text + "]", start))
    if len(documents) == 1 and not isinstance(documents[0].get("data"), dict):
        lists = [value for value in documents[0].values() if isinstance(value, list) and value]
        wrapped = [value for value in lists if isinstance(value[0], dict)]
        documents = wrapped[0] if len(wrapped) == 1 else documents
    return enumerate(documents, start=1)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate((match[0] for match in _LINE.finditer(text)), start=1)
    return ((number, line) for number, line in lines if not line.isspace())


def _skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _elements(text: str, at: int) -> Iterator[Any]:
    """One at a time, because a whole list of objects takes many times the file's size."""
    decoder = json.JSONDecoder(strict=False)
    try:
        while not text.startswith("]", at := _skip_gap(text, at)):
            element, at = decoder.raw_decode(text, at)
            yield element
        if (at := _skip_gap(text, at + 1)) < len(text):
            raise json.JSONDecodeError("Extra data", text, at)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The file is not valid JSON: {error}.") from None


def _loads(text: str) -> Any:
    try:
        return json.loads(text.rstrip(", \t\n"), strict=False)
    except (ValueError, RecursionError) as error:
        return Unusable(f"it is not a JSON object: {getattr(error, 'msg', error)}")


def to_raw_table(records: Iterable[tuple[int, Any]], limits: Limits) -> RawTable:
    rows: list[int] = []
    positions, rejects = [], []
    columns: dict[str, list[Any]] = {}
    for position, (number, record) in enumerate(records):
        if not isinstance(record, dict):
            reason = record.reason if isinstance(record, Unusable) else "it is not a JSON object"
            rejects.append(Reject(row=number, reason=reason))
            continue
        for name, value in _fields(record):
            column = columns.setdefault(name, [])
            if len(column) != len(rows):
                limits.require_table(len(rows), len(columns))
                column[len(rows) :] = [None] * (len(rows) - len(column))
            column.append(value)
        rows.append(number)
        positions.append(position)
    limits.require_table(len(rows), len(columns))
    named = {cells.to_text(name) or "Unnamed: 0": values for name, values in columns.items()}
    built = [_column(name, values, len(rows)) for name, values in named.items()]
    table = pa.table([array for _, array in built], pa.schema(field for field, _ in built))
    return RawTable(table, np.array(rows, np.int64), np.array(positions, np.int64), rejects)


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
