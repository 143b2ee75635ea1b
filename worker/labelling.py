"""What a training job knows about the items' classes: the upload, and the reviews made since."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from labelsure.bridge.labels import content_order, lots, to_labels
from labelsure.datasets.dataset import Dataset
from labelsure.models.labels import Labels
from labelsure.models.model import Card
from labelsure.store import Store, reviews
from labelsure.store.tables import DatasetRow


def current_labels(store: Store, row: DatasetRow, dataset: Dataset, card: Card) -> Labels:
    """The labels, in an order that follows the content. `dataset.items` is put in that order, with
    the verdicts as trusted labels, without the discarded items, and with each `stored_row`."""
    with store.database.reading() as session:
        verdicts = list(reviews.standing(session, row.id).values())
    items, classes = dataset.items, set(card.classes)
    places = pc.index_in(items["id"], pa.array([v.item_id for v in verdicts], pa.large_string()))

    def where(answers: list[bool]) -> Tensor:
        return torch.tensor(pa.array(answers, pa.bool_()).take(places).fill_null(False).to_numpy())

    uploaded = items["trusted_label"]
    # An append may have merged a verdict's class into another spelling.
    names = pa.array([v.label if v.label in classes else None for v in verdicts], uploaded.type)
    trusted = pc.coalesce(names.take(places), uploaded)
    items = items.set_column(items.column_names.index("trusted_label"), "trusted_label", trusted)
    labels = to_labels(items, dataset.votes, card)

    kept = ~where([verdict.action == "discard" for verdict in verdicts])
    audit = torch.tensor(pc.is_valid(uploaded).to_numpy()) & (row.trusted_sample == "random")
    if (drawn := where([verdict.reason == "audit" for verdict in verdicts])).any():
        audit |= finished_draws(lots(items), drawn, labels.voted & ~labels.audited & kept)
    labels = replace(
        labels, random_audit=audit, queued=where([v.reason is not None for v in verdicts])
    )
    order = content_order(labels)
    order = order[kept[order]]
    dataset.items = items.take(order.numpy()).append_column("stored_row", [order.numpy()])
    return labels.take(order)


def finished_draws(lot: Tensor, drawn: Tensor, waiting: Tensor) -> Tensor:
    """The queue's random sample: every item up to the last draw with none waiting before it.

    Lots are fixed in advance, so the lowest are a uniform sample of the whole dataset. It takes in
    the items that the draws passed over as already reviewed, and a reviewer cannot thin it out by
    skipping the hard ones.
    """
    if waiting.any():
        drawn = drawn & (lot < lot[waiting].min())
    return lot <= torch.where(drawn, lot, -1).max()
