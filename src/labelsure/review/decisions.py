"""Decides each item's cleaned label, from its votes, a model's scores and people's reviews."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelsure.datasets.dataset import ITEMS_PER_PART
from labelsure.scoring.formats import CORRECTIONS
from labelsure.store import Store
from labelsure.store.reviews import standing
from labelsure.store.tables import DatasetRow
from labelsure.store.versions import version_folder

Corrections = Literal["all", "reviewed"]

TEXT = pa.large_string()
# A review without a label discards its item.
REVIEWS = pa.schema({"id": TEXT, "label": TEXT, "reviewer": TEXT})


def read_decisions(
    store: Store, row: DatasetRow, model_id: str, corrections: Corrections
) -> Iterator[pa.Table]:
    """Part by part, in the items' order. Reviews and appends made after the model count too."""
    with store.database.reading() as session:
        rows = [
            {"id": item_id, "label": review.label, "reviewer": review.reviewer}
            | ({"label": None} if review.action == "discard" else {})
            for item_id, review in standing(session, row.id).items()
        ]
    reviews, folder = pa.Table.from_pylist(rows, REVIEWS), version_folder(store, row)
    model = store.blobs.model(row.id, model_id)
    # Opened now, because an append may remove this version before the last part is asked for.
    items = pq.ParquetFile(folder / "items.parquet", pre_buffer=False)
    votes = pa.OSFile(str(folder / "votes.parquet"))
    scores = pa.OSFile(str(store.blobs.fetch(model / "corrections.parquet")))

    def parts() -> Iterator[pa.Table]:
        start, columns = 0, ["id", "key", "trusted_label", "evaluation"]
        for batch in items.iter_batches(ITEMS_PER_PART, columns=columns):
            yield decide(
                pa.table(batch),
                _about(votes, ["label"], start, len(batch)),
                _about(scores, CORRECTIONS.names, start, len(batch)),
                reviews,
                corrections,
            )
            start += len(batch)

    return parts()


def decide(
    items: pa.Table, votes: pa.Table, scores: pa.Table, reviews: pa.Table, corrections: Corrections
) -> pa.Table:
    """One row an item, in the items' order. `confidence` is in the `original_label`."""
    scores = scores.take(pc.index_in(items["id"], scores["id"]))
    reviews = reviews.take(pc.index_in(items["id"], reviews["id"]))
    original = _plurality(votes, scores["label"])
    verified = pc.coalesce(reviews["label"], items["trusted_label"])
    # The model may have seen other votes, or a review that has since been taken back.
    current = _same(original, scores["label"]) & ~_given(scores["trusted_label"])
    suggested = _where(current, scores["corrected_label"])
    applied = _where(~np.asarray(items["evaluation"]) & (corrections == "all"), suggested)
    label = pc.coalesce(verified, applied, original)
    deciders = {
        "review": _given(reviews["id"]),
        "trusted_label": _given(verified),
        "model": ~_same(label, original),
        "annotators": _given(original),
    }
    decider = np.select(list(deciders.values()), range(len(deciders)), -1)
    checked = pa.array(_same(original, verified).astype(np.float32))
    return pa.table(
        {
            "id": items["id"],
            "original_label": original,
            "label": label,
            "decided_by": pa.array(list(deciders)).take(pa.array(decider, mask=decider < 0)),
            "reviewer": reviews["reviewer"],
            "confidence": pc.coalesce(
                _where(_given(verified) & _given(original), checked),
                _where(current, scores["confidence"]),
            ),
            "top_probability": scores["top_probability"],
            "discarded": _given(reviews["id"]) & ~_given(reviews["label"]),
            "key": items["key"],
            "trusted": _given(items["trusted_label"]),
            "votes": np.bincount(np.asarray(votes["item"]), minlength=len(items)),
        }
    )


def changes(decisions: pa.Table) -> pa.Table:
    """The items whose label the export changes, and those that it leaves out."""
    discarded = np.asarray(decisions["discarded"])
    kind = np.where(discarded, 0, 1 + _given(decisions["original_label"]))
    log = {
        "id": decisions["id"],
        "change": pa.array(["discarded", "labelled", "relabelled"]).take(kind),
        "original_label": decisions["original_label"],
        "label": _where(~discarded, decisions["label"]),
    } | {name: decisions[name] for name in ("decided_by", "reviewer", "confidence")}
    return pa.table(log).filter(discarded | ~_same(decisions["label"], decisions["original_label"]))


def _same(first: pa.ChunkedArray, second: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.equal(first.fill_null(""), second.fill_null("")))


def _given(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.is_valid(column))


def _where(mask: np.ndarray, column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(mask, column, pa.scalar(None, column.type))


def _plurality(votes: pa.Table, scored: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each item's commonest vote. A tie goes the way that the model broke it."""
    tally = votes.group_by(["item", "label"]).aggregate([([], "count_all")])
    tally = tally.append_column(
        "scored", pa.array(_same(tally["label"], scored.take(tally["item"])))
    )
    ranks = [("count_all", "descending"), ("scored", "descending"), ("label", "ascending")]
    tally = tally.sort_by(ranks)
    return tally["label"].take(pc.index_in(np.arange(len(scored)), tally["item"]))


def _about(file: pa.NativeFile, columns: list[str], start: int, count: int) -> pa.Table:
    """The file's rows about these items, whose numbers then begin at 0."""
    within = [("item", ">=", start), ("item", "<", start + count)]
    rows = pq.read_table(file, columns=["item", *columns], filters=within)
    return rows.set_column(0, "item", pc.subtract(rows["item"], start))
