"""Routes for the cleaned dataset."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from labelsure.bridge import cleaned
from labelsure.bridge.stored import version_folder
from labelsure.datasets import cleaning, writers
from labelsure.datasets.dataset import IMAGE_SHARDS, ORIGINALS, ImageReader, load_manifest
from labelsure.datasets.export import cleaned_rows
from labelsure.label_studio import predictions
from labelsure.service.context import Context
from labelsure.store import Store
from labelsure.store.tables import DatasetRow, ModelRow

router = APIRouter(prefix="/v1", tags=["exports"])

TableFormat = Literal["csv", "jsonl", "parquet"]
Corrections = Annotated[
    cleaning.Corrections,
    Query(description="`reviewed` applies only people's verdicts. `all` adds the model's."),
]
TagName = Annotated[
    str | None, Query(max_length=200, description="For `label-studio`: a name in its config.")
]
_CHANGES_PER_BATCH = 20_000


def _dataset_of(store: Store, model_id: str) -> DatasetRow:
    return store.database.get(DatasetRow, store.database.get(ModelRow, model_id).dataset_id)


def _download(content: Iterator[bytes], name: str, suffix: str) -> StreamingResponse:
    return StreamingResponse(
        content,
        media_type=writers.MEDIA_TYPES.get(suffix, "application/json"),
        headers={"Content-Disposition": f'attachment; filename="{name}.{suffix}"'},
    )


def _write(
    tables: Iterable[pa.Table], file_format: TableFormat, separator: str = ","
) -> Iterator[bytes]:
    if file_format == "csv":
        return writers.write_csv(tables, separator)
    return (writers.write_jsonl if file_format == "jsonl" else writers.write_parquet)(tables)


@router.get("/models/{model_id}/export", response_class=StreamingResponse)
def export_dataset(
    context: Context,
    model_id: str,
    file_format: Annotated[Literal[TableFormat, "label-studio"], Query(alias="format")] = "csv",
    corrections: Corrections = "all",
    from_name: TagName = None,
    to_name: TagName = None,
) -> StreamingResponse:
    """Your rows and columns, one row an item, with cleaned labels and without discarded items."""
    store = context.store
    row = _dataset_of(store, model_id)
    folder = version_folder(store, row)
    manifest = load_manifest(folder)
    # Opened now, because an append may remove this version while the download runs.
    originals = [path.open("rb") for path in sorted(folder.glob(ORIGINALS))]
    images = None
    if file_format == "parquet" and manifest.embedded_images:
        shards = (path for path in store.blobs.listing(folder) if path.match(IMAGE_SHARDS))
        images = ImageReader(map(store.blobs.open, shards))
    decisions = cleaned.decisions(store, row, model_id, corrections)
    tables = cleaned_rows(manifest, originals, decisions, images)
    if file_format != "label-studio":
        decimal_comma = any(feature.decimal_comma for feature in manifest.features)
        content = _write(tables, file_format, ";" if decimal_comma else ",")
        return _download(content, "cleaned", file_format)
    roles = manifest.summary.columns
    tasks = predictions.write_tasks(
        tables,
        manifest,
        predictions.suggestions(store, row, model_id, decisions),
        iter(decisions["id"].filter(pc.invert(decisions["discarded"])).to_pylist()),
        (
            from_name or manifest.label_column,
            to_name or manifest.object_tag or roles.text or roles.image or "table",
        ),
        model_id,
    )
    return _download(tasks, "tasks", "json")


@router.get("/models/{model_id}/changes", response_class=StreamingResponse)
def export_changes(
    context: Context,
    model_id: str,
    file_format: Annotated[TableFormat, Query(alias="format")] = "csv",
    corrections: Corrections = "all",
) -> StreamingResponse:
    """Each item that the export relabels, labels or leaves out, and who decided so."""
    row = _dataset_of(context.store, model_id)
    log = cleaning.changes(cleaned.decisions(context.store, row, model_id, corrections))
    starts = range(0, len(log) or 1, _CHANGES_PER_BATCH)
    tables = (log.slice(start, _CHANGES_PER_BATCH) for start in starts)
    return _download(_write(tables, file_format), "changes", file_format)
