"""What a training job knows about the items' classes: the upload, and the reviews made since."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from labelsure.datasets import cells
from labelsure.datasets.dataset import Dataset
from labelsure.models.card import Card
from labelsure.models.labels import Labels
from labelsure.review import audit
from labelsure.review.by_item import ItemReviews
from labelsure.scoring.labels import content_order, to_labels
from labelsure.store import Store, reviews
from labelsure.store.tables import DatasetRow

# Separate people disagree on at least this share of the items that several of them label.
_LEAST_DISAGREEMENT = 0.02


def current_labels(
    store: Store, row: DatasetRow, dataset: Dataset, card: Card
) -> tuple[pa.Table, Labels]:
    """The items that are not discarded and their labels, in an order that follows the content.

    The items have the reviews as trusted labels, and two more columns: `audit_rank`, and
    `stored_row`, their place in `dataset`.
    """
    with store.database.reading() as session:
        standing, offered_at = reviews.standing(session, row.id), reviews.draws(session, row.id)
    items = dataset.items
    reviewed = ItemReviews(items["id"], standing, card.classes)
    uploaded = pc.is_valid(items["trusted_label"]).to_numpy() & (row.trusted_sample == "random")
    trusted = pc.coalesce(reviewed.label, items["trusted_label"])
    items = items.set_column(items.column_names.index("trusted_label"), "trusted_label", trusted)
    labels = to_labels(items, _without_copies(dataset.votes), card)

    voted, kept = labels.voted.numpy(), ~reviewed.discarded
    # Discarded items are ranked too, so that a discard moves no other item's rank.
    ranks = audit.audit_ranks(items, voted, uploaded, dataset.manifest.audit_bounds)
    verified = labels.audited.numpy() & kept & ~reviewed.bulk
    waiting = voted & kept & ~verified
    skipped_at = np.where(waiting, _by_id(items["id"], offered_at), np.nan)
    in_turn = reviewed.drawn & ~audit.follows_a_skip(ranks, reviewed.created_at, skipped_at)
    drawn = verified & (uploaded | in_turn)
    sample = audit.uniform_sample(ranks, verified, waiting, drawn)
    # A reviewer settles the exceptions first and the rest in bulk, so the reviews that came before
    # a bulk one were chosen for their answers.
    last_bulk = reviewed.created_at[reviewed.bulk & reviewed.offered].max(initial=0)
    queued = verified & reviewed.offered & (reviewed.drawn | (reviewed.created_at > last_bulk))
    labels = replace(
        labels,
        random_audit=torch.tensor(sample),
        drawn=torch.tensor(drawn | sample),
        queued=torch.tensor(queued),
        bulk=torch.tensor(reviewed.bulk),
    )

    order = content_order(labels).numpy()
    order = order[kept[order]]
    items = items.append_column("audit_rank", [ranks]).take(order)
    return items.append_column("stored_row", [order]), labels.take(torch.tensor(order))


def _without_copies(votes: pa.Table) -> pa.Table:
    """Anonymous votes that hardly ever disagree are repeated rows, as from two exports joined.

    Counted as agreement, they would make every label look right.
    """
    rows = np.flatnonzero(votes["annotator"].is_null())
    items, labels = np.asarray(votes["item"])[rows], cells.column_codes(votes["label"])[rows]
    if not (repeated := (np.bincount(items) > 1).sum()):
        return votes
    first = np.unique(np.stack([items, labels]), axis=1, return_index=True)[1]
    if (np.bincount(items[first]) > 1).sum() >= _LEAST_DISAGREEMENT * repeated:
        return votes
    kept = np.ones(len(votes), bool)
    kept[np.delete(rows, first)] = False
    return votes.filter(kept)


def _by_id(ids: pa.ChunkedArray, values: dict[str, float]) -> audit.Numbers:
    """Each id's value, or NaN."""
    places = pc.index_in(ids, pa.array(values, ids.type))
    return np.asarray(pa.array(values.values(), pa.float64()).take(places))
