"""The one validator: turns any reader's raw table into uniform rows, or says what is wrong."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsure.content import contents_of
from labelsure.content.base import Content, Incoming
from labelsure.datasets import annotations, cells, classes
from labelsure.datasets.dataset import ITEMS, VOTES, Kind, Manifest, Summary, matrix_column
from labelsure.datasets.headers import EXPORTED_LABEL, ORIGINAL_LABEL
from labelsure.datasets.keys import MISSING, main_keys
from labelsure.datasets.limits import require_columns
from labelsure.datasets.raw_table import ColumnMapping, RawTable, Reject
from labelsure.errors import InvalidInput, listed
from labelsure.importing.content_choice import choose_content
from labelsure.importing.roles import assign_roles, has_labels, unused_columns
from labelsure.settings import Settings

# A row is an item, a vote on it, or both. The columns that its content stores follow these.
ROWS = pa.schema(
    [
        *ITEMS,
        *list(VOTES)[1:],
        ("filled", pa.int64()),  # How many parts of the content it holds.
        ("numbered", pa.bool_()),  # Its id is only its number.
        ("echo", pa.bool_()),  # It is from our own export, and its label was not edited.
        ("row", pa.int64()),  # As an editor numbers it.
        ("file", pa.large_string()),  # Its image's path.
        ("place", pa.int64()),  # In the raw table.
    ]
)


@dataclass
class Upload:
    """One file's usable rows."""

    # The dataset's, with what this file says of its columns.
    manifest: Manifest
    roles: ColumnMapping
    # The file's content columns, and the dataset's name for each.
    content_columns: dict[str, str]
    rows: pa.Table
    rejects: list[Reject]
    warnings: list[str]
    declared_classes: list[str]
    next_row_id: int


def validate(
    raw: RawTable,
    mapping: ColumnMapping,
    before: Manifest,
    *,
    image_shard: Path,
    settings: Settings,
    progress: Callable[[float], None],
) -> Upload:
    """Check a raw table that is to join the dataset described by `before`, which may be empty."""
    table, is_first = raw.table, before.summary.kind is None
    roles = assign_roles(raw, mapping, before.summary.columns)
    if is_first and not has_labels(roles):
        raise InvalidInput(
            f"No column holds the labels. The file's columns are {listed(table.column_names)}: "
            'call one `label`, or name it in the mapping: {"label": "COLUMN"}. If each '
            'annotator has a column, list them: {"annotators": ["COLUMN", "COLUMN"]}.'
        )
    labels = annotations.read_labels(raw, roles.label)
    trusted = annotations.read_labels(raw, roles.trusted_label)
    confidences, faults = annotations.read_confidences(raw, roles.annotator_confidence)
    wide = {name: annotations.read_labels(raw, name) for name in roles.annotators or ()}
    names = {*labels, *trusted}.union(*wide.values()) - {None}
    # Merging checks this too, but only after every image has been decoded.
    at_least = list(set(map(classes.spelling, names)))
    classes.require_few(
        Summary(items=len(table), classes=at_least, columns=roles), settings.max_classes
    )

    manifest = before.model_copy(deep=True)
    if is_first:
        manifest.summary.columns = roles
        manifest.features = choose_content(raw, roles, labels, names, mapped=mapping.names_content)
        require_columns(sum(feature.width for feature in manifest.features), settings)
    contents = contents_of(manifest)
    read = [
        content.read(Incoming(raw, roles, image_shard, settings, progress)) for content in contents
    ]
    content_columns = {own: name for one in read for own, name in one.columns.items()}
    _require_content(raw, roles, contents, content_columns, is_first=is_first)
    summary = manifest.summary
    summary.kind = summary.kind or cast(Kind, contents[0].kind)
    unused = unused_columns(table, roles, content_columns, mapping, is_first=is_first)
    summary.columns.unused = unused | summary.columns.unused
    for one in read:
        faults |= one.faults

    positions = np.arange(len(table)) if raw.positions is None else raw.positions
    positions = positions + before.next_row_id
    stored = {name: column for one in read for name, column in one.stored.items()}
    paths = stored["image"].to_pylist() if "image" in stored else [None] * len(table)
    if roles.id:
        ids = cells.parse(table[roles.id], cells.to_text).tolist()
        faults |= {at: f"its {roles.id!r} is empty" for at, own in enumerate(ids) if own is None}
    else:
        ids = [path or str(position) for path, position in zip(paths, positions, strict=True)]
    faults |= _totals_row(table, labels)

    annotators, echo = annotations.read_names(raw, roles.annotator), None
    if {EXPORTED_LABEL, ORIGINAL_LABEL} <= set(table.column_names):
        echo = labels == annotations.read_names(raw, EXPORTED_LABEL)
        # The annotator and their confidence belong to the label that was replaced.
        replaced = labels != annotations.read_names(raw, ORIGINAL_LABEL)
        annotators[replaced], confidences[replaced] = None, np.nan

    keys = np.hstack([one.keys for one in read])
    columns = {
        "id": ids,
        "key": main_keys(keys),
        "content_keys": matrix_column(keys, pa.int64()),
        "trusted_label": trusted,
        "evaluation": annotations.read_evaluation(raw, roles.split, paths),
        "annotator": annotators,
        "label": labels,
        "annotator_confidence": pc.cast(pa.array(confidences, from_pandas=True), "float32", False),
        "filled": sum(one.filled * (one.keys != MISSING).sum(1) for one in read),
        "numbered": [not (roles.id or path) for path in paths],
        "echo": echo,
        "row": raw.rows,
        "file": paths,
        "place": np.arange(len(table)),
    }
    rows = rows_table(columns | stored, len(table))
    rows = join_rows([rows, *(_votes_of(name, wide[name], rows) for name in wide)])
    rejects = [
        Reject(row=raw.row_number(at), file=paths[at], id=ids[at], reason=reason)
        for at, reason in sorted(faults.items())
    ]
    if faults:
        rows = rows.filter(~np.isin(rows["place"], list(faults)))
    return Upload(
        manifest,
        roles,
        content_columns,
        rows,
        raw.rejects + rejects,
        raw.warnings,
        [name for name in map(cells.to_name, raw.class_names.get(roles.label or "", [])) if name],
        next_row_id=int(positions.max(initial=before.next_row_id - 1)) + 1,
    )


