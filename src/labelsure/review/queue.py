"""Chooses what to review next, from a model's candidates and the reviews made so far."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from labelsure.errors import InvalidInput
from labelsure.models.options import FLAG_THRESHOLD
from labelsure.review import audit
from labelsure.review.audit import QUICK_CHECK, Mask
from labelsure.review.by_item import ItemReviews
from labelsure.store import Store, reviews
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, ModelRow

QUEUE_FILE = "queue.arrow"
# After the quick check, the audit's default share of a queue: before and after the audit is large
# enough to calibrate a model.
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
        description=f"The share drawn at random. By default all until the audit has {QUICK_CHECK} "
        "items, a half until it can calibrate a model, then a tenth. A filtered queue has none.",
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
    flagged: bool
    corrected_label: str = Field(examples=["negative"])
    prediction: str = Field(examples=["negative"])
    distribution: dict[str, float] = Field(examples=[{"negative": 0.8, "positive": 0.2}])
    votes: list[Vote]
    neighbours: list[Neighbour] = Field(description="The nearest trusted items, nearest first.")


class Queue(BaseModel):
    items: list[Offer]
    expected_errors: float = Field(
        description="Wrong labels among these items. Until the model is calibrated, it counts "
        "only the flagged items, and there may be many more."
    )
    quick_check: int = Field(
        description=f"The random draws still to review until the audit has {QUICK_CHECK} items."
    )
    unscored: int = Field(
        description="The dataset's items that this model lacks, such as those appended since. "
        "Neither its queue nor its report speaks for them."
    )
    worth_reviewing: bool
    advice: str


def next_queue(store: Store, model_id: str, request: QueueRequest) -> Queue:
    """Choose the items, and remember why each was offered."""
    with store.database.reading() as session:
        model = require(session, ModelRow, model_id)
        standing = reviews.standing(session, model.dataset_id)
        items = require(session, DatasetRow, model.dataset_id).summary["items"]
    path = store.blobs.fetch(store.blobs.model(model.dataset_id, model_id) / QUEUE_FILE)
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    # The first format's name for the column.
    names = ["audit_rank" if name == "lot" else name for name in table.column_names]
    unscored = _unscored(items, table["id"], standing)
    queue = _choose(table.rename_columns(names), model.report, standing, unscored, request)
    with store.database.writing() as session:
        reviews.offer(session, model.dataset_id, {item.id: item.reason for item in queue.items})
    return queue


def _unscored(items: int, scored: pa.ChunkedArray, standing: dict[str, reviews.Standing]) -> int:
    """How many of a dataset's items are neither scored nor discarded."""
    discarded = [item_id for item_id, review in standing.items() if review.action == "discard"]
    both = pc.is_in(scored, pa.array(discarded, scored.type)).to_numpy().sum()
    return items - len(scored) - len(discarded) + int(both)


