"""What the kinds of content that a pretrained model encodes have in common."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from labelsure.content.base import Content
from labelsure.models.encoders import source

Loaded = TypeVar("Loaded")


class Pretrained(Content):
    encoder: str | None = None
    revision: str | None = None

    def with_encoder(self, name: str) -> Self:
        revision = source.find(self.kind, name).revision
        return self.model_copy(update={"encoder": name, "revision": revision})

    @property
    def cache_key(self) -> str:
        assert self.revision
        return source.cache_key(self.revision)

    def loaded(self, build: Callable[..., Loaded], *arguments: Any) -> Loaded:
        """`build(source, *arguments)` for the encoder's files, kept warm."""
        built: Loaded = _load(build, self.kind, self.encoder, self.revision, *arguments)
        return built


# The condition makes other threads wait for the one that is loading.
@cached(LRUCache(6), condition=threading.Condition())
def _load(build: Callable[..., Any], kind: str, name: str, revision: str, *arguments: Any) -> Any:
    return build(source.find(kind, name, revision), *arguments)


def unit_vectors(encoded: Iterable[Any]) -> Iterator[NDArray[np.float16]]:
    """In the precision that the cache keeps."""
    vectors = (np.asarray(vector, np.float32) for vector in encoded)
    return ((vector / np.linalg.norm(vector)).astype(np.float16) for vector in vectors)


def rows_at(vectors: NDArray[np.float16], places: NDArray[np.int64]) -> NDArray[np.float32]:
    """The vectors at these places, and a row of NaN for -1."""
    rows = vectors[places].astype(np.float32)
    rows[places < 0] = np.nan
    return rows
