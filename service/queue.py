"""Chooses what to review next, from a model's candidates and the reviews made so far."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from labelsure.errors import InvalidInput

# The audit's default share of a queue, before and after it is large enough to calibrate a model.
FIRST_AUDIT_SHARE = 0.5
LATER_AUDIT_SHARE = 0.1
# A review pays if it has this chance of mending a label.
PAYING_CHANCE = 0.1


class QueueRequest(BaseModel):
    budget: int = Field(50, ge=0, le=10_000, description="The most items to offer.")
    strategy: Literal["uncertain", "suspect"] = Field(
        "uncertain",
        description="`uncertain` if you will apply the corrections to the other items, `suspect` "
        "if you change only what a person has seen.",
    )
    audit_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share drawn at random. By default a half until there are enough to "
        "calibrate a model, then a tenth. A filtered queue has none.",
    )
    label: str | None = Field(None, description="Only items with this label.")
    annotator: str | None = Field(None, description="Only items that this annotator voted on.")


class Vote(BaseModel):
    annotator: str | None
    label: str


class Neighbour(BaseModel):
    id: str
    label: str


class Offer(BaseModel):
    id: str = Field(examples=["review-17"])
    reason: Literal["uncertain", "suspect", "audit"]
    label: str = Field(examples=["positive"])
    confidence: float = Field(examples=[0.48])
    corrected_label: str = Field(examples=["negative"])
    prediction: str = Field(examples=["negative"])
    distribution: dict[str, float] = Field(examples=[{"negative": 0.8, "positive": 0.2}])
    votes: list[Vote]
    neighbours: list[Neighbour] = Field(description="The nearest trusted items, nearest first.")


class Queue(BaseModel):
    items: list[Offer]
    expected_errors: float = Field(description="Wrong labels among these items.")
    worth_reviewing: bool
    advice: str


def next_queue(
    path: Path, report: dict[str, Any], reviewed: dict[str, str | None], request: QueueRequest
) -> Queue:
    """`reviewed` has the id of each item with a verdict, and why it was offered."""
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    is_open = table["open"].to_numpy()
    done = pc.is_in(table["id"], pa.array(reviewed, pa.string())).to_numpy()
    free = is_open & ~done & _matching(table, report, request)
    since = table["id"].filter(is_open & done).to_pylist()
    needed = report["calibration"]["reviews_needed"] - sum(reviewed[i] == "audit" for i in since)

    count = min(request.budget, int(free.sum()))
    drawn = _audit_places(request, count, len(reviewed), needed)
    rows = np.empty(count, np.int64)
    rows[drawn] = _lowest(table["lot"].to_numpy(), free, int(drawn.sum()))
    others = free.copy()
    others[rows[drawn]] = False
    suspect = request.strategy == "suspect"
    confidence = table["confidence"].to_numpy()
    ranking = confidence if suspect else table["margin"].to_numpy()
    rows[~drawn] = _lowest(ranking, others, int((~drawn).sum()))

    reasons = np.where(drawn, "audit", request.strategy).tolist()
    entries = zip(table.take(rows).to_pylist(), reasons, strict=True)
    chances = (1 - confidence if suspect else table["risk"].to_numpy())[free]
    worth_reviewing, advice = _advise(chances, report["calibrated"], needed, suspect=suspect)
    return Queue(
        items=[Offer(**entry, reason=reason) for entry, reason in entries],
        expected_errors=float((1 - confidence[rows]).sum()),
        worth_reviewing=worth_reviewing,
        advice=advice,
    )


def _matching(table: pa.Table, report: dict[str, Any], request: QueueRequest) -> NDArray[np.bool_]:
    matching = np.ones(len(table), bool)
    if request.label:
        if request.label not in report["classes"]:
            raise InvalidInput(f"The model has no class {request.label!r}.")
        matching &= pc.equal(table["label"], request.label).fill_null(False).to_numpy()
    if request.annotator:
        if all(known["annotator"] != request.annotator for known in report["annotators"]):
            raise InvalidInput(f"The model has no annotator {request.annotator!r}.")
        votes = table["votes"].chunk(0)
        own = pc.equal(votes.values.field("annotator"), request.annotator)
        items = pc.list_parent_indices(votes).filter(own).to_numpy()
        matching &= np.bincount(items, minlength=len(table)) > 0
    return matching


def _audit_places(request: QueueRequest, count: int, done: int, needed: int) -> NDArray[np.bool_]:
    """Which places go to random draws. They are spread evenly, and the pattern carries on from the
    reviews that are done, so that a short or half-worked queue has its share too."""

    def spread(share: float) -> NDArray[np.bool_]:
        return np.diff(np.floor(share * np.arange(done, done + count + 1) + 1e-9)) > 0

    if request.label or request.annotator:
        return spread(0)
    if request.audit_share is not None:
        return spread(request.audit_share)
    first = spread(FIRST_AUDIT_SHARE)
    return np.where(first.cumsum() - first < needed, first, spread(LATER_AUDIT_SHARE))


def _lowest(values: NDArray[Any], among: NDArray[np.bool_], count: int) -> NDArray[np.int64]:
    """The rows with the lowest values, lowest first. Ties follow the file, and so the content."""
    rows = np.flatnonzero(among)
    if count < len(rows):
        rows = rows[values[rows] <= np.partition(values[rows], count)[count]]
    return rows[values[rows].argsort(kind="stable")[:count]]


def _advise(
    chances: NDArray[np.float32], calibrated: bool, needed: int, *, suspect: bool
) -> tuple[bool, str]:
    """Whether reviewing still pays, given each waiting item's chance that a review mends it."""
    if not len(chances):
        return False, "No item is left to review."
    if not calibrated:
        step = (
            f"Review up to {min(needed, len(chances)):,} more of the unfiltered queue's audit "
            "items, skipping none, then start a new round."
            if needed > 0
            else "Start a new round to learn from your reviews."
        )
        return True, f"The model is not calibrated yet, so its estimates are rough. {step}"
    left = f"Labels expected to {'be wrong' if suspect else 'stay wrong after the corrections'}"
    left += f": {chances.sum():,.0f}."
    paying = chances[chances >= PAYING_CHANCE]
    if paying.sum() < 1:
        return False, f"{left} More reviewing no longer pays: it would mend too few of them."
    return True, (
        f"{left} The next {len(paying):,} reviews would mend about {paying.sum():,.0f}. After "
        f"those, fewer than 1 review in {1 / PAYING_CHANCE:.0f} would mend one."
    )