def _choose(
    table: pa.Table,
    report: dict[str, Any],
    standing: dict[str, reviews.Standing],
    unscored: int,
    request: QueueRequest,
) -> Queue:
    reviewed = ItemReviews(table["id"], standing, report["classes"])
    labelled = pc.is_valid(table["label"]).to_numpy() & ~reviewed.discarded
    unreviewed = labelled & table["open"].to_numpy() & ~reviewed.labelled
    # An item that was settled in bulk comes back only as a random draw.
    waiting = unreviewed | (labelled & reviewed.bulk)
    ranks, calibration = table["audit_rank"].to_numpy(), report["calibration"]

    def draws_needed(size: int) -> int:
        missing = max(size - calibration["audited"], 0)
        return min(missing, int(waiting[audit.lowest(ranks, labelled, size)].sum()))

    quick_check = draws_needed(QUICK_CHECK)
    to_calibrate = draws_needed(calibration["audited"] + calibration["reviews_needed"])
    matching = _matching(table, report, request)
    free, drawable = unreviewed & matching, waiting & matching
    count = min(request.budget, int(drawable.sum()))
    drawn = _draw_places(request, count, len(standing), quick_check, to_calibrate)
    suspect = request.strategy == "suspect"
    confidence = table["confidence"].to_numpy()
    ranking = confidence if suspect else table["margin"].to_numpy()
    draws = audit.lowest(ranks, drawable, int(drawn.sum()))
    rows, drawn = _fill_places(drawn, draws, ranking, free)

    reasons = np.where(drawn, "audit", request.strategy).tolist()
    items = [
        Offer(**entry, reason=reason, flagged=entry["confidence"] < FLAG_THRESHOLD)
        for entry, reason in zip(table.take(rows).to_pylist(), reasons, strict=True)
    ]
    errors = 1 - confidence[rows] if report["calibrated"] else confidence[rows] < FLAG_THRESHOLD
    if unscored:
        worth_reviewing = True
        advice = f"Items that this model lacks: {unscored:,}. Start a new round to score them."
    elif not drawable.any():
        worth_reviewing, advice = False, "No item is left to review."
    elif not report["calibrated"]:
        worth_reviewing, advice = True, _audit_advice(quick_check, to_calibrate)
    elif not free.any():
        worth_reviewing, advice = False, "Only items that were reviewed in bulk are left."
    else:
        chances = (1 - confidence if suspect else table["risk"].to_numpy())[free]
        worth_reviewing, advice = _payoff_advice(chances, suspect=suspect)
    return Queue(
        items=items,
        expected_errors=float(errors.sum()),
        quick_check=quick_check,
        unscored=unscored,
        worth_reviewing=worth_reviewing,
        advice=advice,
    )


def _matching(table: pa.Table, report: dict[str, Any], request: QueueRequest) -> Mask:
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


def _draw_places(
    request: QueueRequest, count: int, done: int, quick_check: int, to_calibrate: int
) -> Mask:
    """Which places go to random draws. They are spread evenly, and the pattern carries on from the
    reviews that are done, so that a short or half-worked queue has its share too."""

    def spread(share: float) -> Mask:
        return np.diff(np.floor(share * np.arange(done, done + count + 1) + 1e-9)) > 0

    if request.label or request.annotator:
        return spread(0)
    if request.audit_share is not None:
        return spread(request.audit_share)
    checking = np.arange(count) < quick_check
    first = checking | spread(FIRST_AUDIT_SHARE)
    calibrating = first.cumsum() - first < to_calibrate
    return checking | np.where(calibrating, first, spread(LATER_AUDIT_SHARE))


def _fill_places(
    drawn: Mask, draws: NDArray[np.int64], ranking: NDArray[np.float32], free: Mask
) -> tuple[NDArray[np.int64], Mask]:
    """The queue's rows, and which are draws. The other places go to the lowest `free` rows by
    `ranking`, and are dropped if those run out."""
    others = free.copy()
    others[draws] = False
    chosen = audit.lowest(ranking, others, int((~drawn).sum()))
    drawn = drawn[drawn | ((~drawn).cumsum() <= len(chosen))]
    rows = np.empty(len(drawn), np.int64)
    rows[drawn], rows[~drawn] = draws, chosen
    return rows, drawn


def _audit_advice(quick_check: int, to_calibrate: int) -> str:
    """The next step for a model that is not calibrated."""
    state = "The model is not calibrated yet."
    if not (needed := quick_check or to_calibrate):
        return f"{state} Start a new round to learn from your reviews."
    aim = "measure the share of wrong labels" if quick_check else "calibrate it"
    return (
        f"{state} To {aim}, review {needed:,} more of the unfiltered queue's random draws, "
        "skipping none, then start a new round."
    )


def _payoff_advice(chances: NDArray[np.float32], *, suspect: bool) -> tuple[bool, str]:
    """Whether reviewing still pays, given each waiting item's chance that a review mends it."""
    left = f"Labels expected to {'be wrong' if suspect else 'stay wrong after the corrections'}"
    left += f": {chances.sum():,.0f}."
    paying = chances[chances >= PAYING_CHANCE]
    if paying.sum() < 1:
        return False, f"{left} More reviewing no longer pays: it would mend too few of them."
    return True, (
        f"{left} The next {len(paying):,} reviews would mend about {paying.sum():,.0f}. After "
        f"those, fewer than 1 review in {1 / PAYING_CHANCE:.0f} would mend one."
    )
