"""Routes for trained models."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from labelsure.datasets import writers
from labelsure.models.options import FLAG_THRESHOLD
from labelsure.models.report.schema import Interval, Report
from labelsure.scoring.formats import with_flags
from labelsure.scoring.instances import ScoreRequest
from labelsure.service.http import access, download
from labelsure.service.http.context import WRITES, Context, Limit, Offset, Page, page_of_rows
from labelsure.service.http.limits import at_most_max_instances
from labelsure.service.routes import scores
from labelsure.service.routes.scores import Score
from labelsure.store import Store, deletions
from labelsure.store.blobs import place
from labelsure.store.database import require
from labelsure.store.tables import ModelRow

router = APIRouter(prefix="/v1/models", tags=["models"])


class ModelSummary(BaseModel):
    id: str
    dataset_id: str
    job_id: str
    created_at: datetime
    method: str
    encoder: str
    calibrated: bool
    noise_rate: Interval


class ModelRead(Report, ModelSummary):
    """The model's report."""


class ScoreReply(BaseModel):
    model_id: str
    results: list[Score]


def _show(row: ModelRow) -> ModelRead:
    return ModelRead(
        id=row.id,
        dataset_id=row.dataset_id,
        job_id=row.job_id,
        created_at=row.created_at,
        **row.report,
    )


def _folder(store: Store, model_id: str) -> Path:
    dataset_id = store.database.value(ModelRow, model_id, "dataset_id")
    return store.blobs.fetch(store.blobs.model(dataset_id, model_id))


@router.get("")
def list_models(
    context: Context, dataset_id: str | None = None, offset: Offset = 0, limit: Limit = 100
) -> Page[ModelSummary]:
    """Newest first."""
    chosen = [ModelRow.dataset_id == dataset_id] if dataset_id else []
    return page_of_rows(context.store, ModelRow, _show, offset, limit, *chosen)


@router.get("/{model_id}")
def get_model(context: Context, model_id: str) -> ModelRead:
    """The report: noise rates, calibration, annotators, duplicates and outliers."""
    return _show(context.store.database.get(ModelRow, model_id))


@router.get("/{model_id}/scores", response_model=Page[Score], response_model_exclude_unset=True)
def list_scores(
    context: Context,
    model_id: str,
    offset: Offset = 0,
    limit: Limit = 100,
    threshold: Annotated[float, Query(ge=0, le=1)] = FLAG_THRESHOLD,
    file_format: Annotated[Literal["json", writers.Format], Query(alias="format")] = "json",
) -> Page[Score] | StreamingResponse:
    """The dataset's items, least confident first: a page as JSON, or all of them as a file."""
    path = _folder(context.store, model_id) / "scores.parquet"
    if file_format == "json":
        items, total = scores.read_page(path, offset, limit, threshold)
        return Page(items=items, total=total, offset=offset, limit=limit)
    content = writers.write(scores.read_all(path, threshold), file_format)
    return download.attachment(content, "scores", file_format)


@router.get("/{model_id}/download", response_class=StreamingResponse)
def download_model(context: Context, model_id: str) -> StreamingResponse:
    """A zip of `model.safetensors` and `model.json`."""
    return download.attachment(download.zipped(_folder(context.store, model_id)), "model", "zip")


@router.post(
    "/{model_id}/score",
    response_model_exclude_unset=True,
    dependencies=[at_most_max_instances("instances")],
)
@access.for_scoring
async def score_instances(context: Context, model_id: str, body: ScoreRequest) -> ScoreReply:
    """Score new items, with or without labels. Results are in the request's order."""
    # A plain `def` would go to a thread twice: for this, and to check the reply.
    return await run_in_threadpool(_score, context.store, model_id, body)


def _score(store: Store, model_id: str, body: ScoreRequest) -> ScoreReply:
    from labelsure.scoring.scorer import warm_scorer

    scorer = warm_scorer(_folder(store, model_id), store.settings)
    table = scorer.score(body.instances)
    rows = with_flags(table, body.threshold).to_pylist()
    results = [Score(id=one.id, **row) for one, row in zip(body.instances, rows, strict=True)]
    return ScoreReply(model_id=model_id, results=results)


@router.delete("/{model_id}", status_code=204, dependencies=[WRITES])
def delete_model(context: Context, model_id: str) -> None:
    """Delete the model and its scores."""
    with context.store.database.writing() as session:
        session.delete(row := require(session, ModelRow, model_id))
        deletions.schedule(session, place(row.dataset_id, "models", row.id))
    deletions.remove_due(context.store)
