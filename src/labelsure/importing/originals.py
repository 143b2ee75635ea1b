"""Keeps each item's row as the user sent it, for the export and the reviewer.

Each upload that adds items adds a file. Together the files have one row an item, in item order.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from labelsure.datasets import cells
from labelsure.datasets.columns import SPELLS, with_column
from labelsure.datasets.dataset import Dataset, Manifest, rows_per_group
from labelsure.datasets.headers import OWN_PREFIX, USUAL_NAMES
from labelsure.datasets.raw_table import ColumnMapping
from labelsure.importing.validate import Upload

# Showing a row reads its group, so groups are small. But each adds every column to the footer.
_COLUMN_BYTES, _GROUP_BYTES = 2**19, 2**25


def save_originals(
    path: Path, table: pa.Table, rows: NDArray[np.int64], upload: Upload, dataset: Dataset
) -> None:
    """`rows` are the places in `table` of the dataset's last items."""
    manifest, roles = dataset.manifest, upload.roles
    table = table.select([name for name in table.column_names if not name.startswith(OWN_PREFIX)])
    # The mapping may have given a role to one of the columns that were just dropped.
    dropped = [role for role in ("id", "label") if getattr(roles, role) not in table.column_names]
    roles = roles.model_copy(update=dict.fromkeys(dropped))
    if len(rows) == len(dataset.items):
        manifest.id_column = roles.id or _unused(table, "id", "item_id")
        manifest.label_column = roles.label or _unused(table, "label", "class")
    table = _mark_numbers(_renamed(table, roles, upload.content_columns, manifest), manifest)
    ids = dataset.items["id"][len(dataset.items) - len(rows) :]

    def group(start: int, size: int) -> pa.Table:
        places = rows[start : start + size]
        part = table.slice(places.min(), np.ptp(places) + 1)
        if (np.diff(places) != 1).any():
            part = part.take(places - places.min())
        if roles.id:
            return part
        if manifest.id_column in part.column_names:
            return with_column(part, manifest.id_column, ids[start : start + size])
        return part.add_column(0, manifest.id_column, ids[start : start + size])

    size = rows_per_group(table, min(_COLUMN_BYTES * table.num_columns, _GROUP_BYTES))
    options = {"use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(path, group(0, 1).schema, **options) as writer:
        for start in range(0, len(rows), size):
            writer.write_table(group(start, size))


def _unused(table: pa.Table, *names: str) -> str:
    while not (free := [name for name in names if name not in table.column_names]):
        names = (f"{names[0]}_",)
    return free[0]


def _renamed(
    table: pa.Table, roles: ColumnMapping, content: dict[str, str], manifest: Manifest
) -> pa.Table:
    """An appended file's columns under the names that the dataset's first file gave them."""
    first = manifest.summary.columns.model_copy(
        update={"id": manifest.id_column, "label": manifest.label_column}
    )
    others = [role for role in USUAL_NAMES if role not in ("text", "image")]
    pairs = [*((getattr(roles, role), getattr(first, role)) for role in others), *content.items()]
    names = {own: name for own, name in pairs if own and name and own != name}
    # Another column may already have one of those names.
    taken = set(names.values()) - set(names)
    return table.rename_columns(
        [
            names.get(own) or (_unused(table, own) if own in taken else own)
            for own in table.column_names
        ]
    )


def _mark_numbers(table: pa.Table, manifest: Manifest) -> pa.Table:
    """A CSV file's numbers stay as they were typed, but JSON and Parquet want them as numbers."""
    numeric = {feature.name for feature in manifest.features if feature.type == "number"}

    def marked(field: pa.Field, column: pa.ChunkedArray) -> pa.Field:
        if field.name in numeric and cells.is_text(field.type):
            for number_type in ("int64", "double"):
                with suppress(pa.ArrowInvalid):
                    # A failing cast is slow, so a few rows are tried first.
                    column[:20].cast(number_type)
                    column.cast(number_type)
                    return field.with_metadata({SPELLS: number_type})
        return field

    return pa.table(table.columns, pa.schema(map(marked, table.schema, table.columns)))
