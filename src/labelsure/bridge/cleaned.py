"""Gathers from the store what decides a dataset's cleaned labels."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelsure.bridge.stored import version_folder
from labelsure.datasets import cleaning
from labelsure.datasets.dataset import ITEMS_PER_PART
from labelsure.store import Store, reviews
from labelsure.store.tables import DatasetRow


def decisions(
    store: Store, row: DatasetRow, model_id: str, corrections: cleaning.Corrections
) -> Iterator[pa.Table]:
    """Part by part, in the items' order. Reviews and appends made after the model count too."""
    with store.database.reading() as session:
        standing = [
            {"id": item_id, "label": review.label, "reviewer": review.reviewer}
            | ({"label": None} if review.action == "discard" else {})
            for item_id, review in reviews.standing(session, row.id).items()
        ]
    verdicts, folder = pa.Table.from_pylist(standing, cleaning.REVIEWS), version_folder(store, row)
    model = store.blobs.model(row.id, model_id)
    # Opened now, because an append may remove this version before the last part is asked for.
    items = pq.ParquetFile(folder / "items.parquet", pre_buffer=False)
    votes = pa.OSFile(str(folder / "votes.parquet"))
    scores = pa.OSFile(str(store.blobs.fetch(model / "corrections.parquet")))

    def parts() -> Iterator[pa.Table]:
        start, columns = 0, ["id", "key", "trusted_label", "evaluation"]
        for batch in items.iter_batches(ITEMS_PER_PART, columns=columns):
            yield cleaning.decide(
                pa.table(batch),
                _about(votes, ["label"], start, len(batch)),
                _about(scores, cleaning.SCORES.names, start, len(batch)),
                verdicts,
                corrections,
            )
            start += len(batch)

    return parts()


def _about(file: pa.NativeFile, columns: list[str], start: int, count: int) -> pa.Table:
    """The file's rows about these items, whose numbers then begin at 0."""
    within = [("item", ">=", start), ("item", "<", start + count)]
    rows = pq.read_table(file, columns=["item", *columns], filters=within)
    return rows.set_column(0, "item", pc.subtract(rows["item"], start))
