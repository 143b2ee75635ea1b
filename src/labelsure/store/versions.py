"""Reads a dataset's current version from the store."""

from pathlib import Path

from labelsure.datasets.dataset import IMAGE_SHARDS, PER_UPLOAD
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
    assert row.version
    paths = store.blobs.listing(store.blobs.version(row.id, row.version))
    shards = [store.blobs.open(path) for path in paths if path.match(IMAGE_SHARDS)]
    if not shards:
        raise Conflict("The dataset changed while it was being read. Ask again.")
    return ImageReader(shards)
