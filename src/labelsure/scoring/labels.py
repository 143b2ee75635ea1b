"""A dataset's names as the learning code's numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from labelsure.datasets.dataset import column_matrix
from labelsure.datasets.keys import whole_keys
from labelsure.models.card import Card
from labelsure.models.labels import Labels, Votes


def to_labels(items: pa.Table, votes: pa.Table, card: Card) -> Labels:
    return Labels(
        classes=len(card.classes),
        annotators=len(card.annotators),
        keys=torch.tensor(whole_keys(column_matrix(items["content_keys"]))),
        votes=Votes(
            item=_tensor(votes["item"]),
            label=_places(votes["label"], card.classes),
            annotator=_places(votes["annotator"], card.annotators),
            confidence=_tensor(votes["annotator_confidence"]),
        ),
        trusted=_places(items["trusted_label"], card.classes),
        evaluation=_tensor(items["evaluation"]),
    )


def content_order(labels: Labels) -> Tensor:
    """An order of the items that does not depend on the order of the file's rows."""
    confidence = labels.supplied_confidence().nan_to_num(-1)
    voters = torch.zeros_like(labels.keys).index_add_(0, labels.votes.item, labels.votes.annotator)
    criteria = (voters, confidence, labels.observed, labels.trusted, labels.keys)
    return torch.tensor(np.lexsort([criterion.numpy() for criterion in criteria]))


def _tensor(column: pa.ChunkedArray) -> Tensor:
    return torch.tensor(column.to_numpy())


def _places(column: pa.ChunkedArray, names: list[str]) -> Tensor:
    return _tensor(pc.index_in(column, pa.array(names, column.type)).fill_null(-1)).long()
