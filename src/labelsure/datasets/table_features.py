"""A table's features, as numbers and categories."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel

from labelsure.datasets import cells, dates
from labelsure.datasets.headers import find_column
from labelsure.datasets.raw_table import RawTable
from labelsure.errors import InvalidInput

_LARGEST = float(np.finfo(np.float32).max)
# Values this large, or this many times their spread, leave their differences 12 bits or fewer.
_OFFSET = 2**12


class FeatureColumn(BaseModel):
    name: str
    type: Literal["number", "vector", "category"]
    width: int = 1
    decimal_comma: bool = False
    date_format: str | None = None
    # Single precision would blur its values, as it does timestamps. Each then takes two places
    # among the numbers: the rounded value, and what the rounding left over.
    precise: bool = False


class Place(NamedTuple):
    """Where a feature lies among the numbers or the categories."""

    feature: FeatureColumn
    values: slice
    remainders: slice


class TableValues(NamedTuple):
    numbers: NDArray[np.float32]  # [rows, numeric width], NaN where missing
    categories: NDArray[np.object_]  # [rows, categorical columns], None where missing


def _number(feature: FeatureColumn, value: Any, decimal_comma: bool) -> float | None:
    if feature.date_format and isinstance(value, str):
        days = dates.to_days(value, feature.date_format)
        if days is not None:
            return days
    return cells.to_number(value, decimal_comma=decimal_comma)


def read_features(
    raw: RawTable, features: list[FeatureColumn]
) -> tuple[TableValues, dict[int, str]]:
    """The values, missing where the file lacks a column, and each unusable row's fault."""
    table = raw.table
    values = empty_values(len(table), features)
    faults: dict[int, str] = {}
    for place in feature_places(features):
        feature = place.feature
        if not (name := find_column(table, feature.name)):
            continue
        column = table[name]
        if feature.type == "category":
            values.categories[:, place.values] = cells.parse(column, cells.to_name)[:, None]
        elif feature.type == "number":
            _put(values.numbers, place, _numbers(raw, feature, column)[:, None])
        else:
            _read_vectors(place, column, values.numbers, faults)
    return values, faults


def _numbers(raw: RawTable, feature: FeatureColumn, column: pa.ChunkedArray) -> NDArray[np.float64]:
    if not feature.decimal_comma and (numbers := cells.plain_numbers(column)) is not None:
        return numbers
    texts = [value for value in cells.distinct(column)[0] if isinstance(value, str)]
    comma = cells.uses_decimal_comma(texts, when_unclear=feature.decimal_comma)
    parsed = cells.parse(column, lambda value: _number(feature, value, comma))
    unreadable = [index for index, number in enumerate(parsed) if number is None]
    if unreadable:
        raw.warnings.append(
            f"{len(unreadable)} values in the numeric column {feature.name!r} are not numbers and "
            f"count as missing. The first is {column[unreadable[0]].as_py()!r} in row "
            f"{raw.row_number(unreadable[0])}."
        )
    return parsed.astype(np.float64)


def _read_vectors(
    place: Place, column: pa.ChunkedArray, out: NDArray[np.float32], faults: dict[int, str]
) -> None:
    feature = place.feature
    for start in range(0, len(column), 4096):
        part = column[start : start + 4096]
        regular = pa.types.is_nested(part.type) and not part.null_count
        if regular and pc.all(pc.equal(pc.list_value_length(part), feature.width)).as_py():
            flat = cells.plain_numbers(pc.list_flatten(part))
            if flat is not None:
                _put(out[start : start + len(part)], place, flat.reshape(len(part), -1))
                continue
        for index, value in enumerate(part.to_pylist(), start):
            try:
                _put(out[index], place, _value(feature, value))
            except InvalidInput as error:
                faults[index] = str(error)


def read_instance(
    given: Mapping[str, Any] | list[Any], features: list[FeatureColumn]
) -> TableValues:
    """One row sent for scoring, as `{column: value}` or as a flat list in column order."""
    by_name = _name_values(given, features) if isinstance(given, list) else given
    values = empty_values(1, features)
    for place in feature_places(features):
        value = by_name.get(place.feature.name)
        if place.feature.type == "category":
            values.categories[0, place.values] = cells.to_name(value)
        else:
            _put(values.numbers, place, _value(place.feature, value))
    return values


