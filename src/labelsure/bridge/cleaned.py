"""Gathers from the store what decides a dataset's cleaned labels."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from labelsure.bridge.stored import version_folder
from labelsure.datasets import cleaning
from labelsure.store import Store, reviews
from labelsure.store.tables import DatasetRow


def scores_file(store: Store, row: DatasetRow, model_id: str) -> Path:
    return store.blobs.fetch(store.blobs.model(row.id, model_id) / "scores.parquet")


def decisions(
    store: Store, row: DatasetRow, model_id: str, corrections: cleaning.Corrections
) -> pa.Table:
    """Reviews and appends count even if they came after the model."""
    folder = version_folder(store, row)
    with store.database.reading() as session:
        verdicts = [
            {"id": item_id, "label": review.label, "reviewer": review.reviewer}
            | ({"label": None} if review.action == "discard" else {})
            for item_id, review in reviews.standing(session, row.id).items()
        ]
    scores = pq.ParquetFile(scores_file(store, row, model_id)).read(cleaning.SCORES.names)
    return cleaning.decide(
        pq.ParquetFile(folder / "items.parquet").read(["id", "key", "trusted_label", "evaluation"]),
        pq.ParquetFile(folder / "votes.parquet").read(["item", "label"]),
        scores.select(cleaning.SCORES.names).cast(cleaning.SCORES),
        pa.Table.from_pylist(verdicts, cleaning.REVIEWS),
        corrections,
    )
