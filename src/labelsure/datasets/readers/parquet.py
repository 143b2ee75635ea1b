"""Parquet, with Hugging Face's class names and embedded images."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelsure.datasets import cells
from labelsure.datasets.headers import plain_name
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import ImageFile, RawTable
from labelsure.datasets.readers.grid import require_distinct
from labelsure.errors import InvalidInput

# Reading takes several times a batch's size in memory.
_BATCH_BYTES = 16 * 2**20


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InvalidInput(f"The Parquet file is damaged or cut short: {error}") from None


def read(path: Path, limits: Limits) -> RawTable:
    with _reporting_damage():
        file = _open(path)
        schema, rows = file.schema_arrow, file.metadata.num_rows
        limits.require_table(rows, len(schema))
        require_distinct(schema.names)
        images = [field.name for field in schema if _holds_images(field)]
        size = _unpacked_size(path, images, limits)
        others = [name for name in schema.names if name not in images]
        # Arrow rounds its buffers up to powers of two.
        batch_rows = 2 ** (max(rows, 0) * _BATCH_BYTES // size).bit_length()
        batches = list(file.iter_batches(batch_rows, columns=others))
        pa.default_memory_pool().release_unused()
        table = pa.Table.from_batches(batches) if batches else schema.empty_table().select(others)
        table.validate(full=True)
        paths = {name: _paths(file, name) for name in images}
    if any(len(column) != rows for column in (*table.columns, *paths.values())):
        raise InvalidInput("The Parquet file is damaged: its columns differ in length.")
    class_names = _class_names(schema)
    read_columns = dict(zip(table.column_names, table.columns, strict=True)) | paths
    columns: dict[str, pa.ChunkedArray] = {}
    for name in schema.names:
        column = _plain(read_columns[name])
        if pa.types.is_struct(column.type) and name == "features":
            columns |= dict(zip(column.type.names, map(_plain, column.flatten()), strict=True))
        elif name in class_names and pa.types.is_integer(column.type):
            # Hugging Face writes -1 for an unlabelled item.
            names = cells.parse(column, dict(enumerate(class_names[name])).get)
            columns[name] = pa.array(names, pa.string())
        else:
            columns[name] = column
    raw = RawTable(pa.table(columns), np.arange(1, rows + 1), class_names=class_names)
    if images:
        raw.mapping.image, raw.embedded_images = images[0], True
        raw.image_files = lambda column: _image_files(file, column)
    return raw


def _open(path: Path, dictionaries: list[str] | None = None) -> pq.ParquetFile:
    return pq.ParquetFile(path, read_dictionary=dictionaries, pre_buffer=False, buffer_size=2**16)


def _unpacked_size(path: Path, images: list[str], limits: Limits) -> int:
    """The bytes that the table will take. The file's own figure counts a repeated value once."""
    metadata = _open(path).metadata
    size, repeated_texts = 1, []
    for group in range(metadata.num_row_groups):
        for chunk in map(metadata.row_group(group).column, range(metadata.num_columns)):
            size += max(chunk.total_uncompressed_size, 4 * chunk.num_values, 0)
            is_image = chunk.path_in_schema.partition(".")[0] in images
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page and not is_image:
                repeated_texts.append((group, chunk.path_in_schema))
    limits.require_unpacked(size)
    file = _open(path, list({name for _, name in repeated_texts}))
    for group, name in repeated_texts:
        for column in file.read_row_group(group, [name]).columns:
            limits.require_unpacked(size := size + sum(map(_repeated_bytes, column.chunks)))
    return size


def _repeated_bytes(values: pa.Array) -> int:
    if pa.types.is_struct(values.type):
        return sum(map(_repeated_bytes, values.flatten()))
    if pa.types.is_nested(values.type):
        return _repeated_bytes(values.values)
    if not pa.types.is_dictionary(values.type):
        return 0
    lengths = pc.binary_length(values.dictionary)
    return max(0, int(pc.sum(lengths.take(values.indices), min_count=0).as_py()) - values.nbytes)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Types that not every Arrow function takes, as their usual equivalents."""
    if pa.types.is_dictionary(column.type):
        return _plain(column.cast(column.type.value_type))
    if isinstance(column.type, pa.BaseExtensionType):
        if column.type == pa.uuid():
            return pa.chunked_array([map(cells.to_text, column.to_pylist())], pa.string())
        return _plain(column.cast(column.type.storage_type))
    if pa.types.is_temporal(column.type) and not _fits_python(column):
        return column.cast(pa.string())
    usual = {
        pa.string_view(): pa.large_string(),
        pa.binary_view(): pa.large_binary(),
        pa.float16(): pa.float32(),
    }
    return column.cast(usual[column.type]) if column.type in usual else column


def _fits_python(times: pa.ChunkedArray) -> bool:
    """Python's times have no nanoseconds, and end with the year 9999."""
    if getattr(times.type, "unit", None) == "ns":
        return not (np.asarray(times.drop_null().cast(pa.int64())) % 1000).any()
    try:
        pc.min_max(times).as_py()
    except (OverflowError, ValueError, pa.ArrowException):
        return False
    return True


def _holds_images(field: pa.Field) -> bool:
    if pa.types.is_struct(field.type):
        return any(part.name == "bytes" and _is_bytes(part.type) for part in field.type)
    return _is_bytes(field.type) and plain_name(field.name) in ("image", "img", "image_bytes")


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _paths(file: pq.ParquetFile, column: str) -> pa.ChunkedArray:
    kind = file.schema_arrow.field(column).type
    if pa.types.is_struct(kind) and "path" in kind.names:
        return file.read([f"{column}.path"]).flatten()[0]
    return pa.chunked_array([pa.nulls(file.metadata.num_rows)])


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return {
            name: list(map(str, feature["names"]))
            for name, feature in json.loads(schema.metadata[b"huggingface"])["info"][
                "features"
            ].items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def _image_files(file: pq.ParquetFile, column: str) -> Iterator[ImageFile | None]:
    schema = file.schema_arrow
    if column not in schema.names or not _holds_images(schema.field(column)):
        raise InvalidInput(f"The column {column!r} does not hold image bytes.")
    with _reporting_damage():
        for batch in file.iter_batches(64, columns=[column]):
            for value in batch[0].to_pylist():
                data = value["bytes"] if isinstance(value, dict) else value
                yield None if data is None else ImageFile(None, data.__bytes__)
