"""Writes what a model says of its dataset's own items."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from torch import Tensor

from labelsure.bridge.results import to_table
from labelsure.datasets.dataset import Dataset
from labelsure.models.labels import Labels
from labelsure.models.model import Card
from labelsure.models.scores import Scores

SCORES_PER_GROUP = 4096


def write_scores(
    folder: Path, dataset: Dataset, card: Card, features: Tensor, labels: Labels, scores: Scores
) -> None:
    items = dataset.items
    table = to_table(scores, card).add_column(0, "id", items["id"].cast(pa.string()))
    table = table.append_column("trusted_label", items["trusted_label"].cast(pa.string()))
    least_confident_first = table.take(pc.sort_indices(table["confidence"]))
    pq.write_table(
        least_confident_first, folder / "scores.parquet", SCORES_PER_GROUP, use_dictionary=False
    )
