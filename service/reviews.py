"""Routes for reviews and the queue."""

from datetime import datetime
from typing import Annotated, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import func, select

from labelsure.bridge.stored import version_folder
from labelsure.errors import InvalidInput, listed
from labelsure.service.context import Context, Limit, Offset, Page
from labelsure.service.once import Once
from labelsure.service.queue import Queue, QueueRequest, next_queue
from labelsure.store import Store, reviews
from labelsure.store.database import require
from labelsure.store.reviews import ReviewRow
from labelsure.store.tables import DatasetRow, ModelRow

router = APIRouter(prefix="/v1", tags=["reviews"])

MOST_REVIEWS = 10_000
# PostgreSQL cannot store a NUL.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Reviewer = Annotated[Text, Field(max_length=200)]


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: Text
    label: Text | None = Field(None, description="The true class, to confirm or correct the item.")
    discard: bool = Field(False, description="The item is out of scope.")
    undo: bool = Field(False, description="Takes back the item's latest verdict.")
    reviewer: Reviewer | None = None

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if (self.label is not None) + self.discard + self.undo != 1:
            raise ValueError("give exactly one of `label`, `discard: true` and `undo: true`")
        return self


class ReviewsCreate(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reviews: list[Review] = Field(
        max_length=MOST_REVIEWS, examples=[[{"id": "review-17", "label": "negative"}]]
    )
    reviewer: Reviewer | None = Field(None, description="For the reviews that name none.")


class Recorded(BaseModel):
    recorded: int
    reviewed: int = Field(description="The dataset's items that now have a verdict.")


class ReviewRead(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    number: int
    id: str = Field(validation_alias="item_id")
    action: Literal["label", "discard", "undo"]
    label: str | None
    reviewer: str | None
    reason: str | None = Field(description="Why the queue offered the item, if it did.")
    created_at: datetime


@router.post("/datasets/{dataset_id}/reviews")
def add_reviews(context: Context, once: Once, dataset_id: str, body: ReviewsCreate) -> Recorded:
    """Record verdicts, all or none. The next job learns from them as trusted labels."""
    store = context.store
    _check(store, store.database.get(DatasetRow, dataset_id), body.reviews)
    rows = [
        ReviewRow(
            item_id=review.id,
            action="undo" if review.undo else "discard" if review.discard else "label",
            label=review.label,
            reviewer=review.reviewer or body.reviewer,
        )
        for review in body.reviews
    ]
    with once.writing() as session:
        recorded = len(reviews.record(session, dataset_id, rows))
        reviewed = len(reviews.reviewed(session, dataset_id))
        return once.keep(session, Recorded(recorded=recorded, reviewed=reviewed))


def _check(store: Store, dataset: DatasetRow, given: list[Review]) -> None:
    ids = pq.ParquetFile(version_folder(store, dataset) / "items.parquet").read(["id"])["id"]
    wanted = pa.array([review.id for review in given], ids.type)
    known, classes = set(ids.filter(pc.is_in(ids, wanted)).to_pylist()), dataset.summary["classes"]
    for at, review in enumerate(given):
        if review.id not in known:
            fault = f"the dataset has no item with the id {review.id!r:.200}"
        elif review.label is not None and review.label not in classes:
            fault = f"{review.label!r:.200} is not one of the classes, which are {listed(classes)}"
        else:
            continue
        raise InvalidInput(f"reviews.{at}: {fault}. Nothing was recorded.")


@router.get("/datasets/{dataset_id}/reviews")
def list_reviews(
    context: Context, dataset_id: str, offset: Offset = 0, limit: Limit = 100
) -> Page[ReviewRead]:
    """The whole record, newest first."""
    own = ReviewRow.dataset_id == dataset_id
    with context.store.database.reading() as session:
        require(session, DatasetRow, dataset_id)
        total = session.scalar(select(func.count()).where(own))
        newest = select(ReviewRow).where(own).order_by(ReviewRow.number.desc())
        rows = session.scalars(newest.offset(offset).limit(limit))
        items = [ReviewRead.model_validate(row) for row in rows]
    return Page(items=items, total=total or 0, offset=offset, limit=limit)


@router.get("/models/{model_id}/queue")
def get_queue(context: Context, model_id: str, request: Annotated[QueueRequest, Query()]) -> Queue:
    """The items whose review helps most, with random draws mixed in. None has been reviewed."""
    store = context.store
    with store.database.reading() as session:
        model = require(session, ModelRow, model_id)
        reviewed = reviews.reviewed(session, model.dataset_id)
    path = store.blobs.fetch(store.blobs.model(model.dataset_id, model_id) / "queue.arrow")
    queue = next_queue(path, model.report, reviewed, request)
    with store.database.writing() as session:
        reviews.offer(session, model.dataset_id, {item.id: item.reason for item in queue.items})
    return queue
