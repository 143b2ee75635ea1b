"""Decides whether a column holds numbers, dates, lists of numbers or categories."""

from typing import Any

import numpy as np

from labelsure.datasets import cells, dates
from labelsure.datasets.raw_table import RawTable
from labelsure.datasets.table_features import FeatureColumn, needs_precision

# A column is numeric when this share of its values says so.
_MOST = 0.8
_SAMPLE = 20_000


def feature_type(raw: RawTable, name: str) -> FeatureColumn:
    column = raw.table[name]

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
