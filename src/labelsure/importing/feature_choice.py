"""Decides which of a table's columns are features, and of which type."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from labelsure.datasets import cells, dates
from labelsure.datasets.headers import plain_name
from labelsure.datasets.raw_table import RawTable
from labelsure.datasets.table_features import FeatureColumn, needs_precision

_LABEL_WORDS = re.compile(
    r"(^|_)(labels?|truth|true|gold|annotat[a-z]+|rater|worker|pred|predicted|target|class)"
    r"(\d*$|\d*_)"
)
_ANSWER_WORDS = {"yes", "no", "y", "n", "true", "false", "t", "f", "low", "medium", "high"}
# A column is numeric, or a set of labels, when this share of its values says so.
_MOST = 0.8
_SAMPLE = 20_000


def choose_features(
    raw: RawTable, names: list[str], classes: set[str], *, listed_by_user: bool
) -> list[FeatureColumn]:
    """Type each column, leaving out with a warning those that would mislead a model."""
    features = []
    for name in names:
        column = raw.table[name]
        feature = _typed(name, column, raw)
        fault = None if listed_by_user else _fault(feature, column, classes)
        if fault:
            raw.warnings.append(
                f"The column {name!r} is not used as a feature, because {fault}. "
                "To use it, list it in the mapping's `features`."
            )
        else:
            features.append(feature)
    return features


def _typed(name: str, column: pa.ChunkedArray, raw: RawTable) -> FeatureColumn:
    def numeric(numbers: Any, **facts: Any) -> FeatureColumn:
        precise = needs_precision(np.asarray(numbers, dtype=np.float64)[:, None])
        return FeatureColumn(name=name, type="number", precise=precise, **facts)

    if (plain := cells.plain_numbers(column)) is not None:
        return numeric(plain[:: len(plain) // _SAMPLE + 1])
    top = [cells.to_vector(value) for value in column.drop_null()[:101].to_pylist()]
    vectors = sorted((vector for vector in top if vector is not None), key=len)
    if len(vectors) > len(top) / 2:
        width = len(vectors[len(vectors) // 2])
        precise = needs_precision(np.stack([one for one in vectors if len(one) == width]))
        return FeatureColumn(name=name, type="vector", width=width, precise=precise)
    values, rows = cells.distinct(column)
    texts = [value for value in values if isinstance(value, str)]
    comma = cells.uses_decimal_comma(texts, when_unclear=raw.decimal_comma)
    numbers = [cells.to_number(value, decimal_comma=comma) for value in values]
    unreadable = np.array([number is None for number in numbers])[rows].sum()
    readable = np.isfinite(np.array(numbers, dtype=float))[rows].sum()
    if readable >= _MOST * (readable + unreadable):
        return numeric(numbers, decimal_comma=comma)
    formats = dates.formats_of([text for text in texts if text.lower() not in cells.MISSING_WORDS])
    if len(formats) == 1:
        return numeric([dates.to_days(text, formats[0]) for text in texts], date_format=formats[0])
    if formats:
        raw.warnings.append(
            f"The dates in the column {name!r}, such as {texts[0]!r}, could have the day or the "
            "month first, so they are not read as dates. Write them like 2024-03-01."
        )
    return FeatureColumn(name=name, type="category")


def _fault(feature: FeatureColumn, column: pa.ChunkedArray, classes: set[str]) -> str | None:
    if feature.type == "vector":
        return None
    if _holds_labels(feature.name, column, classes):
        return "it looks like another set of labels"
    if feature.type == "category" and len(cells.distinct(column)[0]) > max(20, 0.9 * len(column)):
        return "nearly every row has a value of its own"
    if feature.type == "number" and _is_counter(column):
        return "it only numbers the rows"
    return None


def _holds_labels(name: str, column: pa.ChunkedArray, classes: set[str]) -> bool:
    if pa.types.is_nested(column.type) or len(column[:1000].unique()) > 3 * len(classes) + 1:
        return False
    known = {label.casefold() for label in classes}
    names = cells.parse(column, lambda value: (cells.to_name(value) or "").casefold())
    given = names[names != ""].tolist()
    in_classes = sum(value in known for value in given) >= _MOST * max(len(given), 1)
    # Any feature may hold 0 and 1, or yes and no. Then only the column's name can tell.
    generic = all(label in _ANSWER_WORDS or cells.to_number(label) is not None for label in known)
    plain = plain_name(name)
    if plain.startswith(("label_", "true_label", "ground_truth")) or plain == "truth":
        return in_classes or len(set(given)) == len(known)
    return in_classes and (not generic or bool(_LABEL_WORDS.search(plain)))


def _is_counter(column: pa.ChunkedArray) -> bool:
    top = cells.plain_numbers(column[:20])
    if top is None or len(top) < 20 or (top != np.floor(top)).any():
        return False
    numbers = cells.plain_numbers(column)
    if numbers is None or np.ptp(numbers) != len(numbers) - 1:
        return False
    return bool((np.diff(np.sort(numbers)) == 1).all())
