"""An item's numbers, categories, dates and embeddings."""

import difflib
import math
import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from labelsure.content.base import (
    Batch,
    Cells,
    Content,
    Incoming,
    Keys,
    Prepared,
    PreviewSize,
    StoredItems,
    Views,
)
from labelsure.datasets.dataset import Manifest, load_matrices, matrix_column
from labelsure.datasets.headers import find_column, plain_name
from labelsure.datasets.keys import MISSING, row_keys
from labelsure.datasets.table_features import (
    FeatureColumn,
    TableValues,
    empty_values,
    precise_places,
    read_features,
    read_instance,
    select,
)
from labelsure.errors import InvalidInput, listed
from labelsure.settings import Settings

# A list of this many numbers is an embedding. In one view it would drown the columns beside it.
_WIDE = 32
# An instance is partial if it has less than this share of the cells that training items have.
_ENOUGH = 0.8
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")


class TableView(BaseModel):
    name: str
    columns: list[str]
    # A `TableEncoder`.
    encoder: dict[str, Any]
    # All but a twentieth of the training items had this many cells filled.
    usual_cells: float = 0


class Table(Content):
    """A batch's values are `TableValues`."""

    kind = "table"
    role = "features"

    features: list[FeatureColumn]
    # Whether it is the items' only content. A row of missing values is then still an item.
    alone: bool
    views: tuple[TableView, ...] = ()

    @classmethod
    def of(cls, manifest: Manifest) -> Self | None:
        if not (features := manifest.features):
            return None
        roles, names = manifest.summary.columns, [feature.name for feature in features]
        return cls(columns=names, features=features, alone=not (roles.text or roles.image))

    def read(self, incoming: Incoming) -> Cells:
        raw = incoming.raw
        found = {own: name for name in self.columns if (own := find_column(raw.table, name))}
        if (
            self.alone
            and found
            and (lacking := [n for n in self.columns if n not in found.values()])
        ):
            raise InvalidInput(f"The file lacks the dataset's feature columns {listed(lacking)}.")
        values, faults = read_features(raw, self.features)
        stored = {
            "numbers": matrix_column(values.numbers, pa.float32()),
            "categories": matrix_column(values.categories, pa.large_string()),
        }
        keys = self._keys(values) if found else np.full(len(raw.table), MISSING)
        return Cells(keys[:, None], _filled(values), stored, found, faults)

    def _keys(self, values: TableValues) -> Keys:
        return np.where(self.alone | _filled(values), row_keys(*values), MISSING)

    def load(self, stored: StoredItems) -> Any:
        values = empty_values(len(stored.rows), self.features)
        load_matrices(stored.folder, stored.rows, values._asdict())
        return values

    def parse(self, instance: Mapping[str, Any], settings: Settings) -> tuple[list[int], Any]:
        given = instance.get("features")
        if isinstance(given, dict):
            self._require_well_named(given)
        values = read_instance(given or {}, self.features)
        has_any = isinstance(given, list) or self.from_row(given or {})
        return self._keys(values).tolist() if has_any else [MISSING], values

    def _require_well_named(self, given: Mapping[str, Any]) -> None:
        """A misspelt column must not pass for a missing one."""
        absent = {plain_name(name): name for name in self.columns if name not in given}
        for name in given.keys() - set(self.columns) if absent else ():
            if meant := difflib.get_close_matches(plain_name(name), absent, 1, cutoff=0.8):
                raise InvalidInput(
                    f"the model has no feature {name[:60]!r}; it may be {absent[meant[0]]!r}"
                )

    def gather(self, values: list[Any]) -> Any:
        return TableValues(*map(np.concatenate, zip(*values, strict=True)))

    def from_row(self, row: Mapping[str, Any]) -> Any:
        return {name: row[name] for name in self.columns if name in row} or None

    def fit(self, batch: Batch, settings: Settings) -> Self:
        from labelsure.models.encoders.table import TableEncoder

        wide = [one for one in self.features if one.width >= _WIDE and len(self.features) > 1]
        narrow = [one for one in self.features if one not in wide]
        views = []
        for name, features in [("table", narrow), *((one.name, [one]) for one in wide)]:
            if features:
                values = select(batch.values, self.features, features)
                encoder = TableEncoder.fit(*values, precise_places(features)).model_dump()
                columns = [feature.name for feature in features]
                counts = _cell_counts(values)
                usual = float(np.quantile(counts[counts > 0], 0.05)) if counts.any() else 0
                views.append(
                    TableView(name=name, columns=columns, encoder=encoder, usual_cells=usual)
                )
        return self.model_copy(update={"views": tuple(views)})

    def prepare(self, batch: Batch, settings: Settings) -> Prepared:
        from labelsure.models.encoders.table import TableEncoder

        def encoded(view: TableView) -> NDArray[np.float32]:
            values = self._values(batch, view)
            rows = TableEncoder(**view.encoder).encode(*values).numpy()
            if not (self.alone and len(self.views) == 1):
                rows[~_filled(values)] = np.nan
            return rows

        def views(_: None) -> Views:
            return {view.name: encoded(view) for view in self.views}

        return Prepared(None, views)

    def partial_views(self, batch: Batch) -> dict[str, NDArray[np.bool_]]:
        return {
            view.name: _cell_counts(self._values(batch, view)) < _ENOUGH * view.usual_cells
            for view in self.views
        }

    def _values(self, batch: Batch, view: TableView) -> TableValues:
        names = set(view.columns)
        return select(batch.values, self.features, [f for f in self.features if f.name in names])

    def preview(
        self, rows: list[dict[str, Any]], keys: Keys, stored: StoredItems, size: PreviewSize
    ) -> list[dict[str, Any]]:
        def pairs(row: dict[str, Any]) -> list[tuple[str, float | str | None]]:
            shown = (feature for feature in self.features if feature.name in row)
            return [(one.name, _as_uploaded(one, row[one.name])) for one in shown]

        return [{"features": pairs(row)} for row in rows]


def _filled(values: TableValues) -> NDArray[np.bool_]:
    has_number = ~np.isnan(np.fmax.reduce(values.numbers, axis=1, initial=np.nan))
    filled: NDArray[np.bool_] = has_number | values.categories.astype(bool).any(1)
    return filled


def _cell_counts(values: TableValues) -> NDArray[np.int64]:
    counts: NDArray[np.int64] = (~np.isnan(values.numbers)).sum(1) + values.categories.astype(
        bool
    ).sum(1)
    return counts


def _as_uploaded(feature: FeatureColumn, text: str | None) -> float | str | None:
    """A number only where nothing is lost by it: not for a date, or for `00501`."""
    is_plain = feature.type == "number" and text and _PLAIN_NUMBER.fullmatch(text)
    if text and is_plain and math.isfinite(float(text)):
        return float(text)
    return text
