"""What every reader returns: the file's rows as they stand, not yet validated."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict


class ColumnMapping(BaseModel):
    """Which column plays which role. A role that is left out is found by its usual names."""

    model_config = ConfigDict(extra="forbid")

    id: str | None = None
    # In a list, the first is the main text.
    text: str | list[str] | None = None
    image: str | None = None
    label: str | None = None
    annotator: str | None = None
    annotator_confidence: str | None = None
    trusted_label: str | None = None
    split: str | None = None
    # Second opinions: another model's `{class: probability}`, or its bare class.
    pred_probs: str | None = None
    predicted_label: str | None = None
    # A wide table's columns of labels, each named after its annotator.
    annotators: list[str] | None = None
    features: list[str] | None = None
    ignore: list[str] = []
    # Which of a workbook's sheets to read.
    sheet: str | None = None
    # Why each of the other columns plays no part. In a mapping, they are ignored.
    unused: dict[str, str] = {}

    @property
    def texts(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else self.text or []

    def set_texts(self, columns: list[str]) -> None:
        columns = list(dict.fromkeys(columns))
        self.text = columns if len(columns) > 1 else next(iter(columns), None)

    @property
    def names_content(self) -> bool:
        return bool(self.text or self.image or self.features)


class Reject(BaseModel):
    """A row or file that was left out."""

    row: int | None = None
    file: str | None = None
    id: str | None = None
    reason: str


class ImageFile(NamedTuple):
    path: str | None
    read: Callable[[], bytes]


@dataclass
class RawTable:
    table: pa.Table
    # Each row's number as an editor shows it, for messages.
    rows: NDArray[np.int64] | None = None
    # Each row's place among the file's data rows, from 0, for when there is no id column.
    positions: NDArray[np.int64] | None = None
    rejects: list[Reject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The classes that the format declares for a column.
    class_names: dict[str, list[str]] = field(default_factory=dict)
    # Roles that the format itself fixes.
    mapping: ColumnMapping = field(default_factory=ColumnMapping)
    # Given the image column's name, yields one image a row, or None where the cell is empty.
    image_files: Callable[[str], Iterable[ImageFile | None]] | None = None
    # Whether the images are in the table's own file.
    embedded_images: bool = False
    # The name that Label Studio's config gives the content.
    object_tag: str | None = None
    # Whether 1,234 is more likely a fraction than a thousand.
    decimal_comma: bool = False

    def row_number(self, index: int) -> int | None:
        return None if self.rows is None else int(self.rows[index])
