"""Reviews: an append-only record, kept apart from the uploaded labels. Offers: why the
queue last put an item forward."""

import hashlib
from typing import NamedTuple

from sqlalchemy import ForeignKey, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from labelsure.errors import NotFound
from labelsure.store.escaped import EscapedText
from labelsure.store.tables import DatasetRow, Row

# Databases limit a statement's parameters.
_LOOKUPS = 10_000


class _AboutItem(Row):
    __abstract__ = True

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    item_id: Mapped[str] = mapped_column(EscapedText)


class OfferRow(_AboutItem):
    __tablename__ = "offers"

    # `uncertain`, `suspect` or `audit`.
    reason: Mapped[str]


class ReviewRow(_AboutItem):
    __tablename__ = "reviews"

    # The order within the dataset.
    number: Mapped[int]
    # `label`, `discard` or `undo`.
    action: Mapped[str]
    label: Mapped[str | None] = mapped_column(EscapedText)
    reviewer: Mapped[str | None]
    # Names a review that was made elsewhere, so that pulling it again adds nothing.
    origin: Mapped[str | None]
    # Why the queue offered the item, if it did.
    reason: Mapped[str | None]
    # Whether it was given without examining the item on its own.
    bulk: Mapped[bool] = mapped_column(default=False)


class Standing(NamedTuple):
    """A review's columns. These load several times faster than a `ReviewRow`."""

    item_id: str
    action: str
    label: str | None
    reviewer: str | None
    reason: str | None
    bulk: bool
    created_at: float


def offer(session: Session, dataset_id: str, reasons: dict[str, str]) -> None:
    """Remember the reason for each item id."""
    _lock(session, dataset_id)
    earlier = _offers(session, dataset_id, list(reasons))
    for item_id, reason in reasons.items():
        if item_id in earlier:
            earlier[item_id].reason = reason
        else:
            own = _offer_id(dataset_id, item_id)
            session.add(OfferRow(id=own, dataset_id=dataset_id, item_id=item_id, reason=reason))


def record(session: Session, dataset_id: str, reviews: list[ReviewRow]) -> list[ReviewRow]:
    """Append the reviews, and return those that were new."""
    _lock(session, dataset_id)
    own = ReviewRow.dataset_id == dataset_id
    known = set(session.scalars(select(ReviewRow.origin).where(own, ReviewRow.origin.is_not(None))))
    new = [review for review in reviews if review.origin not in known]
    offers = _offers(session, dataset_id, [review.item_id for review in new])
    last = session.scalar(select(func.max(ReviewRow.number)).where(own)) or 0
    for number, review in enumerate(new, start=last + 1):
        review.dataset_id, review.number = dataset_id, number
        review.reason = offers[review.item_id].reason if review.item_id in offers else None
    session.add_all(new)
    return new


def standing(session: Session, dataset_id: str) -> dict[str, Standing]:
    """The review that holds for each reviewed item. An undo takes back the item's latest one."""
    columns = select(*(getattr(ReviewRow, name) for name in Standing._fields))
    ordered = columns.where(ReviewRow.dataset_id == dataset_id).order_by(ReviewRow.number)
    histories: dict[str, list[Standing]] = {}
    for review in map(Standing._make, session.execute(ordered)):
        earlier = histories.setdefault(review.item_id, [])
        if review.action == "undo":
            del earlier[-1:]
        else:
            earlier.append(review)
    return {item_id: made[-1] for item_id, made in histories.items() if made}


def newest(
    session: Session, dataset_id: str, offset: int, limit: int
) -> tuple[list[ReviewRow], int]:
    """A page of the record, and the record's length."""
    own = ReviewRow.dataset_id == dataset_id
    page = select(ReviewRow).where(own).order_by(ReviewRow.number.desc()).offset(offset)
    total = session.scalar(select(func.count()).where(own))
    return list(session.scalars(page.limit(limit))), total or 0


def draws(session: Session, dataset_id: str) -> dict[str, float]:
    """The items that were last offered as random draws, and when each was first offered."""
    drawn = (OfferRow.dataset_id == dataset_id) & (OfferRow.reason == "audit")
    rows = session.execute(select(OfferRow.item_id, OfferRow.created_at).where(drawn))
    return {row.item_id: row.created_at for row in rows}


def _lock(session: Session, dataset_id: str) -> None:
    if session.get(DatasetRow, dataset_id, with_for_update=True) is None:
        raise NotFound("The dataset has been deleted.")


def _offer_id(dataset_id: str, item_id: str) -> str:
    """An item's own id may be too long for an index."""
    return hashlib.sha256(f"{dataset_id} {item_id}".encode()).hexdigest()


def _offers(session: Session, dataset_id: str, item_ids: list[str]) -> dict[str, OfferRow]:
    ids = [_offer_id(dataset_id, item_id) for item_id in item_ids]
    parts = (ids[start : start + _LOOKUPS] for start in range(0, len(ids), _LOOKUPS))
    queries = (select(OfferRow).where(OfferRow.id.in_(part)) for part in parts)
    return {row.item_id: row for query in queries for row in session.scalars(query)}
