"""Writes what a model says of its dataset's own items: their scores, and the queue's candidates."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from torch import Tensor

from labelsure.bridge.labels import lots
from labelsure.bridge.results import named, to_table
from labelsure.datasets.cleaning import SCORES
from labelsure.datasets.dataset import ITEMS_PER_PART, Dataset
from labelsure.models.labels import Labels, rows_of
from labelsure.models.model import Card
from labelsure.models.neighbours import FAR, nearest_among
from labelsure.models.scores import Scores, at_label

SCORES_PER_GROUP = 4096
TRUSTED_NEIGHBOURS = 4


def write_scores(
    folder: Path, dataset: Dataset, card: Card, features: Tensor, labels: Labels, scores: Scores
) -> None:
    items = dataset.items
    table = to_table(scores, card).add_column(0, "id", items["id"].cast(pa.string()))
    table = table.append_column("trusted_label", items["trusted_label"].cast(pa.string()))
    order = pc.sort_indices(table["confidence"])
    with pq.ParquetWriter(folder / "scores.parquet", table.schema, use_dictionary=False) as writer:
        for start in range(0, len(order), SCORES_PER_GROUP):
            writer.write_table(table.take(order[start : start + SCORES_PER_GROUP]))

    # In the dataset's own order, so that an export can stream them beside its rows.
    brief = table.append_column("top_probability", [scores.distribution.amax(1).numpy()])
    brief = brief.select(SCORES.names).cast(SCORES).append_column("item", items["stored_row"])
    pq.write_table(brief.sort_by("item"), folder / "corrections.parquet", ITEMS_PER_PART)

    shown = ["id", "label", "confidence", "corrected_label", "prediction", "distribution"]
    first, second = scores.posterior.topk(2).values.T
    columns = {name: table[name] for name in shown} | {
        "votes": _votes(labels, card),
        "neighbours": _trusted_neighbours(table, features, labels),
        "open": (labels.voted & ~labels.audited).numpy(),
        "lot": lots(items).numpy(),
        "margin": (first - second).numpy(),
        # The chance that `corrected_label` is wrong.
        "risk": (1 - at_label(scores.posterior, scores.corrected_label)).numpy(),
    }
    candidates = pa.table(columns).combine_chunks()
    # Uncompressed, so that the service can map the file and read only the rows that it offers.
    with pa.ipc.new_file(folder / "queue.arrow", candidates.schema) as file:
        file.write_table(candidates)


def _votes(labels: Labels, card: Card) -> pa.Array:
    votes = labels.votes.where(labels.votes.item.argsort(stable=True))
    annotators, names = named(votes.annotator, card.annotators), named(votes.label, card.classes)
    return _lists(labels.vote_count, annotator=annotators, label=names)


def _trusted_neighbours(table: pa.Table, features: Tensor, labels: Labels) -> pa.Array:
    near = nearest_among(features, labels.keys, rows_of(labels.trusted >= 0), TRUSTED_NEIGHBOURS)
    found = near.distances < FAR
    neighbours = table.select(["id", "trusted_label"]).take(near.rows[found].numpy())
    ids, names = (column.combine_chunks() for column in neighbours.columns)
    return _lists(found.sum(1), id=ids, label=names)


def _lists(lengths: Tensor, **fields: pa.Array) -> pa.Array:
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0)).numpy()
    entries = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.LargeListArray.from_arrays(offsets, entries)
