"""What a training job knows about the items' classes."""

from labelsure.bridge.labels import content_order, to_labels
from labelsure.datasets.dataset import Dataset
from labelsure.models.labels import Labels
from labelsure.models.model import Card
from labelsure.store import Store
from labelsure.store.tables import DatasetRow


def current_labels(store: Store, row: DatasetRow, dataset: Dataset, card: Card) -> Labels:
    """The labels, in an order that follows the content. `dataset.items` is put in that order."""
    labels = to_labels(
        dataset.items, dataset.votes, card, random_audit=row.trusted_sample == "random"
    )
    order = content_order(labels)
    dataset.items = dataset.items.take(order.numpy())
    return labels.take(order)
