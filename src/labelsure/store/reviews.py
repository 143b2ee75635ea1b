"""Reviews: an append-only record of verdicts, kept apart from the uploaded labels."""

from sqlalchemy import ForeignKey, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from labelsure.store.tables import DatasetRow, Row


class ReviewRow(Row):
    __tablename__ = "reviews"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    # The order within the dataset.
    number: Mapped[int]
    item_id: Mapped[str]
    # `label`, `discard` or `undo`.
    action: Mapped[str]
    label: Mapped[str | None]
    reviewer: Mapped[str | None]
    # Names a verdict that was made elsewhere, so that pulling it again adds nothing.
    origin: Mapped[str | None]


def record(session: Session, dataset_id: str, reviews: list[ReviewRow]) -> list[ReviewRow]:
    """Append the reviews, and return those that were new."""
    session.get(DatasetRow, dataset_id, with_for_update=True)
    own = ReviewRow.dataset_id == dataset_id
    known = set(session.scalars(select(ReviewRow.origin).where(own, ReviewRow.origin.is_not(None))))
    new = [review for review in reviews if review.origin not in known]
    last = session.scalar(select(func.max(ReviewRow.number)).where(own)) or 0
    for number, review in enumerate(new, start=last + 1):
        review.dataset_id, review.number = dataset_id, number
    session.add_all(new)
    return new


def standing(session: Session, dataset_id: str) -> dict[str, ReviewRow]:
    """Each reviewed item's verdict. An undo takes back the item's latest one."""
    verdicts: dict[str, list[ReviewRow]] = {}
    ordered = select(ReviewRow).where(ReviewRow.dataset_id == dataset_id).order_by(ReviewRow.number)
    for review in session.scalars(ordered):
        earlier = verdicts.setdefault(review.item_id, [])
        if review.action == "undo":
            del earlier[-1:]
        else:
            earlier.append(review)
    return {item_id: made[-1] for item_id, made in verdicts.items() if made}
