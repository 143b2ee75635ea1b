"""An item's key is a hash of its content. Folds, ties and the feature cache follow it."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsure.datasets.cells import to_text


def key_of(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def clean_text(value: Any) -> str | None:
    """A text as it is hashed and encoded: line ends, spacing and accents' forms don't count."""
    text = to_text(value)
    return " ".join(unicodedata.normalize("NFC", text).split()) if text else None


def text_keys(texts: Iterable[str | None]) -> NDArray[np.int64]:
    return np.array([key_of((text or "").encode()) for text in texts], dtype=np.int64)


def row_keys(numbers: NDArray[np.float32], categories: NDArray[np.object_]) -> NDArray[np.int64]:
    rows = zip(numbers, categories.tolist(), strict=True)
    return np.array([key_of(row.tobytes() + repr(names).encode()) for row, names in rows], np.int64)
