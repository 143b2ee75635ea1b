"""The one validator: turns any reader's raw table into uniform rows, or says what is wrong."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsure.datasets import annotations, cells, classes, keys
from labelsure.datasets.dataset import ITEMS, VOTES, Kind, Manifest, Summary, matrix_column
from labelsure.datasets.headers import EXPORTED_LABEL, ORIGINAL_LABEL, find_column
from labelsure.datasets.image_import import store_images
from labelsure.datasets.limits import require_columns
from labelsure.datasets.raw_table import ColumnMapping, RawTable, Reject
from labelsure.datasets.table_features import FeatureColumn, read_features
from labelsure.errors import InvalidInput, listed
from labelsure.importing.feature_choice import choose_features
from labelsure.importing.roles import assign_roles, has_labels, spare_columns
from labelsure.settings import Settings

# A row is an item, a vote on it, or both.
ROWS = pa.schema(
    [
        *ITEMS,
        *list(VOTES)[1:],
        ("blank", pa.bool_()),  # Its content cells are empty.
        ("numbered", pa.bool_()),  # Its id is only its number.
        ("echo", pa.bool_()),  # It is from our own export, and its label was not edited.
        ("row", pa.int64()),  # As an editor numbers it.
        ("place", pa.int64()),  # In the raw table.
    ]
)


@dataclass
class Upload:
    """One file's usable rows."""

    kind: Kind
    roles: ColumnMapping
    features: list[FeatureColumn]
    rows: pa.Table
    rejects: list[Reject]
    warnings: list[str]
    declared_classes: list[str]
    next_row_id: int


@dataclass
class _Content:
    columns: dict[str, Any]
    faults: dict[int, str] = field(default_factory=dict)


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
    table = raw.table
    roles = assign_roles(raw, mapping, before.summary.columns)
    if not (has_labels(roles) or before.summary.kind):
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
    kind, features = _kind(raw, roles, before, names)
    require_columns(sum(feature.width for feature in features), settings)
    if roles.text:
        content = _texts(table[roles.text], settings.max_text_length)
    elif roles.image:
        content = _images(raw, roles.image, image_shard, settings.max_pixels, progress)
    elif any(find_column(table, feature.name) for feature in features):
        content = _table(raw, features)
    else:
        content = _Content({"blank": np.ones(len(table), bool)})
    faults |= content.faults

    positions = np.arange(len(table)) if raw.positions is None else raw.positions
    positions = positions + before.next_row_id
    paths = content.columns.get("image", [None] * len(table))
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

    columns = content.columns | {
        "id": ids,
        "numbered": [not (roles.id or path) for path in paths],
        "trusted_label": trusted,
        "evaluation": annotations.read_evaluation(raw, roles.split, paths),
        "annotator": annotators,
        "label": labels,
        "annotator_confidence": pc.cast(pa.array(confidences, from_pandas=True), "float32", False),
        "echo": echo,
        "row": raw.rows,
        "place": np.arange(len(table)),
    }
    rows = rows_table(columns, len(table))
    rows = pa.concat_tables([rows, *(_votes_of(name, wide[name], rows) for name in wide)])
    rejects = [
        Reject(row=raw.row_number(at), file=paths[at], id=ids[at], reason=reason)
        for at, reason in sorted(faults.items())
    ]
    if faults:
        rows = rows.filter(~np.isin(rows["place"], list(faults)))
    roles.features = [feature.name for feature in features] or None
    return Upload(
        kind,
        roles,
        features,
        rows,
        raw.rejects + rejects,
        raw.warnings,
        [name for name in map(cells.to_name, raw.class_names.get(roles.label or "", [])) if name],
        next_row_id=int(positions.max(initial=before.next_row_id - 1)) + 1,
    )


def rows_table(columns: dict[str, Any], length: int) -> pa.Table:
    def column(name: str, kind: pa.DataType) -> pa.Array:
        values = columns.get(name)
        if values is None:
            return pa.nulls(length, kind)
        return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, kind)

    return pa.table([column(part.name, part.type) for part in ROWS], ROWS)


