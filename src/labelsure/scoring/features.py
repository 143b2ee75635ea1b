"""Texts and image files to features, and image files to pixels."""

import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsure.datasets.images import decode
from labelsure.models.encoders import source
from labelsure.models.encoders.image import ImageEncoder
from labelsure.models.encoders.pixels import to_pixels, uncropped_side
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.encoders.runtimes import in_threads
from labelsure.models.encoders.text import TextEncoder
from labelsure.models.options import NetworkOptions
from labelsure.settings import Settings

_loading = threading.Lock()


@lru_cache(maxsize=4)
def _encoder(kind: str, name: str, revision: str | None, cache: Path) -> ImageEncoder | TextEncoder:
    return (ImageEncoder if kind == "image" else TextEncoder)(
        source.find(kind, name, revision), cache
    )


def encode(
    contents: Iterable[Any], preprocessing: Preprocessing, settings: Settings
) -> Iterator[NDArray[np.float16]]:
    """Unit vectors for texts, or for images' bytes, in the precision that the cache keeps."""
    assert preprocessing.encoder
    with _loading:
        encoder = _encoder(
            preprocessing.kind, preprocessing.encoder, preprocessing.revision, settings.cache_dir
        )
    if isinstance(encoder, ImageEncoder):
        read = partial(decode, side=encoder.side, max_pixels=settings.max_pixels)
        encoded = encoder.encode(contents, read)
    else:
        encoded = encoder.encode(contents)
    vectors = (np.asarray(vector, np.float32) for vector in encoded)
    return ((vector / np.linalg.norm(vector)).astype(np.float16) for vector in vectors)


def pixels(
    files: Iterable[bytes], options: NetworkOptions, settings: Settings
) -> Iterator[NDArray[np.uint8]]:
    read = partial(decode, side=uncropped_side(options), max_pixels=settings.max_pixels)
    return in_threads(lambda data: to_pixels(read(data), options), files)
