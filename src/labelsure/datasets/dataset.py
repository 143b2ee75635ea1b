"""A validated dataset, and its immutable form on disk: Parquet files and a manifest."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel

from labelsure.datasets.raw_table import ColumnMapping, Reject
from labelsure.datasets.table_features import FeatureColumn

Kind = Literal["image", "text", "table"]

# Beside these, the items have the columns that each kind of content stores.
ITEMS = pa.schema(
    {
        "id": pa.large_string(),
        # Of the main content.
        "key": pa.int64(),
        # Of the image, each text, and the table's row, as far as the dataset has them.
        "content_keys": pa.large_list(pa.int64()),
        "trusted_label": pa.large_string(),
        "evaluation": pa.bool_(),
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
    # The items with a second opinion, by its role.
    opinions: dict[str, int] = {}
    classes: list[str] = []
    columns: ColumnMapping = ColumnMapping()
    warnings: list[str] = []


class Manifest(BaseModel):
    format_version: Literal[2] = 2
    summary: Summary = Summary()
    features: list[FeatureColumn] = []
    declared_classes: list[str] = []
    # The declared classes in their own order, which a list of probabilities follows.
    class_order: list[str] = []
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
    # By role, [items, classes] in the summary's order. An item without that opinion has zeros.
    opinions: dict[str, NDArray[np.float32]] = field(default_factory=dict)

    @classmethod
    def empty(cls) -> Self:
        return cls(Manifest(), ITEMS.empty_table(), VOTES.empty_table(), [])

    @classmethod
    def load(cls, folder: Path, *, content: bool = True) -> Self:
        """Without `content`, the items have only the columns of `ITEMS`."""
        manifest = load_manifest(folder)
        return cls(
            manifest,
            pa.concat_tables(_item_groups(folder, None if content else ITEMS.names)),
            pq.ParquetFile(folder / "votes.parquet").read().cast(VOTES),
            load_rejects(folder),
            _load_opinions(folder) if manifest.summary.opinions else {},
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
        if self.opinions:
            columns = {role: matrix_column(of, pa.float32()) for role, of in self.opinions.items()}
            opinions = pa.table(columns)
            pq.write_table(opinions, folder / "opinions.parquet", rows_per_group(opinions))


def matrix_column(matrix: np.ndarray, value_type: pa.DataType) -> pa.Array:
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, pa.array(matrix.ravel(), value_type))


def column_matrix(column: pa.ChunkedArray) -> np.ndarray:
    """The inverse of `matrix_column`."""
    flat: np.ndarray = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
    return flat.reshape(len(column), len(flat) // max(len(column), 1))


def rows_per_group(table: pa.Table, group_bytes: int = _GROUP_BYTES) -> int:
    """Writing or reading a Parquet row group takes several times its size in memory."""
    return 1 + int(len(table) * group_bytes // (table.nbytes + 1))


def load_manifest(folder: Path) -> Manifest:
    saved = json.loads((folder / "manifest.json").read_bytes())
    manifest = Manifest(**saved | {"format_version": max(saved["format_version"], 2)})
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


def load_matrices(folder: Path, rows: NDArray[np.int64], matrices: dict[str, np.ndarray]) -> None:
    """Fill each matrix with these rows of the column of its name. No second copy is ever held."""
    start = 0
    for group in _item_groups(folder, list(matrices)):
        places = np.flatnonzero((start <= rows) & (rows < start + len(group)))
        for name, matrix in matrices.items():
            matrix[places] = column_matrix(group[name])[rows[places] - start]
        start += len(group)


def _item_groups(folder: Path, columns: list[str] | None) -> Iterator[pa.Table]:
    file = pq.ParquetFile(folder / "items.parquet")
    groups = range(file.num_row_groups)
    if "content_keys" in file.schema_arrow.names:
        return (file.read_row_group(at, columns) for at in groups)
    # Format 1 had one content an item. Its key and its text become lists of one.
    own = {"image": ["image"], "text": ["texts"], "table": ["numbers", "categories"]}
    columns = columns or ITEMS.names + own[load_manifest(folder).summary.kind or "table"]
    sources = [{"content_keys": "key", "texts": "text"}.get(name, name) for name in columns]

    def upgraded(group: pa.Table) -> pa.Table:
        def listed(column: pa.ChunkedArray) -> pa.Array:
            return pa.LargeListArray.from_arrays(np.arange(len(group) + 1), column.combine_chunks())

        pairs = zip(columns, sources, strict=True)
        return pa.table(
            {new: group[old] if new == old else listed(group[old]) for new, old in pairs}
        )

    return (upgraded(file.read_row_group(at, list(set(sources)))) for at in groups)


def _load_opinions(folder: Path) -> dict[str, NDArray[np.float32]]:
    table = pq.ParquetFile(folder / "opinions.parquet").read()
    return {role: column_matrix(table[role]) for role in table.column_names}


def load_ids(folder: Path) -> set[str]:
    return set(pq.ParquetFile(folder / "items.parquet").read(["id"])["id"].to_pylist())


def load_rejects(folder: Path) -> list[Reject]:
    return [Reject(**row) for row in pq.ParquetFile(folder / "rejects.parquet").read().to_pylist()]
