"""The cleaned dataset: the user's own rows, with the decided labels, a few thousand at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelsure.datasets import cells
from labelsure.datasets.columns import common_schema, conform, with_column
from labelsure.datasets.dataset import Manifest
from labelsure.datasets.headers import OWN_PREFIX
from labelsure.datasets.image_shards import ImageReader

ADDED = ("original_label", "label", "decided_by", "confidence")
_EMBEDDED = pa.struct({"bytes": pa.large_binary(), "path": pa.large_string()})
_CELLS_PER_BATCH = 200_000
_IMAGES_PER_BATCH = 64


def cleaned_rows(
    manifest: Manifest,
    originals: Sequence[BinaryIO],
    decisions: Iterator[pa.Table],
    images: ImageReader | None = None,
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Tables of one schema, each with its decisions. `images` puts the images themselves in."""
    files = [pq.ParquetFile(file) for file in originals]
    schema = common_schema(file.schema_arrow for file in files)
    classes = pa.array(manifest.summary.classes, pa.large_string())
    label_type = _label_type(schema, manifest.label_column, classes)
    width = len(schema) + sum(feature.width for feature in manifest.features)
    size = _IMAGES_PER_BATCH if images else max(1, _CELLS_PER_BATCH // width)
    ahead = next(decisions)
    for file in files:
        for number in range(file.num_row_groups):
            group = conform(file.read_row_group(number), schema)
            for offset in range(0, len(group), size):
                rows = group.slice(offset, size)
                while len(ahead) < len(rows):
                    ahead = pa.concat_tables([ahead, next(decisions)])
                decided, ahead = ahead[: len(rows)], ahead[len(rows) :]
                rows = _cleaned(rows, decided, manifest, label_type)
                if images and (column := manifest.summary.columns.image):
                    rows = with_column(rows, column, _embedded(rows[column], decided, images))
                kept = pc.invert(decided["discarded"])
                yield rows.filter(kept), decided.filter(kept)


def _label_type(schema: pa.Schema, column: str, classes: pa.Array) -> pa.DataType:
    """Labels that came as whole numbers or booleans leave as such."""
    own = schema.field(column).type if column in schema.names else pa.null()
    if pa.types.is_integer(own) or pa.types.is_boolean(own):
        with suppress(pa.ArrowInvalid):
            if classes.cast(own).cast(classes.type).equals(classes):
                return own
    return classes.type


def _cleaned(
    rows: pa.Table, decided: pa.Table, manifest: Manifest, label_type: pa.DataType
) -> pa.Table:
    roles = manifest.summary.columns
    rows = with_column(rows, manifest.label_column, decided["label"].cast(label_type))
    if roles.trusted_label:
        trusted = pc.if_else(decided["trusted"], decided["label"], None)
        rows = with_column(rows, roles.trusted_label, trusted.cast(label_type))
    # One row cannot name all who voted on its item.
    several = np.asarray(decided["votes"]) > 1
    for name in set(rows.column_names).intersection((roles.annotator, roles.annotator_confidence)):
        own_row = pa.array(np.arange(len(rows)), mask=several)
        rows = with_column(rows, name, rows[name].take(own_row))
    for name in ADDED:
        rows = with_column(rows, OWN_PREFIX + name, decided[name])
    return rows


def _embedded(paths: pa.ChunkedArray, decided: pa.Table, images: ImageReader) -> pa.Array:
    keys = decided["key"].to_pylist()
    files = dict(images.read(keys))
    pairs = zip(keys, cells.parse(paths, cells.to_text), strict=True)
    return pa.array(
        [(files[key], path) if key in files else None for key, path in pairs], _EMBEDDED
    )
