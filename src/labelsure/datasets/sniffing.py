"""Tells from a sample of its values what a column holds."""

import pyarrow as pa

from labelsure.datasets import cells, dates
from labelsure.datasets.images import SUFFIXES

_SAMPLE = 500


def _sample(column: pa.ChunkedArray) -> list[str]:
    if not cells.is_text(column.type):
        return []
    values: list[str] = column.slice(0, _SAMPLE).drop_null().unique().to_pylist()
    return values


def names_images(column: pa.ChunkedArray) -> bool:
    values = _sample(column)
    paths = [value.strip().lower() for value in values]
    # A signed link has its signature after the file's name.
    named = [
        path
        for path in paths
        if path.partition("?")[0].endswith(SUFFIXES) or path.endswith(SUFFIXES)
    ]
    return len(named) > len(values) / 2


def is_prose(column: pa.ChunkedArray) -> bool:
    """Whether the values are mostly different from each other, and several words long."""
    values = _sample(column)
    if len(values) <= min(len(column), _SAMPLE) / 10 or cells.plain_numbers(column) is not None:
        return False
    # Chinese, Japanese and Thai put no spaces between words.
    wordy = [
        value
        for value in values
        if (len(value.split()) >= 3 or (len(value) >= 6 and max(value) >= "\u0e00"))
        and cells.to_vector(value) is None
    ]
    return len(wordy) > len(values) / 2 and not dates.formats_of(values)
