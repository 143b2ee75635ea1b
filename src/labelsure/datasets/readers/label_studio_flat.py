"""Label Studio's JSON-MIN and CSV: a row an annotation, with its task's data beside it."""

from collections import Counter

import numpy as np
import pyarrow as pa

from labelsure.datasets import annotations, cells
from labelsure.datasets.headers import EXPORTED_LABEL, find_column, plain_name
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.datasets.readers.label_studio import EMPTY, choose_control, counted
from labelsure.datasets.sniffing import is_prose, names_images

_OWN = ("id", "annotator", "annotation_id", "lead_time", "created_at", "updated_at")
_NEVER_CONTROLS = {"text", "image", "split", "trusted_label", "agreement"}


def matches(raw: RawTable) -> bool:
    names = set(map(plain_name, raw.table.column_names))
    return names.issuperset(_OWN) and EXPORTED_LABEL not in names


def read(raw: RawTable, mapping: ColumnMapping) -> RawTable:
    own = {name: find_column(raw.table, name) for name in _OWN}
    if not (len(raw.table) and all(own.values())):
        return raw
    # Of one annotator's votes the later counts, and these files list the newest first.
    tasks = cells.codes(cells.parse(raw.table[own["id"]], cells.to_text))
    times = cells.parse(raw.table[own["updated_at"]], cells.to_number).astype(float)
    order = np.lexsort((times, tasks))
    raw.table = raw.table.take(order)
    raw.rows = None if raw.rows is None else raw.rows[order]

    annotated = annotations.read_names(raw, own["annotation_id"]).astype(bool)
    control = find_column(raw.table, mapping.label or "")
    if not mapping.label:
        controls = _controls(raw.table, tasks[order], annotated)
        multiple = {name for name in controls if annotations.has_several(raw.table[name])}
        control = choose_control(controls, multiple, None)
    raw.mapping = ColumnMapping(id=own["id"], annotator=own["annotator"], label=control)
    empty = annotated & ~annotations.read_labels(raw, control).astype(bool)
    raw.warnings += counted(Counter({EMPTY: int(empty.sum())}))
    raw.warnings.append(
        "Label Studio's CSV and JSON-MIN exports do not say which annotations are ground truth, "
        "so all count as votes. Its JSON export does."
    )
    return raw


def _controls(table: pa.Table, tasks: np.ndarray, annotated: np.ndarray) -> list[str]:
    """The columns that could be answers. Nothing in the file marks them off from the data."""
    names = list(map(plain_name, table.column_names))
    possible, repeating, disputed = [], [], []
    for plain, name in zip(names, table.column_names, strict=True):
        if plain in (*_OWN, *_NEVER_CONTROLS) or plain.startswith("unnamed_"):
            continue
        values = cells.parse(table[name], cells.to_text)
        if values[~annotated].any() or not values.any() or names_images(table[name]):
            continue
        repeats = len(set(values)) <= 0.9 * (tasks.max() + 1)
        repeating += [name] * bool(repeats)
        possible += [name] * bool(repeats or not is_prose(table[name]))
        # A task's data is the same on each of its rows.
        if ((tasks[1:] == tasks[:-1]) & (values[1:] != values[:-1])).any():
            disputed.append(name)
    found = disputed or repeating or possible
    # JSON-MIN has the data before the id, and the answers after it. CSV sorts its columns.
    is_min = names.index("id") < names.index("annotator") < names.index("annotation_id")
    after_id = table.column_names[names.index("id") :] if is_min else []
    return [name for name in found if name in after_id] or found
