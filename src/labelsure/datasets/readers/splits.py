"""One table in several files, as Hugging Face lays it out: by split, by shard or by folder."""

import itertools
import posixpath
import re

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells
from labelsure.datasets.annotations import EVALUATION_SPLITS, TRAINING_SPLITS
from labelsure.datasets.columns import common_schema, conform, with_column
from labelsure.datasets.headers import find_column
from labelsure.datasets.limits import Limits
from labelsure.datasets.raw_table import RawTable
from labelsure.datasets.readers.archive import Archive
from labelsure.datasets.sniffing import names_images
from labelsure.errors import InvalidInput


def are_parts(names: list[str]) -> bool:
    """Whether the files' names differ only in their split, their shard's number or their folder."""

    def pattern(name: str) -> tuple[str, ...]:
        return tuple(word for word in _words(posixpath.basename(name)) if not _is_split(word))

    one_pattern = {pattern(name) for name in names} == {pattern(names[0])}
    return one_pattern and (all(map(_split_of, names)) or pattern(names[0])[0] == "metadata")


def join(by_file: dict[str, RawTable], files: Archive, limits: Limits) -> RawTable:
    """The training split comes first."""
    names = sorted(by_file, key=lambda name: _split_of(name) in EVALUATION_SPLITS)
    parts = [by_file[name] for name in names]
    tables = [_placed(by_file[name].table, name, files) for name in names]
    schema = common_schema(table.schema for table in tables)
    limits.require_table(sum(map(len, tables)), len(schema))
    if len({part.embedded_images for part in parts}) > 1:
        raise InvalidInput("Some of the archive's tables hold images, and some do not.")
    joined = RawTable(
        pa.concat_tables(conform(table, schema) for table in tables),
        np.concatenate([part.rows for part in parts if part.rows is not None]),
        mapping=parts[0].mapping,
        decimal_comma=parts[0].decimal_comma,
        embedded_images=parts[0].embedded_images,
        object_tag=parts[0].object_tag,
    )
    for name, part in zip(names, parts, strict=True):
        joined.rejects += [reject.model_copy(update={"file": name}) for reject in part.rejects]
        joined.warnings += part.warnings
        joined.class_names |= part.class_names
    if joined.embedded_images:
        joined.image_files = lambda column: itertools.chain.from_iterable(
            part.image_files(column) for part in parts if part.image_files
        )
    return joined


def _placed(table: pa.Table, name: str, files: Archive) -> pa.Table:
    """The table with its split, and with its images' paths from the archive's root."""
    folder = posixpath.dirname(name)

    def from_root(path: str | None) -> str | None:
        found = files.find(path, folder) if path else []
        return found[0] if len(found) == 1 else path

    for column in table.column_names if folder and files.images else ():
        if names_images(table[column]):
            paths = pa.array(cells.parse(table[column], from_root), pa.large_string())
            table = with_column(table, column, paths)
    if (split := _split_of(name)) and not find_column(table, "split"):
        table = table.append_column("split", pa.repeat(split, len(table)))
    return table


def _words(name: str) -> list[str]:
    """Without numbers, and without the hash that ends some shards' names."""
    return re.findall(r"[a-z]+", re.sub(r"-[0-9a-f]{16}\.", ".", name.lower()))


def _is_split(word: str) -> bool:
    return word in TRAINING_SPLITS or word in EVALUATION_SPLITS


def _split_of(name: str) -> str | None:
    return next(filter(_is_split, reversed(_words(name))), None)
