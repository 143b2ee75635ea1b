"""Routes for the cleaned dataset."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from labelsure.datasets import writers
from labelsure.datasets.dataset import IMAGE_SHARDS, ORIGINALS, load_manifest
from labelsure.datasets.export import cleaned_rows
from labelsure.label_studio import predictions
from labelsure.review import decisions
from labelsure.service.http.context import Context
from labelsure.service.http.download import attachment
from labelsure.store import Store, deletions, versions
from labelsure.store.blobs import place
from labelsure.store.tables import DatasetRow, ModelRow

router = APIRouter(prefix="/v1", tags=["exports"])

Corrections = Annotated[
    decisions.Corrections,
    Query(description="`reviewed` applies only people's verdicts. `all` adds the model's."),
]
TagName = Annotated[
    str | None, Query(max_length=200, description="For `label-studio`: a name in its config.")
]


def _dataset_of(store: Store, model_id: str) -> DatasetRow:
    return store.database.get(DatasetRow, store.database.value(ModelRow, model_id, "dataset_id"))


@router.get("/models/{model_id}/export", response_class=StreamingResponse)
def export_dataset(
    context: Context,
    model_id: str,
    file_format: Annotated[Literal[writers.Format, "label-studio"], Query(alias="format")] = "csv",
    corrections: Corrections = "reviewed",
    from_name: TagName = None,
    to_name: TagName = None,
) -> StreamingResponse:
    """Your rows and columns, one row an item, with cleaned labels and without discarded items."""
    store = context.store
    row = _dataset_of(store, model_id)
    # Fetched whole, because an append may remove this version while the download runs.
    folder = store.blobs.fetch(versions.version_folder(store, row), skip=IMAGE_SHARDS)
    originals = [path.open("rb") for path in sorted(folder.glob(ORIGINALS))]
    manifest = load_manifest(folder)
    embeds = file_format == "parquet" and manifest.embedded_images
    images = None
    if embeds:
        store.blobs.fetch(folder)
        images = versions.images(store, row)
    decided = decisions.read_decisions(store, row, model_id, corrections)
    # A folder that is being removed lists only some of its files.
    deletions.require_kept(store, row.id, place(row.id, "versions", folder.name))
    parts = cleaned_rows(manifest, originals, decided, images)
    if file_format != "label-studio":
        decimal_comma = any(feature.decimal_comma for feature in manifest.features)
        tables = (rows for rows, _ in parts)
        content = writers.write(tables, file_format, ";" if decimal_comma else ",")
        return attachment(content, "cleaned", file_format)
    roles = manifest.summary.columns
    to_name = to_name or manifest.object_tag or roles.image or next(iter(roles.texts), "table")
    names = from_name or manifest.label_column, to_name
    return attachment(predictions.write_tasks(parts, manifest, names, model_id), "tasks", "json")


@router.get("/models/{model_id}/changes", response_class=StreamingResponse)
def export_changes(
    context: Context,
    model_id: str,
    file_format: Annotated[writers.Format, Query(alias="format")] = "csv",
    corrections: Corrections = "reviewed",
) -> StreamingResponse:
    """Each item that the export relabels, labels or leaves out, and who decided so."""
    row = _dataset_of(context.store, model_id)
    tables = map(
        decisions.changes, decisions.read_decisions(context.store, row, model_id, corrections)
    )
    return attachment(writers.write(tables, file_format), "changes", file_format)
