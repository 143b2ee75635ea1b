"""Tells from a sample of its values what a column holds."""

import re

import pyarrow as pa

from labelsure.datasets import cells, dates
from labelsure.datasets.images import SUFFIXES

_SAMPLE = 500
_LINK = re.compile(r"([a-z][a-z0-9]*://|www\.|data:|/)\S+")
_JSON = re.compile(r"""\s*(\{\s*(["'].*)?\}|\[\s*([\[{"'].*)?\])\s*""", re.DOTALL)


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


def is_titles(column: pa.ChunkedArray) -> bool:
    """Whether the values are a few words each, and too varied to be categories."""
    values = _sample(column)
    if len(values) <= max(20, 0.3 * len(column[:_SAMPLE].drop_null())):
        return False
    worded = [value for value in values if sum(map(str.isalpha, value)) > len(value) / 2]
    several = sum(len(value.split()) > 1 for value in worded)
    return several > len(values) / 3 and not dates.formats_of(values)


def names_places(column: pa.ChunkedArray) -> bool:
    """Whether the values are files' names or web addresses."""
    values = _sample(column)
    links = sum(bool(_LINK.fullmatch(value.strip())) for value in values)
    return links > len(values) / 2 or names_images(column)


def is_nested(column: pa.ChunkedArray) -> bool:
    """Whether the values are objects or lists, even as JSON text."""
    values = _sample(column)
    nested = sum(bool(_JSON.fullmatch(value)) for value in values)
    return bool(pa.types.is_nested(column.type)) or nested > len(values) / 2


def is_vectors(column: pa.ChunkedArray) -> bool:
    top = column.drop_null()[:5].to_pylist()
    return any(cells.to_vector(value) is not None for value in top)


def mean_words(column: pa.ChunkedArray) -> float:
    values = _sample(column)
    return sum(len(value.split()) for value in values) / max(len(values), 1)


def richness(column: pa.ChunkedArray) -> tuple[float, float]:
    """Orders columns of text: by how distinct they are, in fifths, and then by their length."""
    values, rows = _sample(column), min(len(column), _SAMPLE)
    return round(5 * len(values) / rows), sum(map(len, values)) / max(len(values), 1)
