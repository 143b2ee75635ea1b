"""Keys are hashes of content. Folds, copies and the feature cache follow them."""

import hashlib
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsure.datasets.cells import to_text

# In place of the key of content that an item lacks.
MISSING = -1


def key_of(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def clean_text(value: Any) -> str | None:
    """A text as it is hashed and encoded: line ends, spacing and accents' forms don't count."""
    text = to_text(value)
    return " ".join(unicodedata.normalize("NFC", text).split()) if text else None


def text_key(text: str | None) -> int:
    return key_of(text.encode()) if text else MISSING


def main_keys(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """From [items, parts] keys, each item's first that is not missing. Folds follow it."""
    return np.take_along_axis(keys, (keys != MISSING).argmax(1)[:, None], 1)[:, 0]


def whole_keys(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """From [items, parts] keys, one that only exact copies share."""
    whole = main_keys(keys)
    others = np.flatnonzero((keys[:, 1:] != MISSING).any(1))
    whole[others] = [key_of(row.tobytes()) for row in keys[others].astype("<i8")]
    return whole


def row_keys(numbers: NDArray[np.float32], categories: NDArray[np.object_]) -> NDArray[np.int64]:
    rows = zip(numbers, categories.tolist(), strict=True)
    return np.array([key_of(row.tobytes() + repr(names).encode()) for row, names in rows], np.int64)
