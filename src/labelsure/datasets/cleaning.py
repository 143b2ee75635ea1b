"""Decides each item's cleaned label, from its votes, a model's scores and people's verdicts."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Corrections = Literal["all", "reviewed"]

TEXT = pa.large_string()
SCORES = pa.schema(
    {
        "id": TEXT,
        "label": TEXT,
        "corrected_label": TEXT,
        "trusted_label": TEXT,
        "confidence": pa.float32(),
        "top_probability": pa.float32(),
    }
)
# A review without a label discards its item.
REVIEWS = pa.schema({"id": TEXT, "label": TEXT, "reviewer": TEXT})


def decide(
    items: pa.Table, votes: pa.Table, scores: pa.Table, reviews: pa.Table, corrections: Corrections
) -> pa.Table:
    """One row an item, in the items' order. `confidence` is in the `original_label`."""
    scores = scores.take(pc.index_in(items["id"], scores["id"]))
    reviews = reviews.take(pc.index_in(items["id"], reviews["id"]))
    original = _plurality(votes, scores["label"])
    verdict = pc.coalesce(reviews["label"], items["trusted_label"])
    # The model may have seen other votes, or a verdict that has since been taken back.
    current = same(original, scores["label"]) & ~_given(scores["trusted_label"])
    suggested = _where(current, scores["corrected_label"])
    applied = _where(~np.asarray(items["evaluation"]) & (corrections == "all"), suggested)
    label = pc.coalesce(verdict, applied, original)
    deciders = {
        "review": _given(reviews["id"]),
        "trusted_label": _given(verdict),
        "model": ~same(label, original),
        "annotators": _given(original),
    }
    decider = np.select(list(deciders.values()), range(len(deciders)), -1)
    checked = pa.array(same(original, verdict).astype(np.float32))
    return pa.table(
        {
            "id": items["id"],
            "original_label": original,
            "label": label,
            "decided_by": pa.array(list(deciders)).take(pa.array(decider, mask=decider < 0)),
            "reviewer": reviews["reviewer"],
            "confidence": pc.coalesce(
                _where(_given(verdict) & _given(original), checked),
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
    return pa.table(log).filter(discarded | ~same(decisions["label"], decisions["original_label"]))


def same(first: pa.ChunkedArray, second: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.equal(first.fill_null(""), second.fill_null("")))


def _given(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.is_valid(column))


def _where(mask: np.ndarray, column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(mask, column, pa.scalar(None, column.type))


def _plurality(votes: pa.Table, scored: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each item's commonest vote. A tie goes the way that the model broke it."""
    tally = votes.group_by(["item", "label"]).aggregate([([], "count_all")])
    tally = tally.append_column(
        "scored", pa.array(same(tally["label"], scored.take(tally["item"])))
    )
    ranks = [("count_all", "descending"), ("scored", "descending"), ("label", "ascending")]
    tally = tally.sort_by(ranks)
    return tally["label"].take(pc.index_in(np.arange(len(scored)), tally["item"]))
