"""Routes for reviews and the queue."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from labelsure.review.queue import Queue, QueueRequest, next_queue
from labelsure.review.record import ReviewsCreate, checked_rows
from labelsure.service.http.context import WRITES, Context, Limit, Offset, Page
from labelsure.service.http.idempotency import Idempotent
from labelsure.store import reviews
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow

router = APIRouter(prefix="/v1", tags=["reviews"])


class Recorded(BaseModel):
    recorded: int
    reviewed: int = Field(description="The dataset's items that now have a review.")


class ReviewRead(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    number: int
    id: str = Field(validation_alias="item_id")
    action: Literal["label", "discard", "undo"]
    label: str | None
    reviewer: str | None
    bulk: bool
    reason: str | None = Field(description="Why the queue offered the item, if it did.")
    created_at: datetime


@router.post("/datasets/{dataset_id}/reviews")
def add_reviews(
    context: Context, receipt: Idempotent, dataset_id: str, body: ReviewsCreate
) -> Recorded:
    """Record reviews, all or none. The next job learns from them as trusted labels."""
    rows = checked_rows(context.store, dataset_id, body)
    with receipt.writing() as session:
        recorded = len(reviews.record(session, dataset_id, rows))
        reviewed = len(reviews.standing(session, dataset_id))
        return receipt.keep(session, Recorded(recorded=recorded, reviewed=reviewed))


@router.get("/datasets/{dataset_id}/reviews")
def list_reviews(
    context: Context, dataset_id: str, offset: Offset = 0, limit: Limit = 100
) -> Page[ReviewRead]:
    """The whole record, newest first."""
    with context.store.database.reading() as session:
        require(session, DatasetRow, dataset_id)
        rows, total = reviews.newest(session, dataset_id, offset, limit)
        items = [ReviewRead.model_validate(row) for row in rows]
    return Page(items=items, total=total, offset=offset, limit=limit)


@router.get("/models/{model_id}/queue", dependencies=[WRITES])
def get_queue(context: Context, model_id: str, request: Annotated[QueueRequest, Query()]) -> Queue:
    """The items whose review helps most, with random draws mixed in. None has been reviewed."""
    return next_queue(context.store, model_id, request)
