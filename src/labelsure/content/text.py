"""An item's texts, one a column."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelsure.content.base import (
    Batch,
    Cells,
    EncoderInputs,
    Incoming,
    Keys,
    Prepared,
    PreviewSize,
    StoredItems,
    Views,
)
from labelsure.content.pretrained import Pretrained, rows_at, unit_vectors
from labelsure.datasets import cells
from labelsure.datasets.dataset import Manifest, load_matrices, matrix_column
from labelsure.datasets.headers import find_column
from labelsure.datasets.keys import clean_text, text_key
from labelsure.errors import InvalidInput, listed
from labelsure.models.encoders.windows import MOST_WINDOWS, Windows
from labelsure.settings import Settings

# A column is long if this share of its texts need several windows.
_LONG_SHARE = 0.1
_SAMPLE = 1000
# Pairs grow with the square of the columns, so only this many are related to each other.
MOST_RELATED = 3


class Text(Pretrained):
    """The first column is the main text. A batch's values are [items, columns] strings or None.

    A text's view is the mean of its windows' vectors. A mean blurs what one passage says, so a
    column of long texts also has views of their openings and their endings. A label may be about
    how two texts relate, so each pair of columns has views of that.
    """

    kind = "text"
    role = "text"

    most_windows: int = MOST_WINDOWS
    long_columns: tuple[str, ...] = ()

    @property
    def parts(self) -> int:
        return len(self.columns)

    @classmethod
    def of(cls, manifest: Manifest) -> Self | None:
        columns = manifest.summary.columns.texts
        return cls(columns=columns) if columns else None

    def read(self, incoming: Incoming) -> Cells:
        table, longest = incoming.raw.table, incoming.settings.max_text_length
        # A column is found by its name, and the rest are paired in order.
        named = {find_column(table, name): name for name in self.columns}
        found = {own: named[own] for own in incoming.roles.texts if own in named}
        others = [own for own in incoming.roles.texts if own not in found]
        found |= zip(others, [n for n in self.columns if n not in found.values()], strict=False)
        texts = np.full((len(table), self.parts), None, object)
        for own, name in found.items():
            texts[:, self.columns.index(name)] = cells.parse(table[own], clean_text)
        faults = {
            at // self.parts: f"its text has {len(text):,} characters, over the limit of "
            f"{longest:,} (LABELSURE_MAX_TEXT_LENGTH)"
            for at, text in enumerate(texts.flat)
            if text and len(text) > longest
        }
        keys = np.fromiter(map(text_key, texts.flat), np.int64).reshape(texts.shape)
        stored = {"texts": matrix_column(texts, pa.large_string())}
        return Cells(keys, np.asarray(texts.astype(bool).any(1)), stored, found, faults)

    def load(self, stored: StoredItems) -> Any:
        texts = np.empty((len(stored.rows), self.parts), object)
        load_matrices(stored.folder, stored.rows, {"texts": texts})
        return texts

    def parse(self, instance: Mapping[str, Any], settings: Settings) -> tuple[list[int], Any]:
        given = instance.get("text") or {}
        given = {self.columns[0]: given} if isinstance(given, str) else given
        if unknown := [name for name in given if name not in self.columns]:
            raise InvalidInput(
                f"`text` names {listed(unknown)}, and the model's texts are {listed(self.columns)}"
            )
        # A whole row may be sent as `features`.
        if isinstance(row := instance.get("features"), dict):
            given = row | given
        texts = [clean_text(given.get(name)) for name in self.columns]
        return list(map(text_key, texts)), texts

    def gather(self, values: list[Any]) -> Any:
        return np.array(values, object)

    def from_row(self, row: Mapping[str, Any]) -> Any:
        return {name: cells.to_text(row[name]) for name in self.columns if name in row} or None

    def fit(self, batch: Batch, settings: Settings) -> Self:
        fitted = self.with_encoder(settings.text_encoder)
        for name, keys, texts in zip(self.columns, batch.keys.T, batch.values.T, strict=True):
            # The lowest keys are a sample that does not depend on the items' order.
            sample = [
                text for text in texts[np.unique(keys, return_index=True)[1][:_SAMPLE]] if text
            ]
            cuts = fitted.loaded(Windows).cut(sample, most=2)
            if sum(len(cut.windows) > 1 for cut in cuts) > _LONG_SHARE * len(sample):
                fitted.long_columns = (*fitted.long_columns, name)
        return fitted

    def prepare(self, batch: Batch, settings: Settings) -> Prepared:
        from labelsure.models.encoders.text import TextEncoder

        def encode(texts: Iterable[str]) -> Iterator[Any]:
            return unit_vectors(self.loaded(TextEncoder, settings.cache_dir).encode(texts))

        # Each passage is encoded as a text of its own, and a short text is its only passage.
        passages: dict[str, int] = {}
        places: dict[str, list[list[int]]] = {}
        for name, texts in zip(self.columns, batch.values.T, strict=True):
            for view, each_item in self._passages(name, texts).items():
                places[view] = [
                    [passages.setdefault(passage, len(passages)) for passage in own]
                    for own in each_item
                ]
        # With no text at all, any text's vector gives the views their width.
        by_key = {text_key(passage): passage for passage in passages or ["."]}

        def views(vectors: NDArray[np.float16]) -> Views:
            found = {view: _means(vectors, each_item) for view, each_item in places.items()}
            for first, second in itertools.combinations(self.columns[:MOST_RELATED], 2):
                relations = _relations(found[first], found[second])
                found |= {f"{first}, {second} ({how})": view for how, view in relations.items()}
            return found

        def read(keys: Iterable[int]) -> Iterator[tuple[int, str]]:
            return ((key, by_key[key]) for key in keys)

        inputs = EncoderInputs(self.cache_key, np.array(list(by_key), np.int64), read, encode)
        return Prepared(inputs, views)

    def _passages(self, name: str, texts: NDArray[np.object_]) -> dict[str, list[list[str]]]:
        """For each of a column's views, each item's passages."""
        cuts = self.loaded(Windows).cut(texts.tolist(), self.most_windows)
        views = {name: [cut.windows for cut in cuts]}
        if name in self.long_columns:
            views[f"{name} (opening)"] = [cut.opening for cut in cuts]
            views[f"{name} (ending)"] = [cut.ending for cut in cuts]
        return views

    def preview(
        self, rows: list[dict[str, Any]], keys: Keys, stored: StoredItems, size: PreviewSize
    ) -> list[dict[str, Any]]:
        texts = (clean_text(row.get(self.columns[0])) for row in rows)
        return [{"text": text} for text in texts]


def _relations(first: NDArray[np.float32], second: NDArray[np.float32]) -> Views:
    """Of unit vectors. The difference keeps the pair's order, which entailment depends on."""
    return {
        "difference": first - second,
        "distance": np.abs(first - second),
        "similarity": (first * second).sum(1, keepdims=True),
    }


def _means(vectors: NDArray[np.float16], places: list[list[int]]) -> NDArray[np.float32]:
    """For each item, the mean of the vectors at its places, at unit length."""
    rows = rows_at(vectors, np.array([own[0] if own else -1 for own in places]))
    for item, own in enumerate(places):
        if len(own) > 1:
            total = vectors[own].sum(0, dtype=np.float32)
            rows[item] = total / np.linalg.norm(total)
    return rows
