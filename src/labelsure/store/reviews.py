"""Reviews: an append-only record of verdicts, kept apart from the uploaded labels. Offers: why the
queue last put an item forward."""

import hashlib
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ForeignKey, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from labelsure.errors import NotFound
from labelsure.store.tables import DatasetRow, Row

# Databases limit a statement's parameters.
_LOOKUPS = 10_000


class _AboutItem(Row):
    __abstract__ = True

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    item_id: Mapped[str]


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
    label: Mapped[str | None]
    reviewer: Mapped[str | None]
    # Names a verdict that was made elsewhere, so that pulling it again adds nothing.
    origin: Mapped[str | None]
    # Why the queue offered the item, if it did.
    reason: Mapped[str | None]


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


def standing(session: Session, dataset_id: str) -> dict[str, ReviewRow]:
    """Each reviewed item's verdict. An undo takes back the item's latest one."""
    ordered = select(ReviewRow).where(ReviewRow.dataset_id == dataset_id).order_by(ReviewRow.number)
    return _replay((row.item_id, row.action, row) for row in session.scalars(ordered))


def reviewed(session: Session, dataset_id: str) -> dict[str, str | None]:
    """The items of `standing` with their reasons alone, which is several times quicker."""
    columns = select(ReviewRow.item_id, ReviewRow.action, ReviewRow.reason)
    ordered = columns.where(ReviewRow.dataset_id == dataset_id).order_by(ReviewRow.number)
    return _replay(session.execute(ordered).all())


def _replay(events: Iterable[Any]) -> dict[str, Any]:
    verdicts: dict[str, list[Any]] = {}
    for item_id, action, verdict in events:
        earlier = verdicts.setdefault(item_id, [])
        if action == "undo":
            del earlier[-1:]
        else:
            earlier.append(verdict)
    return {item_id: made[-1] for item_id, made in verdicts.items() if made}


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
