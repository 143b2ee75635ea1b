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
from labelsure.datasets.sheet import Sheet
from labelsure.errors import InvalidInput, listed


class FeatureColumn(BaseModel):
    name: str
    type: Literal["number", "vector", "category"]
    width: int = 1
    decimal_comma: bool = False
    date_format: str | None = None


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
    sheet: Sheet, features: list[FeatureColumn]
) -> tuple[TableValues, dict[int, str]]:
    """The features' values, and the reason for each row that cannot be used."""
    table = sheet.table
    missing = [feature.name for feature in features if not find_column(table, feature.name)]
    if missing:
        raise InvalidInput(f"The file lacks the dataset's feature columns {listed(missing)}.")
    values = empty_values(len(table), features)
    faults: dict[int, str] = {}
    for feature, at in feature_places(features):
        column = table[find_column(table, feature.name)]
        if feature.type == "category":
            values.categories[:, at] = cells.parse(column, cells.to_name)[:, None]
        elif feature.type == "number":
            values.numbers[:, at] = _finite(_numbers(sheet, feature, column))[:, None]
        else:
            _read_vectors(feature, column, values.numbers[:, at], faults)
    return values, faults


def _numbers(sheet: Sheet, feature: FeatureColumn, column: pa.ChunkedArray) -> NDArray[np.float64]:
    if not feature.decimal_comma and (numbers := cells.plain_numbers(column)) is not None:
        return numbers
    texts = [value for value in cells.distinct(column)[0] if isinstance(value, str)]
    comma = cells.uses_decimal_comma(texts, when_unclear=feature.decimal_comma)
    parsed = cells.parse(column, lambda value: _number(feature, value, comma))
    unreadable = [index for index, number in enumerate(parsed) if number is None]
    if unreadable:
        sheet.warnings.append(
            f"{len(unreadable)} values in the numeric column {feature.name!r} are not numbers and "
            f"count as missing. The first is {column[unreadable[0]].as_py()!r} in row "
            f"{sheet.row_number(unreadable[0])}."
        )
    return parsed.astype(np.float64)


def _read_vectors(
    feature: FeatureColumn,
    column: pa.ChunkedArray,
    out: NDArray[np.float32],
    faults: dict[int, str],
) -> None:
    for start in range(0, len(column), 4096):
        part = column[start : start + 4096]
        regular = pa.types.is_nested(part.type) and not part.null_count
        if regular and pc.all(pc.equal(pc.list_value_length(part), feature.width)).as_py():
            flat = cells.plain_numbers(pc.list_flatten(part))
            if flat is not None:
                out[start : start + len(part)] = _finite(flat).reshape(len(part), -1)
                continue
        for index, value in enumerate(part.to_pylist(), start):
            try:
                out[index] = _value(feature, value)
            except InvalidInput as error:
                faults[index] = str(error)


def read_instance(
    given: Mapping[str, Any] | list[Any], features: list[FeatureColumn]
) -> TableValues:
    """One row sent for scoring, as `{column: value}` or as a flat list in column order."""
    by_name = _name_values(given, features) if isinstance(given, list) else given
    missing = [feature.name for feature in features if feature.name not in by_name]
    if missing:
        raise InvalidInput(f"the features lack {listed(missing)}; send null for a missing value")
    values = empty_values(1, features)
    numbers = np.empty(values.numbers.shape[1])
    for feature, at in feature_places(features):
        if feature.type == "category":
            values.categories[0, at] = cells.to_name(by_name[feature.name])
        else:
            numbers[at] = _value(feature, by_name[feature.name])
    values.numbers[0] = _finite(numbers)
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


def _value(feature: FeatureColumn, value: Any) -> float | NDArray[np.float32]:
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
    return _finite(vector)


def _finite(numbers: NDArray[np.float64]) -> NDArray[np.float32]:
    """One bit pattern for every missing value, and one for zero, so that equal rows hash alike."""
    usable = np.abs(numbers) <= np.finfo(np.float32).max
    return np.where(usable, numbers + 0.0, np.nan).astype(np.float32)


def empty_values(rows: int, features: list[FeatureColumn]) -> TableValues:
    categorical = sum(feature.type == "category" for feature in features)
    numeric = sum(feature.width for feature in features) - categorical
    return TableValues(
        np.full((rows, numeric), np.nan, np.float32), np.full((rows, categorical), None, object)
    )


def feature_places(features: list[FeatureColumn]) -> list[tuple[FeatureColumn, slice]]:
    """Where each feature lies among the numbers or the categories, whatever the columns' order."""
    places, used = [], {True: 0, False: 0}
    for feature in sorted(features, key=lambda feature: feature.name.casefold()):
        start = used[feature.type == "category"]
        used[feature.type == "category"] += feature.width
        places.append((feature, slice(start, start + feature.width)))
    return places
