"""Reads a dataset's current version from the store."""

from collections.abc import Iterator
from pathlib import Path

from labelsure.datasets.dataset import IMAGE_SHARDS, stored_images
from labelsure.errors import Conflict
from labelsure.store import Store
from labelsure.store.tables import DatasetRow


def version_folder(store: Store, row: DatasetRow) -> Path:
    """A local folder with everything but the images."""
    if row.version is None:
        raise Conflict(row.error or "The dataset is still importing. Ask again when it is ready.")
    return store.blobs.fetch(store.blobs.version(row.id, row.version), skip=IMAGE_SHARDS)


def images(store: Store, row: DatasetRow, keys: set[int]) -> Iterator[tuple[int, bytes]]:
    """The bytes of the images with these keys, each once, in stored order."""
    assert row.version
    remaining = set(keys)
    for shard in store.blobs.listing(store.blobs.version(row.id, row.version)):
        if remaining and shard.match(IMAGE_SHARDS):
            with store.blobs.open(shard) as file:
                for key, data in stored_images(file, remaining):
                    remaining.remove(key)
                    yield key, data
