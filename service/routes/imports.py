"""Routes for the results of a dataset's uploads and appends."""

from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from labelsure.errors import NotFound
from labelsure.service.http.context import Context, Limit, Offset, Page, page_of_rows
from labelsure.service.http.polling import Status, Wait, until_ended
from labelsure.store.tables import DatasetRow, JobRow

router = APIRouter(prefix="/v1/datasets/{dataset_id}/imports", tags=["datasets"])


class ImportRead(BaseModel):
    id: str
    dataset_id: str
    file: str | None = Field(description="The uploaded file's name.")
    status: Status
    error: str | None
    items: int | None = Field(None, description="How many it added. Null until it succeeds.")
    votes: int | None = Field(None, description="How many it added.")
    rejected: int | None = Field(None, description="The rows or files that it left out.")
    warnings: list[str] = Field([], description="Those that it added to the dataset's.")
    created_at: datetime
    finished_at: datetime | None


def _show(job: JobRow) -> ImportRead:
    return ImportRead(
        id=job.id,
        dataset_id=job.dataset_id,
        file=job.config.get("file"),
        status=job.status,
        error=job.error,
        created_at=job.created_at,
        finished_at=job.finished_at,
        **job.result,
    )


@router.get("")
def list_imports(
    context: Context, dataset_id: str, offset: Offset = 0, limit: Limit = 100
) -> Page[ImportRead]:
    """The first upload and every append, newest first. They are kept as long as the dataset."""
    context.store.database.value(DatasetRow, dataset_id, "id")
    own = JobRow.dataset_id == dataset_id, JobRow.kind == "import"
    return page_of_rows(context.store, JobRow, _show, offset, limit, *own)


@router.get("/{import_id}")
async def get_import(
    context: Context, request: Request, dataset_id: str, import_id: str, wait: Wait = 0
) -> ImportRead:
    """What one upload or append did."""

    def read() -> ImportRead:
        job = context.store.database.get(JobRow, import_id)
        if (job.dataset_id, job.kind) != (dataset_id, "import"):
            raise NotFound(f"The dataset has no import with the id {import_id!r}.")
        return _show(job)

    return await until_ended(request, read, wait)