def rows_table(columns: dict[str, Any], length: int) -> pa.Table:
    """Columns of `ROWS` that are not given are empty. Any others must be Arrow's."""

    def column(name: str, kind: pa.DataType) -> pa.Array:
        values = columns.get(name)
        if values is None:
            return pa.nulls(length, kind)
        return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, kind)

    return pa.table(columns | {part.name: column(part.name, part.type) for part in ROWS})


def join_rows(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="default")


def _votes_of(annotator: str, labels: np.ndarray, rows: pa.Table) -> pa.Table:
    """A wide table's column as rows that hold only a vote."""
    voted = np.flatnonzero(labels.astype(bool))
    shared = set(ROWS.names) - {*VOTES.names, "trusted_label"}
    columns = {name: rows[name].take(voted) for name in shared}
    own = {"annotator": [cells.to_name(annotator)] * len(voted), "label": labels[voted]}
    return rows_table(columns | own, len(voted))


def _require_content(
    raw: RawTable,
    roles: ColumnMapping,
    contents: list[Content],
    found: dict[str, str],
    *,
    is_first: bool,
) -> None:
    if is_first and not contents:
        reasons = (f"{name!r} is not used, because {why}." for name, why in roles.unused.items())
        raise InvalidInput(
            f"No column holds the items' content. The file's columns are "
            f"{listed(raw.table.column_names)}: name the `text`, the `image` or the `features` "
            f"in the mapping. {' '.join(itertools.islice(reasons, 5))}".strip()
        )
    expected = [name for content in contents for name in content.columns]
    if not found and (roles.names_content or not roles.id):
        raise InvalidInput(
            f"The dataset holds {contents[0].kind} items. The file must hold the same kind of "
            "content, or an `id` column to add votes to items that are already there."
        )
    present = set(found.values())
    if found and (lacking := [name for name in expected if name not in present]):
        raw.warnings.append(
            f"An appended file lacks the columns {listed(lacking)}. For the items that it adds, "
            "they count as missing."
        )


def _totals_row(table: pa.Table, labels: np.ndarray) -> dict[int, str]:
    last = len(table) - 1
    words = {str(column[last].as_py()).strip(" :").lower() for column in table.columns[:2]}
    if (
        words & {"total", "totals", "grand total", "sum"}
        and (labels[last] or "total").lower() == "total"
    ):
        return {last: "it is a row of totals, not an item"}
    return {}
