"""Gives ids to the rows of an appended file that has none."""

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells
from labelsure.datasets.columns import with_column
from labelsure.datasets.dataset import Dataset, column_matrix
from labelsure.datasets.keys import MISSING, whole_keys
from labelsure.importing.repeats import Codes, find_repeats
from labelsure.importing.validate import Upload

_SAMPLE = 1000


def renumber(upload: Upload, before: Dataset) -> None:
    """A row that repeats an item takes its id, and the other rows' numbers close the gaps."""
    rows = upload.rows
    numbered = np.asarray(rows["numbered"])
    if not (len(before.items) and numbered.any()):
        return
    places = np.flatnonzero(numbered & (np.asarray(rows["key"]) != MISSING))
    # A wide table has further rows for each place, which hold only a vote.
    places = places[np.unique(np.asarray(rows["place"])[places], return_index=True)[1]]
    own = rows.select(["id", "content_keys", "evaluation", "annotator", "label"]).take(places)
    if not len(own):
        return
    items = _repeated_items(own, before, upload.warnings)
    if not (is_repeat := items >= 0).any():
        return

    numbers = np.asarray(own["id"].cast(pa.int64()))[is_repeat]
    ids = dict(
        zip(map(str, numbers), before.items["id"].take(items[is_repeat]).to_pylist(), strict=True)
    )
    others = {*rows["id"].filter(numbered).to_pylist(), *(one.id for one in upload.rejects)}
    new = np.array([int(one) for one in others - ids.keys() if one and one.isdecimal()], np.int64)
    start = before.manifest.next_row_id
    # In a cumulative file, an item's id stays its row's number.
    is_cumulative = all(own_id == str(int(number) - start) for number, own_id in ids.items())
    if is_cumulative and set(map(str, new - start)).isdisjoint(before.items["id"].to_pylist()):
        final = new - start
    else:
        final = new - np.searchsorted(np.sort(numbers), new)
    ids |= dict(zip(map(str, new), map(str, final), strict=True))
    upload.next_row_id = max(start, int(final.max(initial=-1)) + 1)
    renamed = cells.parse(rows["id"], lambda old: ids.get(old, old))
    upload.rows = with_column(rows, "id", pa.array(renamed, rows["id"].type))
    for reject in upload.rejects:
        reject.id = ids.get(reject.id or "", reject.id)


def _repeated_items(rows: pa.Table, before: Dataset, warnings: list[str]) -> Codes:
    """For each row, the place of the item that it repeats, or -1."""
    voted, first = np.unique(np.asarray(before.votes["item"]), return_index=True)
    first_vote = np.full(len(before.items), -1)
    first_vote[voted] = first
    votes = before.votes.take(pa.array(first_vote, mask=first_vote < 0))
    # The file may lack some of the dataset's content.
    parts = (column_matrix(rows["content_keys"]) != MISSING).any(0)
    facts = [(_identity(before.items, parts), _identity(rows, parts))]
    for name in ("annotator", "label"):
        codes = cells.column_codes(pa.chunked_array([*votes[name].chunks, *rows[name].chunks]))
        facts.append((codes[: len(votes)], codes[len(votes) :]))
    old, new = map(list, zip(*facts, strict=True))
    found = find_repeats(old, new, distinctive=_is_distinctive(before))
    # Within one file, another annotator's row would be another item too.
    theirs, ours = old[1][found], new[1]
    found[(theirs >= 0) & (ours >= 0) & (theirs != ours)] = -1

    if repeats := int((found >= 0).sum()):
        warnings.append(
            f"An appended file had no ids. {repeats:,} of its {len(rows):,} rows repeat items "
            "that were already there, and were taken as those items."
        )
    if equal := int(np.isin(new[0][found < 0], old[0]).sum()):
        warnings.append(
            f"An appended file had no ids. {equal:,} of its {len(rows):,} rows have the content "
            "of earlier items, but nothing shows that they are repeats, so they were added as "
            "new items. An `id` column would settle it."
        )
    return found


def _identity(items: pa.Table, parts: np.ndarray) -> Codes:
    """A copy in another split is another item."""
    keys = whole_keys(column_matrix(items["content_keys"])[:, parts])
    identity: Codes = keys ^ np.asarray(items["evaluation"])
    return identity


def _is_distinctive(dataset: Dataset) -> bool:
    """Whether the content has a text, an image, or a measurement that seldom recurs."""
    roles = dataset.manifest.summary.columns
    if roles.text or roles.image:
        return True
    numbers = column_matrix(dataset.items["numbers"][:_SAMPLE])
    return any(
        len(np.unique(column)) > 0.9 * len(column) and (column % 1 > 0).any()
        for column in numbers.T
    )
