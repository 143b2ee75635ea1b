"""Adds an upload's second opinions to a dataset's. An item's later one replaces its earlier one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelsure.datasets.dataset import Dataset
from labelsure.datasets.headers import OPINION_ROLES
from labelsure.datasets.opinions import OpinionReader, Probabilities, read_column
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.errors import InvalidInput, listed
from labelsure.importing.roles import has_labels
from labelsure.importing.validate import Upload


def opinion_columns(roles: ColumnMapping) -> dict[str, str]:
    return {role: name for role in OPINION_ROLES if (name := getattr(roles, role))}


def add_opinions(
    dataset: Dataset, before: Dataset, upload: Upload, raw: RawTable, accepted: NDArray[np.int64]
) -> None:
    """For what `merge` made of `before` and `upload`."""
    dataset.opinions = {
        role: _grown(matrix, before, dataset) for role, matrix in before.opinions.items()
    }
    if not (columns := opinion_columns(upload.roles)):
        return
    manifest, summary = dataset.manifest, dataset.manifest.summary
    rows = upload.rows.select(["place", "id"]).filter(np.isin(upload.rows["place"], accepted))
    places = np.asarray(rows["place"])
    items = np.asarray(pc.index_in(rows["id"], dataset.items["id"]))
    warnings, added = [], False
    for role, name in columns.items():
        reader = OpinionReader(summary.classes, manifest.class_order)
        matrix, faults = read_column(raw.table[name], reader.for_role(role), len(summary.classes))
        if faults:
            first = min(faults)
            warnings.append(
                f"{len(faults):,} of the cells in {name!r} are left out as second opinions. "
                f"The first is in row {raw.row_number(first) or first + 1}: {faults[first]}."
            )
        if reader.unknown:
            warnings.append(
                f"{name!r} names classes that no label has, and what it says of them is left "
                f"out: {listed(sorted(reader.unknown))}."
            )
        if reader.met_list:
            warnings.append(
                f"The lists in {name!r} were read in the order {listed(reader.list_order)}. "
                "For another order, write each as {class: probability}."
            )
        if (given := (matrix.sum(1) > 0)[places]).any():
            empty = np.zeros((summary.items, len(summary.classes)), np.float32)
            dataset.opinions.setdefault(role, empty)[items[given]] = matrix[places[given]]
            added = True
        setattr(summary.columns, role, getattr(summary.columns, role) or name)
        summary.columns.unused.pop(name, None)
    if warnings and not (added or has_labels(upload.roles) or upload.content_columns):
        raise InvalidInput(f"The file has no usable second opinion. {' '.join(warnings)}")
    summary.opinions = {role: int(one.any(1).sum()) for role, one in dataset.opinions.items()}
    manifest.file_warnings += warnings
    summary.warnings = list(dict.fromkeys(summary.warnings + warnings))


def _grown(matrix: Probabilities, before: Dataset, dataset: Dataset) -> Probabilities:
    """An earlier matrix, with zeros for the new items and classes."""
    summary = dataset.manifest.summary
    earlier = pa.array(before.manifest.summary.classes, pa.string())
    places = np.asarray(pc.index_in(earlier, pa.array(summary.classes, pa.string())).fill_null(-1))
    grown = np.zeros((summary.items, len(summary.classes)), np.float32)
    grown[: len(matrix), places[places >= 0]] = matrix[:, places >= 0]
    return grown
