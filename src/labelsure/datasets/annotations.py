"""Reads the columns that describe a label: the class, its confidence and the split."""

import json
import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelsure.datasets import cells
from labelsure.datasets.raw_table import RawTable
from labelsure.errors import InvalidInput

TRAINING_SPLITS = {"train", "training"}
EVALUATION_SPLITS = {"test", "testing", "val", "valid", "validation", "dev", "eval", "evaluation"}


def read_names(raw: RawTable, column: str | None) -> NDArray[np.object_]:
    if column is None:
        return np.full(len(raw.table), None, object)
    return cells.parse(raw.table[column], cells.to_name)


def read_labels(raw: RawTable, column: str | None) -> NDArray[np.object_]:
    if column is None:
        return read_names(raw, None)
    values, rows = cells.distinct(raw.table[column])
    labels = np.full(len(values), None, object)
    for index, value in enumerate(values):
        choices = _choices(value)
        if len(choices) > 1:
            raise InvalidInput(
                f"Row {raw.row_number(int(np.argmax(rows == index)))} gives one item several "
                f"labels ({cells.to_text(choices)}). Multi-label data is not supported: keep one "
                "label a row, and give other annotators' labels rows of their own."
            )
        labels[index] = cells.to_name(choices[0]) if choices else None
    return labels[rows]


def has_several(column: pa.ChunkedArray) -> bool:
    return any(len(_choices(value)) > 1 for value in cells.distinct(column)[0])


def _choices(value: Any) -> list[Any]:
    if isinstance(value, str) and value.startswith(('["', "['", '{"choices"', "[]")):
        try:
            value = json.loads(value.replace("'", '"') if value.startswith("['") else value)
        except (ValueError, RecursionError):
            return [value]
    if isinstance(value, dict) and "choices" in value:
        value = value["choices"]
    return value if isinstance(value, list) else [value]


def read_evaluation(
    raw: RawTable, column: str | None, paths: list[str | None]
) -> NDArray[np.bool_]:
    """From the split column, or else from the folders that the images are in."""
    splits = read_names(raw, column) if column or not any(paths) else _split_folders(paths)
    names = set(splits.tolist()) - {None}
    unknown = sorted(n for n in names if n.lower() not in TRAINING_SPLITS | EVALUATION_SPLITS)
    if unknown:
        raw.warnings.append(
            f"The split {unknown[0]!r} is not a known name, so its items are trained on. "
            "Evaluation items need a split such as test, validation or dev."
        )
    held_out = {name for name in names if name.lower() in EVALUATION_SPLITS}
    return np.array([split in held_out for split in splits], dtype=bool)


def _split_folders(paths: list[str | None]) -> NDArray[np.object_]:
    """The level of folders that holds both training and evaluation splits, and nothing else."""
    folders = [(path or "").lower().split("/")[:-1] for path in paths]
    for depth in range(max(map(len, folders))):
        level = [path[depth] if depth < len(path) else None for path in folders]
        held_out = set(level) - {None} - TRAINING_SPLITS
        if held_out and held_out <= EVALUATION_SPLITS and not TRAINING_SPLITS.isdisjoint(level):
            return np.array(level, object)
    return np.full(len(paths), None, object)


def read_confidences(
    raw: RawTable, column: str | None
) -> tuple[NDArray[np.float64], dict[int, str]]:
    """Confidences in [0, 1], NaN where there is none, and the reason for each unusable row."""
    if column is None:
        return np.full(len(raw.table), np.nan), {}
    written = raw.table[column]

    def number(value: Any) -> float:
        parsed = cells.to_number(value, decimal_comma="," in str(value))
        return -math.inf if parsed is None else parsed

    numbers = cells.parse(written, number).astype(float)
    bare = cells.parse(written, lambda value: "%" not in str(value)).astype(bool)
    bare &= np.isfinite(numbers)
    ambiguous = np.zeros(len(numbers), bool)
    if (numbers[bare] > 1).sum() > ((numbers[bare] > 0) & (numbers[bare] <= 1)).sum():
        if numbers[bare].max() <= 10:
            first = int(np.argmax(bare & (numbers > 1)))
            raise InvalidInput(
                f"The column {column!r} holds {written[first].as_py()} in row "
                f"{raw.row_number(first)}, so its scale is neither 0 to 1 nor 0 to 100. Rescale "
                f'it, or leave it out with the mapping {{"ignore": ["{column}"]}}.'
            )
        ambiguous = bare & (numbers > 0) & (numbers < 1)
        numbers[bare] /= 100
    unusable = ambiguous | (numbers < 0) | (numbers > 1)
    return numbers, {
        int(index): f"the confidence {written[index].as_py()!r} does not fit the column's scale; "
        "write every confidence from 0 to 1, or with a % sign"
        for index in np.flatnonzero(unusable)
    }
