"""Checks a batch of reviews against the dataset before it is recorded."""

from typing import Annotated, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, Field, model_validator

from labelsure.errors import InvalidInput, listed
from labelsure.store import Store
from labelsure.store.reviews import ReviewRow
from labelsure.store.tables import DatasetRow
from labelsure.store.versions import version_folder

MOST_REVIEWS = 10_000
# PostgreSQL cannot store a NUL.
Reviewer = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
# A constraint makes pydantic refuse half a surrogate pair.
Text = Annotated[str, Field(min_length=0)]


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: Text
    label: Text | None = Field(None, description="The true class, to confirm or correct the item.")
    discard: bool = Field(False, description="The item is out of scope.")
    undo: bool = Field(False, description="Takes back the item's latest review.")
    bulk: bool = Field(
        False,
        description="Nobody examined the item on its own, as when a model's suggestions are "
        "accepted together. Such a review changes the label, but never counts in the audit.",
    )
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


def checked_rows(store: Store, dataset_id: str, batch: ReviewsCreate) -> list[ReviewRow]:
    """The rows to record. One unknown item or class refuses the whole batch."""
    _check(store, store.database.get(DatasetRow, dataset_id), batch.reviews)
    return [
        ReviewRow(
            item_id=review.id,
            action="undo" if review.undo else "discard" if review.discard else "label",
            label=review.label,
            bulk=review.bulk,
            reviewer=review.reviewer or batch.reviewer,
        )
        for review in batch.reviews
    ]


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
