"""Adds an upload's votes to a dataset's, so that no vote counts twice."""

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells, classes
from labelsure.datasets.dataset import Dataset
from labelsure.importing.repeats import repeated


def add_votes(
    before: Dataset, new: pa.Table, *, names_annotators: bool
) -> tuple[pa.Table, list[str]]:
    """All the votes, and what the import should say of them.

    An annotator's later vote replaces their earlier one. Anonymous votes are a multiset: an upload
    adds only those beyond what the item already has for that class.
    """
    votes = pa.concat_tables([before.votes, new])
    items, annotators = np.asarray(votes["item"]), cells.column_codes(votes["annotator"])
    is_new, anonymous = np.arange(len(votes)) >= len(before.votes), annotators < 0
    voter = items * (annotators.max(initial=0) + 2) + annotators
    kept = anonymous.copy()
    kept[len(votes) - 1 - np.unique(voter[::-1], return_index=True)[1]] = True

    # A file with no annotator column may also repeat votes whose annotators are known.
    earlier = np.flatnonzero(~is_new & (anonymous | (not names_annotators)))
    later = np.flatnonzero(is_new & anonymous & np.isin(items, items[earlier]))
    if not len(later):
        return votes.filter(kept), []
    labels = _classes(votes["label"], before.manifest.summary.classes)
    repeats = repeated([items[earlier], labels[earlier]], [items[later], labels[later]])
    kept[later[repeats]] = False
    counts = {
        "Appended labels with no annotator that repeat an item's votes, and count once": repeats,
        "Appended labels with no annotator that stand beside an item's earlier votes": ~repeats,
    }
    return votes.filter(kept), [f"{what}: {of.sum():,}." for what, of in counts.items() if of.any()]


def _classes(labels: pa.ChunkedArray, known: list[str]) -> np.ndarray:
    """Codes in which a spelling that an earlier import merged away equals its class."""
    spellings = {classes.spelling(name): name for name in known} | {name: name for name in known}
    return cells.codes(
        cells.parse(
            labels, lambda name: spellings.get(name) or spellings.get(classes.spelling(name), name)
        )
    )
