"""Routes for training jobs."""

from datetime import datetime
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, create_model
from sqlalchemy.orm import Session

from labelsure.errors import Conflict, InvalidInput
from labelsure.models.options import METHODS, AutoOptions, Options
from labelsure.models.progress import Epoch
from labelsure.service.http.context import WRITES, Context, Limit, Offset, Page, page_of_rows
from labelsure.service.http.idempotency import Idempotent
from labelsure.service.http.polling import Status, Wait, until_ended
from labelsure.store import Store, jobs, workers
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, JobRow

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class _OnDataset(BaseModel):
    dataset_id: str = Field(min_length=1)


def _job_type(options: type[Options]) -> Any:
    name = options.__name__.replace("Options", "Job")
    return create_model(name, __base__=(options, _OnDataset), __doc__=options.__doc__)


def _method(body: Any) -> str:
    return str(body.get("method", "auto")) if isinstance(body, dict) else "auto"


if TYPE_CHECKING:

    class JobCreate(Options, _OnDataset): ...

else:
    JobCreate = Annotated[
        reduce(or_, (Annotated[_job_type(own), Tag(name)] for name, own in METHODS.items())),
        Discriminator(
            _method,
            custom_error_type="method",
            custom_error_message=f"`method` must be one of {', '.join(METHODS)}",
        ),
    ]
EXAMPLES = [
    {"dataset_id": "3f9a1c0b7d2e4a58"},
    {"dataset_id": "3f9a1c0b7d2e4a58", "method": "pdlc", "network": "resnet-32", "epochs": 12},
]


class JobSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    dataset_id: str
    status: Status
    stage: str = Field(examples=["encoding"])
    progress: float = Field(ge=0, le=1, examples=[0.4])
    eta_seconds: float | None
    attempt: int
    options: dict[str, Any] = Field(validation_alias="config")
    model_id: str | None
    result: dict[str, Any] = Field(description="What a Label Studio job did.")
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class JobRead(JobSummary):
    history: list[Epoch] = Field(description="Each epoch of a network's training.")


def _read(store: Store, job_id: str) -> JobRead:
    with store.database.reading() as session:
        job = JobRead.model_validate(require(session, JobRow, job_id))
        shards = jobs.shards(session, job_id) if job.status == "queued" else []
    if any(shard.attempt for shard in shards):
        # To its caller a job runs while its shards do.
        job.status = "running"
        job.progress = sum(shard.progress * shard.config["share"] for shard in shards)
    return job


def _queue(session: Session, options: Options, dataset: DatasetRow) -> str:
    if options.reads_pixels:
        return workers.deep_queue(session)
    if isinstance(options, AutoOptions) and dataset.status == "ready":
        return workers.auto_queue(session, dataset.id, dataset.summary["items"])
    return workers.TRAIN_QUEUE


@router.post("", status_code=202)
def create_job(
    context: Context, receipt: Idempotent, body: Annotated[JobCreate, Body(examples=EXAMPLES)]
) -> JobRead:
    """Train a model and score the dataset. The job waits for an import that is still running."""
    config = body.model_dump(exclude={"dataset_id"})
    job = JobRow(dataset_id=body.dataset_id, kind="train", config=config)
    with receipt.writing() as session:
        dataset = require(session, DatasetRow, body.dataset_id)
        if dataset.status == "failed":
            raise InvalidInput(f"The dataset's import failed. {dataset.error}")
        body.require_kind(dataset.summary.get("kind"))
        job.queue = _queue(session, body, dataset)
        jobs.enqueue(session, context.store, job)
        reply = receipt.keep(session, JobRead.model_validate(job), dataset.id)
    context.dispatcher.send(job)
    return reply


@router.get("")
def list_jobs(
    context: Context, dataset_id: str | None = None, offset: Offset = 0, limit: Limit = 100
) -> Page[JobSummary]:
    """Training jobs, newest first."""
    chosen = [JobRow.kind == "train", *([JobRow.dataset_id == dataset_id] if dataset_id else [])]
    return page_of_rows(context.store, JobRow, JobSummary.model_validate, offset, limit, *chosen)


@router.get("/{job_id}")
async def get_job(context: Context, request: Request, job_id: str, wait: Wait = 0) -> JobRead:
    """The job's state, and its model's id once it has succeeded."""
    return await until_ended(request, lambda: _read(context.store, job_id), wait)


@router.post("/{job_id}/cancel", dependencies=[WRITES])
def cancel_job(context: Context, job_id: str) -> JobRead:
    """A job that has already ended stays as it is."""
    with context.store.database.writing() as session:
        job = require(session, JobRow, job_id)
        if job.status in jobs.ACTIVE:
            jobs.finish(session, job, "cancelled")
    return JobRead.model_validate(job)


@router.delete("/{job_id}", status_code=204, dependencies=[WRITES])
def delete_job(context: Context, job_id: str) -> None:
    """Forget a job that has ended. Its model stays."""
    with context.store.database.writing() as session:
        job = require(session, JobRow, job_id)
        if job.status in jobs.ACTIVE:
            raise Conflict(f"The job is {job.status}. Cancel it first.")
        if job.kind == "import":
            raise Conflict("An import's result is kept until its dataset is deleted.")
        for row in (job, *jobs.shards(session, job_id)):
            session.delete(row)
