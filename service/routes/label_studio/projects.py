"""Routes that make the service a client of the operator's Label Studio."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from labelsure.errors import Conflict
from labelsure.label_studio.link import Source, control_of
from labelsure.label_studio.server import ServerError, connect, require_configured
from labelsure.service.http.context import Context, Services
from labelsure.service.http.idempotency import Idempotent, Receipt
from labelsure.service.routes.datasets import ImportStarted, import_job, start_import
from labelsure.service.routes.jobs import JobRead
from labelsure.store import jobs
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, JobRow, ModelRow, new_id
from labelsure.store.workers import SHORT_QUEUE

router = APIRouter(prefix="/label-studio")

Id = Annotated[str, Field(pattern=r"^[\w-]+$")]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]+$")]
_PROJECT_SECONDS = 20


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ProjectImport(_Body):
    project_id: int = Field(ge=1, lt=2**53, examples=[3])
    control: Name | None = Field(None, description="The Choices tag's name, if there are several.")
    name: Name | None = None
    reviewers: list[int] | None = Field(
        None, description="Label Studio user ids. Only their annotations can be verdicts."
    )
    trusted_sample: Literal["random", "selected", "unknown"] = "unknown"


class Push(_Body):
    model_id: Id


class Pull(_Body):
    dataset_id: Id


@router.post("/import", status_code=202)
def import_project(context: Context, receipt: Idempotent, body: ProjectImport) -> ImportStarted:
    """Make a dataset of a project. A repeat adds its new tasks and votes to the same dataset."""
    try:
        with connect(context.store.settings, _PROJECT_SECONDS) as server:
            project = server.project(body.project_id)
    except ServerError as error:
        # The caller or the operator can put each of these right.
        raise Conflict(str(error)) from None
    source = Source(
        project_id=project.id,
        project_created_at=project.created_at,
        control=control_of(project, body.control).name,
    )
    with receipt.writing() as session:
        row = None
        for dataset_id, stored in session.execute(select(DatasetRow.id, DatasetRow.source)):
            earlier = stored.get("label_studio")
            if earlier and Source(**earlier | {"reviewers": []}) == source:
                row, source = require(session, DatasetRow, dataset_id), Source(**earlier)
                break
        if row is None:
            name = body.name or (project.title or "").replace("\0", "")
            row = DatasetRow(id=new_id(), name=name, trusted_sample=body.trusted_sample)
        source.reviewers = source.reviewers if body.reviewers is None else body.reviewers
        row.source = {"label_studio": source.model_dump()}
        job = import_job(row.id, {"label_studio": True, "trusted_sample": body.trusted_sample})
        reply = start_import(session, context, receipt, row, job)
    context.dispatcher.send(job)
    return reply


@router.post("/push", status_code=202)
def push_suggestions(context: Context, receipt: Idempotent, body: Push) -> JobRead:
    """Give each task the model's suggested label, scored so that the most suspect sort first."""
    dataset_id = context.store.database.get(ModelRow, body.model_id).dataset_id
    return _start(context, receipt, dataset_id, {"action": "push", "model_id": body.model_id})


@router.post("/pull", status_code=202)
def pull_verdicts(context: Context, receipt: Idempotent, body: Pull) -> JobRead:
    """Record as reviews the annotations that answer pushed suggestions."""
    return _start(context, receipt, body.dataset_id, {"action": "pull"})


def _start(context: Services, receipt: Receipt, dataset_id: str, config: dict[str, Any]) -> JobRead:
    require_configured(context.store.settings)
    job = JobRow(dataset_id=dataset_id, kind="label_studio", queue=SHORT_QUEUE, config=config)
    with receipt.writing() as session:
        Source.of(require(session, DatasetRow, dataset_id))
        jobs.enqueue(session, context.store, job)
        reply = receipt.keep(session, JobRead.model_validate(job), dataset_id)
    context.dispatcher.send(job)
    return reply