def _name_values(given: list[Any], features: list[FeatureColumn]) -> dict[str, Any]:
    width = sum(feature.width for feature in features)
    if len(given) != width:
        raise InvalidInput(f"the model takes {width} features, and the list has {len(given)}")
    by_name, start = {}, 0
    for feature in features:
        part = given[start : start + feature.width]
        by_name[feature.name] = part if feature.type == "vector" else part[0]
        start += feature.width
    return by_name


def _value(feature: FeatureColumn, value: Any) -> float | NDArray[np.float64]:
    if value is None:
        return np.nan
    if feature.type == "number":
        comma = feature.decimal_comma and isinstance(value, str) and "," in value
        number = _number(feature, value, comma)
        if number is None:
            raise InvalidInput(f"{feature.name!r} must be a number, not {str(value)[:60]!r}")
        return number
    vector = cells.to_vector(value)
    if vector is None or len(vector) != feature.width:
        raise InvalidInput(f"{feature.name!r} must be a list of {feature.width} numbers")
    return vector


def _put(out: NDArray[np.float32], place: Place, numbers: float | NDArray[np.float64]) -> None:
    out[..., place.values] = rounded = _single(numbers)
    if place.feature.precise:
        out[..., place.remainders] = _single(np.subtract(numbers, rounded, dtype=np.float64))


def _single(numbers: float | NDArray[np.float64]) -> NDArray[np.float32]:
    """One bit pattern for every missing value, and one for zero, so that equal rows hash alike."""
    usable = np.abs(numbers, dtype=np.float64) <= _LARGEST
    return np.where(usable, numbers + 0.0, np.nan).astype(np.float32)


def needs_precision(numbers: NDArray[np.float64]) -> bool:
    """Whether single precision, with its 24 bits, would blur a column of [rows, width] values."""
    if not (usable := np.abs(numbers) <= _LARGEST).any():
        return False
    sample = np.where(usable, numbers, np.nan)[:, usable.any(0)]
    largest = np.nanmax(np.abs(sample), 0)
    spread = np.nanmax(sample, 0) - np.nanmin(sample, 0)
    is_rounded = (np.abs(sample - sample.astype(np.float32)) > 0).any(0)
    has_offset = (largest >= _OFFSET) | ((spread > 0) & (largest > _OFFSET * spread))
    return bool(((largest >= 2**24) | (is_rounded & has_offset)).any())


def empty_values(rows: int, features: list[FeatureColumn]) -> TableValues:
    categorical = sum(feature.type == "category" for feature in features)
    numeric = sum(feature.width * (1 + feature.precise) for feature in features) - categorical
    return TableValues(
        np.full((rows, numeric), np.nan, np.float32), np.full((rows, categorical), None, object)
    )


def feature_places(features: list[FeatureColumn]) -> list[Place]:
    """They do not depend on the columns' order. The remainders follow all the rounded numbers."""
    places, used = [], {True: 0, False: 0}
    end = sum(feature.width for feature in features if feature.type != "category")
    for feature in sorted(features, key=lambda feature: feature.name.casefold()):
        start = used[feature.type == "category"]
        used[feature.type == "category"] += feature.width
        remainders = slice(end, end := end + feature.width * feature.precise)
        places.append(Place(feature, slice(start, start + feature.width), remainders))
    return places


def precise_places(features: list[FeatureColumn]) -> list[int]:
    """The places of the numbers that have remainders, in the remainders' order."""
    precise = (place.values for place in feature_places(features) if place.feature.precise)
    return [at for values in precise for at in range(values.start, values.stop)]


def select(
    values: TableValues, features: list[FeatureColumn], chosen: list[FeatureColumn]
) -> TableValues:
    """The values of some of the features, laid out as if there were no others."""
    names = {feature.name for feature in chosen}
    places = [place for place in feature_places(features) if place.feature.name in names]
    numeric = [place for place in places if place.feature.type != "category"]
    numbers = [place.values for place in numeric] + [place.remainders for place in numeric]
    categories = [place.values for place in places if place.feature.type == "category"]
    return TableValues(_columns(values.numbers, numbers), _columns(values.categories, categories))


def _columns(matrix: np.ndarray, parts: list[slice]) -> np.ndarray:
    """Adjacent columns are not copied."""
    places = [at for part in parts for at in range(part.start, part.stop)]
    is_run = places and places[-1] - places[0] == len(places) - 1
    return matrix[:, places[0] : places[-1] + 1] if is_run else matrix[:, places]
