"""Routes for datasets."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, UploadFile
from pydantic import Field, ValidationError
from sqlalchemy.orm import Session

from labelsure.datasets.dataset import Summary, load_rejects
from labelsure.datasets.raw_table import ColumnMapping, Reject
from labelsure.errors import InvalidInput
from labelsure.service.http import access
from labelsure.service.http.context import (
    WRITES,
    Context,
    Limit,
    Offset,
    Page,
    Services,
    page_of_rows,
)
from labelsure.service.http.idempotency import Idempotent, Receipt
from labelsure.service.http.problems import describe
from labelsure.store import deletions, jobs, uploads
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, JobRow, new_id
from labelsure.store.versions import version_folder
from labelsure.store.workers import SHORT_QUEUE

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

TrustedSample = Annotated[
    Literal["random", "selected", "unknown"],
    Form(description="How the items with a `trusted_label` were chosen."),
]
Mapping = Annotated[
    str,
    Form(
        description="JSON that says which column plays which role.",
        examples=['{"text": "review", "label": "sentiment"}'],
    ),
]


class DatasetRead(Summary):
    id: str
    name: str
    status: Literal["importing", "ready", "failed"]
    trusted_sample: str
    error: str | None
    created_at: datetime


def show_dataset(row: DatasetRow) -> DatasetRead:
    own = {
        name: getattr(row, name) for name in DatasetRead.model_fields.keys() - Summary.model_fields
    }
    return DatasetRead(**own, **row.summary)


class ImportStarted(DatasetRead):
    import_id: str = Field(description="See `GET /v1/datasets/{id}/imports/{import_id}`.")


def start_import(
    session: Session, context: Services, receipt: Receipt, row: DatasetRow, job: JobRow
) -> ImportStarted:
    """Queue the job in this transaction, and keep the reply."""
    row.status = "importing"
    session.add(row)
    session.flush()
    jobs.enqueue(session, context.store, job)
    return receipt.keep(session, ImportStarted(**dict(show_dataset(row)), import_id=job.id), row.id)


def import_job(dataset_id: str, config: dict[str, Any]) -> JobRow:
    return JobRow(
        id=new_id(), dataset_id=dataset_id, kind="import", queue=SHORT_QUEUE, config=config
    )


@contextmanager
def _uploading(
    context: Services, receipt: Receipt, job: JobRow, file: UploadFile
) -> Iterator[Session]:
    with uploads.storing(context.store, job, file.file) as session:
        receipt.require_new(session)
        yield session
    context.dispatcher.send(job)


def _storable(name: str) -> str:
    """PostgreSQL cannot store a NUL."""
    return name.replace("\0", "")


def _config(file: UploadFile, mapping: str, trusted_sample: str) -> dict[str, Any]:
    try:
        columns = ColumnMapping.model_validate_json(mapping)
    except ValidationError as error:
        raise InvalidInput(f"The mapping is wrong: {describe(error.errors())}") from None
    name = _storable(file.filename or "") or None
    return {"file": name, "mapping": columns.model_dump(), "trusted_sample": trusted_sample}


@router.post("", status_code=202)
@access.takes_upload
def create_dataset(
    context: Context,
    receipt: Idempotent,
    file: UploadFile,
    name: Annotated[str | None, Form(max_length=200)] = None,
    trusted_sample: TrustedSample = "unknown",
    mapping: Mapping = "{}",
) -> ImportStarted:
    """Upload images, texts or a table. The import runs in the background."""
    name = _storable(name or file.filename or "")
    row = DatasetRow(id=new_id(), name=name, trusted_sample=trusted_sample)
    job = import_job(row.id, _config(file, mapping, trusted_sample))
    with _uploading(context, receipt, job, file) as session:
        return start_import(session, context, receipt, row, job)


@router.post("/{dataset_id}/items", status_code=202)
@access.takes_upload
def append_items(
    context: Context,
    receipt: Idempotent,
    dataset_id: str,
    file: UploadFile,
    trusted_sample: TrustedSample = "unknown",
    mapping: Mapping = "{}",
) -> ImportStarted:
    """Add items or votes. If the file cannot be used, its import says why and nothing changes."""
    context.store.database.get(DatasetRow, dataset_id)
    job = import_job(dataset_id, _config(file, mapping, trusted_sample))
    with _uploading(context, receipt, job, file) as session:
        row = require(session, DatasetRow, dataset_id)
        return start_import(session, context, receipt, row, job)


@router.get("")
def list_datasets(context: Context, offset: Offset = 0, limit: Limit = 100) -> Page[DatasetRead]:
    """Newest first."""
    return page_of_rows(context.store, DatasetRow, show_dataset, offset, limit)


@router.get("/{dataset_id}")
def get_dataset(context: Context, dataset_id: str) -> DatasetRead:
    """The import's status, and what it understood."""
    return show_dataset(context.store.database.get(DatasetRow, dataset_id))


@router.get("/{dataset_id}/rejects")
def list_rejects(
    context: Context, dataset_id: str, offset: Offset = 0, limit: Limit = 1000
) -> Page[Reject]:
    """Each row or file that was left out, and why."""
    row = context.store.database.get(DatasetRow, dataset_id)
    rejects = load_rejects(version_folder(context.store, row))
    return Page(
        items=rejects[offset : offset + limit], total=len(rejects), offset=offset, limit=limit
    )


@router.delete("/{dataset_id}", status_code=204, dependencies=[WRITES])
def delete_dataset(context: Context, dataset_id: str) -> None:
    """Delete the dataset with its jobs, models and cached features."""
    with context.store.database.writing() as session:
        session.delete(require(session, DatasetRow, dataset_id))
        deletions.schedule(session, dataset_id)
    deletions.remove_due(context.store)
    context.store.database.erase_deleted()
