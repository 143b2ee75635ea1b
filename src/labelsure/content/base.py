"""What every kind of content can do.

The API and the importer load these files, and must start without torch. So each kind imports its
encoder only in the methods that use it.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from labelsure.datasets.dataset import Manifest
from labelsure.datasets.image_shards import ImageReader
from labelsure.datasets.raw_table import ColumnMapping, RawTable
from labelsure.settings import Settings

Keys = NDArray[np.int64]
# Each is [items, width], with a row of NaN where the content is missing.
Views = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Incoming:
    """A file that is being imported."""

    raw: RawTable
    roles: ColumnMapping
    image_shard: Path
    settings: Settings
    progress: Callable[[float], None]


@dataclass
class Cells:
    """A file's content of one kind."""

    # [rows, parts]: hashes, or MISSING.
    keys: Keys
    # Whether each row holds any.
    filled: NDArray[np.bool_]
    # What the items' file keeps, by column.
    stored: dict[str, Any]
    # The file's columns that were read, and the dataset's name for each.
    columns: dict[str, str]
    # Why a row cannot be used.
    faults: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StoredItems:
    """Some of a dataset's items, in any order."""

    folder: Path
    rows: NDArray[np.int64]
    images: Callable[[], ImageReader]


class Batch(NamedTuple):
    """Items' content of one kind. Only that kind looks inside `values`."""

    keys: Keys
    values: Any


@dataclass(frozen=True)
class EncoderInputs:
    """What a pretrained encoder must turn into vectors. They are cached under their keys."""

    # Names the encoder's weights.
    cache_key: str
    keys: Keys
    # Takes some of the keys, and yields each with its input, in any order.
    read: Callable[[Iterable[int]], Iterator[tuple[int, Any]]]
    encode: Callable[[Iterable[Any]], Iterator[NDArray[np.float16]]]


@dataclass(frozen=True)
class Prepared:
    """A batch that lacks only its encoder's vectors."""

    inputs: EncoderInputs | None
    # Takes the vectors of `inputs.keys`, or None if there are no inputs.
    views: Callable[[Any], Views]


class PreviewSize(NamedTuple):
    side: int
    characters: int
    max_pixels: int


class Content(BaseModel):
    """All of a dataset's columns of one kind. A model's card keeps these fields."""

    kind: ClassVar[str]
    # Its name in a mapping and in an instance.
    role: ClassVar[str]

    columns: list[str]

    @property
    def parts(self) -> int:
        """How many keys an item has for it."""
        return 1

    @classmethod
    @abstractmethod
    def of(cls, manifest: Manifest) -> Self | None:
        """None if the dataset has no such content."""

    @abstractmethod
    def read(self, incoming: Incoming) -> Cells: ...

    @abstractmethod
    def load(self, stored: StoredItems) -> Any:
        """A batch's values."""

    @abstractmethod
    def parse(self, instance: Mapping[str, Any], settings: Settings) -> tuple[list[int], Any]:
        """A scoring request's instance: its keys and its value."""

    @abstractmethod
    def gather(self, values: list[Any]) -> Any:
        """What `parse` gave, as a batch's values."""

    @abstractmethod
    def from_row(self, row: Mapping[str, Any]) -> Any:
        """An instance's field, from a row that has the dataset's columns. None if it has none."""

    @abstractmethod
    def fit(self, batch: Batch, settings: Settings) -> Self:
        """A copy that has settled how to encode, from the training items."""

    @abstractmethod
    def prepare(self, batch: Batch, settings: Settings) -> Prepared: ...

    def partial_views(self, batch: Batch) -> dict[str, NDArray[np.bool_]]:
        """By view, the instances that have much less of it than the training items had."""
        return {}

    @abstractmethod
    def preview(
        self, rows: list[dict[str, Any]], keys: Keys, stored: StoredItems, size: PreviewSize
    ) -> list[dict[str, Any]]:
        """Fields for the reviewer, from each item's row as it was uploaded, cut to `size`."""

    def require_previewable(self, count: int, size: PreviewSize) -> None:
        """Refuse a request for so many previews, if it would cost too much."""


def split_keys(contents: list[Content], keys: Keys) -> list[Keys]:
    """Items' keys for all their content, as each content's own."""
    return np.split(keys, np.cumsum([content.parts for content in contents])[:-1], axis=1)
