"""Parquet, with Hugging Face's class names and embedded images."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.datasets import cells
from labelsure.datasets.readers.grid import require_distinct
from labelsure.datasets.roles import plain_name
from labelsure.datasets.sheet import Picture, Sheet
from labelsure.errors import InvalidInput


def read(path: Path) -> Sheet:
    try:
        file = pq.ParquetFile(path)
        schema = file.schema_arrow
        require_distinct(schema.names)
        images = [field.name for field in schema if _holds_images(field)]
        table = file.read([name for name in schema.names if name not in images])
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput(f"The Parquet file is damaged or cut short: {error}") from None
    rows = file.metadata.num_rows
    class_names = _class_names(schema)
    columns = {name: pa.nulls(rows) for name in images}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_struct(column.type) and name == "features":
            columns |= dict(zip(column.type.names, column.flatten(), strict=True))
        elif name in class_names and pa.types.is_integer(column.type):
            # Hugging Face writes -1 for an unlabelled item.
            names = cells.parse(column, dict(enumerate(class_names[name])).get)
            columns[name] = pa.array(names, pa.string())
        else:
            columns[name] = column
    sheet = Sheet(pa.table(columns), np.arange(1, rows + 1), class_names=class_names)
    if images:
        sheet.mapping.image, sheet.embedded_images = images[0], True
        sheet.pictures = lambda column: _pictures(file, column)
    return sheet


def _holds_images(field: pa.Field) -> bool:
    if pa.types.is_struct(field.type):
        return "bytes" in field.type.names
    is_bytes = pa.types.is_binary(field.type) or pa.types.is_large_binary(field.type)
    return is_bytes and plain_name(field.name) in ("image", "img", "image_bytes")


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    return {
        name: feature["names"]
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _pictures(file: pq.ParquetFile, column: str) -> Iterator[Picture | None]:
    if not _holds_images(file.schema_arrow.field(column)):
        raise InvalidInput(f"The column {column!r} does not hold image bytes.")
    for batch in file.iter_batches(64, columns=[column]):
        for value in batch[0].to_pylist():
            data = value["bytes"] if isinstance(value, dict) else value
            yield None if data is None else Picture(None, data.__bytes__)
