"""What a second opinion's cell means: `pred_probs` or `predicted_label`, in a file or a request."""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelsure.datasets import cells
from labelsure.datasets.classes import spelling
from labelsure.errors import InvalidInput, listed

Probabilities = NDArray[np.float32]

_ROUNDING = 1e-4
# How pandas writes a NumPy number that is inside a dict.
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
_LONGEST_LITERAL = 200_000


class OpinionReader:
    """Turns a cell into a probability for each of the `classes`. No opinion is all zeros.

    A name that is no class is left out, and noted in `unknown`.
    """

    def __init__(self, classes: list[str], declared: list[str]) -> None:
        """`declared` are the classes in the order in which the dataset's files number them."""
        self.classes, self.unknown, self.met_list = classes, set[str](), False
        self._places = {name: place for place, name in enumerate(classes)}
        self.list_order = declared or _sorted(classes)
        numbered = {str(number): self._places[name] for number, name in enumerate(declared)}
        spelt = {spelling(name): place for name, place in self._places.items()}
        self._places = numbered | spelt | self._places
        self._listed = [self._places[name] for name in self.list_order]

    def for_role(self, role: str) -> Callable[[Any], Probabilities]:
        return {"pred_probs": self.probabilities, "predicted_label": self.label}[role]

    def label(self, cell: Any) -> Probabilities:
        if isinstance(cell, dict | list):
            raise InvalidInput("it must be one class")
        return self._by_name({} if cells.to_name(cell) is None else {cell: 1.0})

    def probabilities(self, cell: Any) -> Probabilities:
        value = _decoded(cell) if isinstance(cell, str) else cell
        if value is None or (isinstance(value, float) and np.isnan(value)):
            value = {}
        if isinstance(value, list) and all(isinstance(one, tuple) for one in value):
            value = dict(value)
        if isinstance(value, list) and all(map(_is_scored_label, value)):
            value = {cells.to_text(one["label"]): one["score"] for one in value}
        if isinstance(value, dict):
            return self._by_name(value)
        if (vector := cells.to_vector(value)) is None:
            raise InvalidInput("it must be {class: probability}, or a list with one for each class")
        if len(vector) != len(self._listed):
            raise InvalidInput(
                f"it lists {len(vector)} probabilities for {len(self._listed)} classes; "
                "write it as {class: probability}"
            )
        if np.isnan(vector).all():
            return self._by_name({})
        _require_probabilities(vector)
        row = np.zeros(len(self.classes), np.float32)
        row[self._listed], self.met_list = vector / vector.sum(), True
        return row

    def _by_name(self, given: dict[Any, Any]) -> Probabilities:
        """The classes that are not named share what the named ones leave."""
        given = {name: value for name, value in given.items() if value is not None}
        row = np.zeros(len(self.classes), np.float32)
        if not given:
            return row
        if (values := cells.to_vector(list(given.values()))) is None:
            raise InvalidInput("a probability is not a number")
        _require_probabilities(values)
        places = np.array([self._place(name) for name in given])
        known = places >= 0
        if not known.any():
            raise InvalidInput(f"it names none of the classes {listed(self.classes)}")
        row[:] = max(1 - values.sum(), 0) / max(len(row) - known.sum(), 1)
        row[places[known]] = values[known]
        return row / (row.sum() or 1)

    def _place(self, key: Any) -> int:
        if isinstance(key, str) and key in self._places:
            return self._places[key]
        name = cells.to_name(key) or ""
        place = self._places.get(name, self._places.get(spelling(name), -1))
        if place < 0:
            self.unknown.add(name[:60])
        return place


def read_column(
    column: pa.ChunkedArray, meaning: Callable[[Any], Probabilities], classes: int
) -> tuple[Probabilities, dict[int, str]]:
    """[rows, classes], and the reason for each cell that is unusable."""
    matrix = np.zeros((len(column), classes), np.float32)
    faults: dict[int, str] = {}
    # In parts, because Python's objects take many times the column's memory.
    for start in range(0, len(column), size := 2**20 // classes):
        values, rows = cells.distinct(column[start : start + size])
        part, reasons = np.zeros((len(values), classes), np.float32), {}
        for at, value in enumerate(values):
            try:
                part[at] = meaning(value)
            except InvalidInput as error:
                reasons[at] = str(error)
        matrix[start : start + size] = part[rows]
        faulty = np.flatnonzero(np.isin(rows, list(reasons))).tolist()
        faults |= {start + row: reasons[rows[row]] for row in faulty}
    return matrix, faults


def _sorted(classes: list[str]) -> list[str]:
    """As scikit-learn orders the classes, whole numbers by their value."""
    if all(re.fullmatch(r"-?\d{1,18}", name) for name in classes):
        return sorted(classes, key=int)
    return sorted(classes)


def _decoded(text: str) -> Any:
    """JSON, or a dict as Python prints it. Any other text stays as it is."""
    text = text.strip()
    if text.lower() in cells.MISSING_WORDS:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if not text.startswith(("{", "[{")) or len(text) > _LONGEST_LITERAL:
            return text
    try:
        return ast.literal_eval(_NUMPY_NUMBER.sub(r"\1", text))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text


def _is_scored_label(value: Any) -> bool:
    """As a Hugging Face pipeline writes each class."""
    return isinstance(value, dict) and value.keys() >= {"label", "score"}


def _require_probabilities(values: NDArray[np.float64]) -> None:
    if not (fits := (values >= 0) & (values <= 1 + _ROUNDING)).all():
        raise InvalidInput(f"{values[~fits][0]:g} is not a probability from 0 to 1")
    if not values.any():
        raise InvalidInput("its probabilities are all 0")
