"""Folds an upload's rows into a dataset: one item an id, and one vote an annotator."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelsure.content import contents_of
from labelsure.datasets import cells, classes
from labelsure.datasets.dataset import ITEMS, VOTES, Dataset, Summary, column_matrix
from labelsure.datasets.keys import MISSING
from labelsure.datasets.raw_table import Reject
from labelsure.errors import InvalidInput
from labelsure.importing.validate import ROWS, Upload, join_rows, rows_table
from labelsure.importing.votes import add_votes


def merge(before: Dataset, upload: Upload) -> tuple[Dataset, NDArray[np.int64], NDArray[np.int64]]:
    """The dataset, and the raw table's places of the new items' rows and of all accepted rows."""
    known = {name: before.items[name] for name in before.items.column_names}
    # A stored item's content never changes, so no row may seem fuller.
    known["filled"] = np.full(len(before.items), np.iinfo(np.int32).max)
    # An export's own labels, sent back for the same items, would vouch for themselves.
    echoes = pc.and_(upload.rows["echo"], pc.is_in(upload.rows["id"], before.items["id"]))
    rows = _without(upload.rows, np.asarray(echoes.fill_null(False)))
    rows = join_rows([rows_table(known, len(before.items)), rows]) if before.items else rows
    rows, rejects = _without_orphans(rows, [one.role for one in contents_of(upload.manifest)])
    ids = cells.column_codes(rows["id"])
    # Ids are numbered by first appearance, so the dataset's own items keep their numbers.
    chosen = _content_rows(rows, ids)
    items = _items(rows, ids, chosen)
    votes = rows.append_column("item", pa.array(ids)).select(VOTES.names)
    names_annotators = bool(upload.roles.annotator or upload.roles.annotators)
    votes = votes.filter(pc.is_valid(votes["label"]))
    votes, warnings = add_votes(before, votes, names_annotators=names_annotators)

    manifest = upload.manifest
    manifest.next_row_id = upload.next_row_id
    manifest.audit_bounds = sorted({*manifest.audit_bounds, *_audit_bounds(before.items, items)})
    manifest.file_warnings += upload.warnings + warnings
    manifest.declared_classes = sorted({*manifest.declared_classes, *upload.declared_classes})
    manifest.class_order = upload.declared_classes or manifest.class_order
    once = {tuple(vars(one).values()): one for one in before.rejects + upload.rejects + rejects}
    dataset = Dataset(manifest, items, votes, list(once.values()))
    classes.merge_spellings(dataset)
    _summarise(dataset)
    new_rows = np.asarray(rows["place"].take(chosen[len(before.items) :]), np.int64)
    return dataset, new_rows, np.asarray(rows["place"].drop_null(), np.int64)


def require_change(dataset: Dataset, earlier: Dataset) -> None:
    """Refuse a file that brought rejects and no label."""
    rejects = dataset.rejects[len(earlier.rejects) :]
    if rejects and _labels(dataset) == _labels(earlier):
        reason, count = Counter(reject.reason for reject in rejects).most_common(1)[0]
        first = next(reject for reject in rejects if reject.reason == reason)
        place = f"row {first.row}" if first.row else first.file
        raise InvalidInput(
            f"The file has no usable item. {len(rejects)} rows or files were left out, "
            f"{count} of them (first {place}) because {reason}."
        )


def require_usable(summary: Summary, max_classes: int) -> None:
    if not summary.items:
        raise InvalidInput("The file has no items.")
    if len(summary.classes) < 2:
        found = f"only the class {summary.classes[0]!r}" if summary.classes else "no labels"
        raise InvalidInput(f"The file has {found}. At least two classes are needed.")
    classes.require_few(summary, max_classes)


def _audit_bounds(before: pa.Table, after: pa.Table) -> list[int]:
    """The ends of the stretch of items that an upload's trusted labels were drawn from."""
    added = np.array(after["trusted_label"].is_valid())
    added[: len(before)] &= np.asarray(before["trusted_label"].is_null(), bool)
    if not added.any():
        return []
    return [len(after)] if added[: len(before)].any() else [len(before), len(after)]


def _labels(dataset: Dataset) -> tuple[pa.ChunkedArray, pa.Table]:
    return dataset.items["trusted_label"], dataset.votes.select(["item", "annotator", "label"])


def _without(rows: pa.Table, dropped: NDArray[np.bool_]) -> pa.Table:
    # Filtering copies every feature, even if it drops nothing.
    return rows.filter(~dropped) if dropped.any() else rows


def _content_rows(rows: pa.Table, ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each id, the first of its rows that hold the most content."""
    order = np.lexsort((-np.asarray(rows["filled"]), ids))
    return order[np.unique(ids[order], return_index=True)[1]]


def _without_orphans(rows: pa.Table, roles: list[str]) -> tuple[pa.Table, list[Reject]]:
    """Drop the rows whose id has no content, or has other content on another row."""
    ids, keys = cells.column_codes(rows["id"]), column_matrix(rows["content_keys"])
    item_keys = keys[_content_rows(rows, ids)][ids]
    conflicts = ((keys != item_keys) & (keys != MISSING)).any(1) & (np.asarray(rows["filled"]) > 0)
    dropped = conflicts | (item_keys == MISSING).all(1)
    if not dropped.any():
        return rows, []
    content = " or ".join(roles)
    reasons = {
        True: f"another row has the same id with different content ({content})",
        False: f"it has no {content}, and no other row with its id has",
    }
    places = rows.select(["row", "file", "id"]).filter(dropped).to_pylist()
    return rows.filter(~dropped), [
        Reject(row=place["row"], file=place["file"], id=place["id"], reason=reasons[conflict])
        for place, conflict in zip(places, conflicts[dropped].tolist(), strict=True)
    ]


def _items(rows: pa.Table, ids: NDArray[np.int64], chosen: NDArray[np.int64]) -> pa.Table:
    items = rows.select(ITEMS.names + [one for one in rows.column_names if one not in ROWS.names])
    if len(chosen) == len(rows):
        return items
    latest_verdict = chosen.copy()
    with_verdict = np.flatnonzero(np.asarray(pc.is_valid(rows["trusted_label"])))
    latest_verdict[ids[with_verdict]] = with_verdict
    evaluation = np.bincount(ids, np.asarray(rows["evaluation"])) > 0
    replaced = {
        "trusted_label": rows["trusted_label"].take(latest_verdict),
        "evaluation": pa.array(evaluation),
    }
    in_order = (chosen == np.arange(len(chosen))).all()
    items = items.slice(0, len(chosen)) if in_order else items.take(chosen)
    return pa.table({name: replaced.get(name, items[name]) for name in items.column_names})


def _summarise(dataset: Dataset) -> None:
    summary, items, votes = dataset.manifest.summary, dataset.items, dataset.votes
    trusted = np.asarray(pc.is_valid(items["trusted_label"]))
    voted = np.bincount(np.asarray(votes["item"]), minlength=len(items)) > 0
    summary.items, summary.votes, summary.rejected = len(items), len(votes), len(dataset.rejects)
    summary.trusted, summary.unlabelled = int(trusted.sum()), int((~trusted & ~voted).sum())
    summary.evaluation = int(np.asarray(items["evaluation"]).sum())
    summary.annotators = pc.count_distinct(votes["annotator"]).as_py()
    summary.classes, warnings = classes.survey(dataset)
    summary.warnings = list(dict.fromkeys(dataset.manifest.file_warnings)) + warnings
