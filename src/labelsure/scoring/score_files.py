"""Writes what a model says of its dataset's own items."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelsure.datasets.dataset import ITEMS_PER_PART
from labelsure.models.card import Card
from labelsure.models.scores import Scores
from labelsure.scoring.formats import CORRECTIONS
from labelsure.scoring.results import to_table

SCORES_PER_GROUP = 4096


def write_scores(folder: Path, items: pa.Table, card: Card, scores: Scores) -> None:
    table = to_table(scores, card).add_column(0, "id", items["id"].cast(pa.string()))
    table = table.append_column("trusted_label", items["trusted_label"].cast(pa.string()))
    order = pc.sort_indices(table["confidence"])
    with pq.ParquetWriter(folder / "scores.parquet", table.schema, use_dictionary=False) as writer:
        for start in range(0, len(order), SCORES_PER_GROUP):
            writer.write_table(table.take(order[start : start + SCORES_PER_GROUP]))

    # In the dataset's own order, so that an export can stream them beside its rows.
    brief = table.append_column("top_probability", [scores.distribution.amax(1).numpy()])
    brief = (
        brief.select(CORRECTIONS.names).cast(CORRECTIONS).append_column("item", items["stored_row"])
    )
    pq.write_table(brief.sort_by("item"), folder / "corrections.parquet", ITEMS_PER_PART)
