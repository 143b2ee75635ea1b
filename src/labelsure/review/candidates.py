"""A model's queue file: for each item, what the queue needs to choose it and to show it."""

from pathlib import Path

import pyarrow as pa
import torch
from torch import Tensor

from labelsure.models.card import Card
from labelsure.models.labels import Labels
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.numerics.neighbours import FAR, nearest_among
from labelsure.models.scores import Scores, at_label
from labelsure.review.queue import QUEUE_FILE
from labelsure.scoring.results import named, to_table

TRUSTED_NEIGHBOURS = 4


def write_candidates(
    folder: Path, items: pa.Table, card: Card, features: Tensor, labels: Labels, scores: Scores
) -> None:
    """`items` are those of `current_labels`. `features` say which items are neighbours."""
    items = items.select(["id", "trusted_label", "audit_rank"])
    items = items.cast(pa.schema({"id": "string", "trusted_label": "string", "audit_rank": "f8"}))
    table = to_table(scores, card)
    shown = ["label", "confidence", "corrected_label", "prediction", "distribution"]
    first, second = scores.posterior.topk(2).values.T
    columns = {name: table[name] for name in shown} | {
        "id": items["id"],
        "votes": _votes(labels, card),
        "neighbours": _trusted_neighbours(items, features, labels),
        "open": (labels.voted & ~labels.audited).numpy(),
        "audit_rank": items["audit_rank"],
        "margin": (first - second).numpy(),
        # The chance that `corrected_label` is wrong.
        "risk": (1 - at_label(scores.posterior, scores.corrected_label)).numpy(),
    }
    candidates = pa.table(columns).combine_chunks()
    # Uncompressed, so that the service can map the file and read only the rows that it offers.
    with pa.ipc.new_file(folder / QUEUE_FILE, candidates.schema) as file:
        file.write_table(candidates)


def _votes(labels: Labels, card: Card) -> pa.Array:
    votes = labels.votes.where(labels.votes.item.argsort(stable=True))
    annotators, names = named(votes.annotator, card.annotators), named(votes.label, card.classes)
    return _lists(labels.vote_count, annotator=annotators, label=names)


def _trusted_neighbours(items: pa.Table, features: Tensor, labels: Labels) -> pa.Array:
    near = nearest_among(features, labels.keys, rows_of(labels.trusted >= 0), TRUSTED_NEIGHBOURS)
    found = near.distances < FAR
    neighbours = items.select(["id", "trusted_label"]).take(near.rows[found].numpy())
    ids, names = (column.combine_chunks() for column in neighbours.columns)
    return _lists(found.sum(1), id=ids, label=names)


def _lists(lengths: Tensor, **fields: pa.Array) -> pa.Array:
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0)).numpy()
    entries = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.LargeListArray.from_arrays(offsets, entries)
