"""A stored dataset's content, ready to become a new model's examples."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from labelsure.content import contents_of
from labelsure.content.base import Batch, Content, StoredItems, split_keys
from labelsure.datasets.dataset import load_manifest, load_matrices
from labelsure.store import Store, versions
from labelsure.store.tables import DatasetRow


def load_content(
    store: Store, row: DatasetRow, rows: NDArray[np.int64], *, as_pixels: bool
) -> tuple[list[Content], list[Batch]]:
    """The contents, fitted to these items, and the items' batch of each.

    A network that reads pixels needs no encoder, and reads only the image.
    """
    folder = versions.version_folder(store, row)
    contents = contents_of(load_manifest(folder))
    keys = np.empty((len(rows), sum(content.parts for content in contents)), np.int64)
    load_matrices(folder, rows, {"content_keys": keys})
    items = StoredItems(folder, rows, partial(versions.images, store, row))
    own_keys = split_keys(contents, keys)
    if as_pixels:
        return contents[:1], [Batch(own_keys[0], contents[0].load(items))]
    batches = [Batch(own, one.load(items)) for own, one in zip(own_keys, contents, strict=True)]
    pairs = zip(contents, batches, strict=True)
    return [content.fit(batch, store.settings) for content, batch in pairs], batches
