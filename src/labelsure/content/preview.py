"""What a reviewer sees of items: every column as it was uploaded, and each content's preview."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from labelsure.content import contents_of
from labelsure.content.base import PreviewSize, StoredItems, split_keys
from labelsure.datasets import cells
from labelsure.datasets.dataset import Manifest, load_manifest, load_matrices
from labelsure.datasets.image_shards import ImageReader
from labelsure.errors import Conflict, TooLarge

MOST_COLUMNS = 200
# Of all the cells in one reply.
MOST_CHARACTERS = 2**25
_ROWS_PER_BATCH = 2048


def previews(
    folder: Path,
    originals: Sequence[BinaryIO],
    images: Callable[[], ImageReader],
    ids: list[str],
    size: PreviewSize,
) -> list[dict[str, Any]]:
    """In the order of `ids`. Unknown ids are left out."""
    manifest = load_manifest(folder)
    contents = contents_of(manifest)
    for content in contents:
        content.require_previewable(len(ids), size)
    held = pq.ParquetFile(folder / "items.parquet").read(["id"])["id"]
    rows = np.flatnonzero(pc.is_in(held, pa.array(ids, held.type)))
    stored, found, uploaded, total = StoredItems(folder, rows, images), [], [], 0
    for item_id, (row, whole) in zip(
        held.take(rows).to_pylist(), _uploaded_rows(originals, rows, manifest), strict=True
    ):
        columns = [(name, text and text[: size.characters]) for name, text in row.items()]
        if (total := total + sum(len(text or "") for _, text in columns)) > MOST_CHARACTERS:
            raise TooLarge("The texts are too long for one reply. Send fewer `ids`.")
        uploaded.append(dict(columns))
        found.append(
            {"id": item_id, "columns": columns, "truncated": not whole or uploaded[-1] != row}
        )

    keys = np.empty((len(rows), sum(content.parts for content in contents)), np.int64)
    load_matrices(folder, rows, {"content_keys": keys})
    for content, own_keys in zip(contents, split_keys(contents, keys), strict=True):
        for item, fields in zip(
            found, content.preview(uploaded, own_keys, stored, size), strict=True
        ):
            item |= fields
    by_id = {item["id"]: item for item in found}
    return [by_id[own] for own in dict.fromkeys(ids) if own in by_id]


def _uploaded_rows(
    originals: Sequence[BinaryIO], rows: NDArray[np.int64], manifest: Manifest
) -> Iterator[tuple[dict[str, str | None], bool]]:
    """These rows, which ascend, and whether each has all its columns.

    Only the row groups that hold them are read, each up to its last wanted row.
    """
    vectors = {feature.name for feature in manifest.features if feature.type == "vector"}
    texts = manifest.summary.columns.texts
    files = list(map(pq.ParquetFile, originals))
    if sum(file.metadata.num_rows for file in files) != manifest.summary.items:
        raise Conflict("The dataset changed while it was being read. Ask again.")
    for file in files:
        names = [
            one.name
            for one in file.schema_arrow
            if one.name not in vectors and _is_legible(one.type)
        ]
        shown = [name for at, name in enumerate(names) if at < MOST_COLUMNS or name in texts]
        whole = len(shown) == len(file.schema_arrow)
        for group in range(file.num_row_groups):
            length = file.metadata.row_group(group).num_rows
            places, rows = rows[rows < length], rows[rows >= length] - length
            batches = file.iter_batches(_ROWS_PER_BATCH, [group], shown)
            while len(places):
                batch = next(batches)
                wanted = batch.take(places[places < len(batch)])
                for values in zip(*(_texts(wanted[name]) for name in shown), strict=True):
                    yield dict(zip(shown, values, strict=True)), whole
                places = places[places >= len(batch)] - len(batch)


def _is_legible(column_type: pa.DataType) -> bool:
    is_list = pa.types.is_nested(column_type) and hasattr(column_type, "value_type")
    return not (is_list and pa.types.is_floating(column_type.value_type))


def _texts(column: pa.Array) -> list[str | None]:
    if column.type == pa.float32():
        # 0.1, not the 0.10000000149 that widening it would give.
        column = column.cast(pa.string()).cast(pa.float64())
    return list(map(cells.to_text, column.to_pylist()))
