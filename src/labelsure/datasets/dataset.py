"""A validated dataset, and its immutable form on disk: Parquet files and a manifest."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel

from labelsure.datasets.raw_table import ColumnMapping, Reject
from labelsure.datasets.table_features import FeatureColumn, TableValues, empty_values

Kind = Literal["image", "text", "table"]

ITEMS = pa.schema(
    {
        "id": pa.large_string(),
        "key": pa.int64(),
        "trusted_label": pa.large_string(),
        "evaluation": pa.bool_(),
        "text": pa.large_string(),
        "image": pa.large_string(),
        "numbers": pa.large_list(pa.float32()),
        "categories": pa.large_list(pa.large_string()),
    }
)
VOTES = pa.schema(
    {
        "item": pa.int64(),
        "annotator": pa.large_string(),
        "label": pa.large_string(),
        "annotator_confidence": pa.float32(),
    }
)
REJECTS = pa.schema(
    {"row": pa.int64(), "file": pa.string(), "id": pa.string(), "reason": pa.string()}
)
IMAGE_SHARDS = "images-*.parquet"
ORIGINALS = "originals-*.parquet"
# Both of those: the large files, which each upload adds and later versions keep.
PER_UPLOAD = "*-*.parquet"
# An export decides this many items' labels at a time.
ITEMS_PER_PART = 2**15
_VALUES = ["numbers", "categories"]
_GROUP_BYTES = 32 * 2**20


class Summary(BaseModel):
    kind: Kind | None = None
    items: int = 0
    votes: int = 0
    rejected: int = 0
    unlabelled: int = 0
    trusted: int = 0
    evaluation: int = 0
    annotators: int = 0
    classes: list[str] = []
    columns: ColumnMapping = ColumnMapping()
    warnings: list[str] = []


class Manifest(BaseModel):
    format_version: Literal[1] = 1
    summary: Summary = Summary()
    features: list[FeatureColumn] = []
    declared_classes: list[str] = []
    # What the readers and the validator said of the files, as opposed to the classes.
    file_warnings: list[str] = []
    upload_hashes: list[str] = []
    next_row_id: int = 0
    # Item counts, ascending. They cut the items into stretches, and an uploaded random audit
    # speaks only for the stretches that it was drawn from.
    audit_bounds: list[int] = []
    # What an export needs to know of the uploads.
    id_column: str = "id"
    label_column: str = "label"
    embedded_images: bool = False
    object_tag: str | None = None


@dataclass
class Dataset:
    manifest: Manifest
    items: pa.Table
    votes: pa.Table
    rejects: list[Reject]

    @classmethod
    def empty(cls) -> Self:
        return cls(Manifest(), ITEMS.empty_table(), VOTES.empty_table(), [])

    @classmethod
    def load(cls, folder: Path, *, table_values: bool = True) -> Self:
        """Without `table_values`, the items lack the columns that `load_table_values` reads."""
        schema = pa.schema(part for part in ITEMS if table_values or part.name not in _VALUES)
        return cls(
            load_manifest(folder),
            pa.concat_tables(_item_groups(folder, schema.names)).cast(schema),
            pq.ParquetFile(folder / "votes.parquet").read().cast(VOTES),
            load_rejects(folder),
        )

    def save(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(self.manifest.model_dump_json(), encoding="utf-8")
        pq.write_table(
            self.items,
            folder / "items.parquet",
            use_dictionary=False,
            write_statistics=False,
            row_group_size=rows_per_group(self.items),
        )
        pq.write_table(self.votes, folder / "votes.parquet", ITEMS_PER_PART)
        rejects = pa.Table.from_pylist([reject.model_dump() for reject in self.rejects], REJECTS)
        pq.write_table(rejects, folder / "rejects.parquet")


def matrix_column(matrix: np.ndarray, column_type: pa.DataType) -> pa.Array:
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, pa.array(matrix.ravel(), column_type.value_type))


def rows_per_group(table: pa.Table, group_bytes: int = _GROUP_BYTES) -> int:
    """Writing or reading a Parquet row group takes several times its size in memory."""
    return 1 + int(len(table) * group_bytes // (table.nbytes + 1))


def load_manifest(folder: Path) -> Manifest:
    manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
    if manifest.summary.trusted and not manifest.audit_bounds:
        manifest.audit_bounds = _unrecorded_audit_bounds(folder, manifest)
    return manifest


def _unrecorded_audit_bounds(folder: Path, manifest: Manifest) -> list[int]:
    """For a dataset that was stored without them, each upload's items are a stretch."""
    if len(manifest.upload_hashes) == 1:
        return [0, manifest.summary.items]
    sizes = [pq.read_metadata(path).num_rows for path in sorted(folder.glob(ORIGINALS))]
    if sum(sizes) == manifest.summary.items:
        return [0, *itertools.accumulate(sizes)]
    # The original rows stay in a bucket. The audit was drawn at least from the items it spans.
    labels = pq.ParquetFile(folder / "items.parquet").read(["trusted_label"])[0]
    trusted = np.flatnonzero(labels.is_valid())
    return [int(trusted[0]), int(trusted[-1]) + 1]


def load_table_values(folder: Path, rows: NDArray[np.int64]) -> TableValues:
    """The values of these items, in this order. No second copy of them all is ever held."""
    values, start = empty_values(len(rows), load_manifest(folder).features), 0
    for group in _item_groups(folder, _VALUES):
        places = np.flatnonzero((start <= rows) & (rows < start + len(group)))
        for matrix, column in zip(values, group.columns, strict=True):
            flat = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
            matrix[places] = flat.reshape(len(group), -1)[rows[places] - start]
        start += len(group)
    return values


def _item_groups(folder: Path, columns: list[str]) -> Iterator[pa.Table]:
    file = pq.ParquetFile(folder / "items.parquet")
    return (file.read_row_group(at, columns) for at in range(file.num_row_groups))


def load_ids(folder: Path) -> set[str]:
    return set(pq.ParquetFile(folder / "items.parquet").read(["id"])["id"].to_pylist())


def load_rejects(folder: Path) -> list[Reject]:
    return [Reject(**row) for row in pq.ParquetFile(folder / "rejects.parquet").read().to_pylist()]
