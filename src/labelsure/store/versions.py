"""Reads a dataset's current version from the store."""

from pathlib import Path
from typing import BinaryIO

from labelsure.datasets.dataset import IMAGE_SHARDS, ORIGINALS, PER_UPLOAD
from labelsure.datasets.image_shards import ImageReader
from labelsure.errors import Conflict
from labelsure.store import Store
from labelsure.store.tables import DatasetRow


def version_folder(store: Store, row: DatasetRow) -> Path:
    """A local folder with everything but the images and the original rows."""
    if row.version is None:
        raise Conflict(row.error or "The dataset is still importing. Ask again when it is ready.")
    return store.blobs.fetch(store.blobs.version(row.id, row.version), skip=PER_UPLOAD)


def images(store: Store, row: DatasetRow) -> ImageReader:
    return ImageReader(_opened(store, row, IMAGE_SHARDS))


def originals(store: Store, row: DatasetRow) -> list[BinaryIO]:
    return _opened(store, row, ORIGINALS)


def _opened(store: Store, row: DatasetRow, pattern: str) -> list[BinaryIO]:
    assert row.version
    paths = store.blobs.listing(store.blobs.version(row.id, row.version))
    if not (files := [store.blobs.open(path) for path in paths if path.match(pattern)]):
        raise Conflict("The dataset changed while it was being read. Ask again.")
    return files