def _votes_of(annotator: str, labels: np.ndarray, rows: pa.Table) -> pa.Table:
    """A wide table's column as rows that hold only a vote."""
    voted = np.flatnonzero(labels.astype(bool))
    shared = ("id", "numbered", "key", "image", "evaluation", "blank", "echo", "row", "place")
    columns = {name: rows[name].take(voted) for name in shared}
    own = {"annotator": [cells.to_name(annotator)] * len(voted), "label": labels[voted]}
    return rows_table(columns | own, len(voted))


def _kind(
    raw: RawTable, roles: ColumnMapping, before: Manifest, class_names: set[str]
) -> tuple[Kind, list[FeatureColumn]]:
    if roles.text and roles.image:
        raise InvalidInput("The mapping names both `text` and `image`. A dataset has one of them.")
    kind: Kind = "text" if roles.text else "image" if roles.image else "table"
    if existing := before.summary.kind:
        has_features = any(find_column(raw.table, feature.name) for feature in before.features)
        only_votes = kind == "table" and roles.id is not None
        if not (only_votes or (kind == existing and (kind != "table" or has_features))):
            raise InvalidInput(
                f"The dataset holds {existing} items. The file must hold the same kind of "
                "content, or an `id` column to add votes to items that are already there."
            )
        return existing, before.features
    if kind != "table":
        return kind, []
    names = roles.features or spare_columns(raw.table, roles)
    features = choose_features(raw, names, class_names, listed_by_user=bool(roles.features))
    if not features:
        raise InvalidInput(
            f"No column holds the items' content. The file's columns are "
            f"{listed(raw.table.column_names)}: name the `text`, the `image` or the `features` "
            f"in the mapping. {' '.join(raw.warnings)}".strip()
        )
    return kind, features


def _texts(column: pa.ChunkedArray, max_length: int) -> _Content:
    texts = cells.parse(column, keys.clean_text)
    faults = {
        at: f"its text has {len(text):,} characters, over the limit of {max_length:,} "
        "(LABELSURE_MAX_TEXT_LENGTH)"
        for at, text in enumerate(texts)
        if text and len(text) > max_length
    }
    blank = np.array([text is None for text in texts], dtype=bool)
    hashes = pa.array(keys.text_keys(texts), mask=blank)
    return _Content({"text": texts, "key": hashes, "blank": blank}, faults)


def _images(
    raw: RawTable, column: str, shard: Path, max_pixels: int, progress: Callable[[float], None]
) -> _Content:
    if raw.image_files is None:
        raise InvalidInput(
            f"The column {column!r} names images, but the upload does not hold them. "
            "Put this file and the images in one zip."
        )
    stored = store_images(
        raw.image_files(column), shard, max_pixels, lambda rows: progress(rows / len(raw.table))
    )
    blank = [key is None for key in stored.keys]
    return _Content({"image": stored.paths, "key": stored.keys, "blank": blank}, stored.faults)


def _table(raw: RawTable, features: list[FeatureColumn]) -> _Content:
    (numbers, categories), faults = read_features(raw, features)
    columns = {
        "numbers": matrix_column(numbers, ITEMS.field("numbers").type),
        "categories": matrix_column(categories, ITEMS.field("categories").type),
        "key": keys.row_keys(numbers, categories),
        "blank": np.isnan(np.fmax.reduce(numbers, axis=1, initial=np.nan))
        & ~categories.astype(bool).any(1),
    }
    return _Content(columns, faults)


def _totals_row(table: pa.Table, labels: np.ndarray) -> dict[int, str]:
    last = len(table) - 1
    words = {str(column[last].as_py()).strip(" :").lower() for column in table.columns[:2]}
    if (
        words & {"total", "totals", "grand total", "sum"}
        and (labels[last] or "total").lower() == "total"
    ):
        return {last: "it is a row of totals, not an item"}
    return {}
