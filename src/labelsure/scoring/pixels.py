"""A dataset's images as one tensor. It is mapped from a file, so it need not fit in memory."""

import itertools
import tempfile
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from labelsure.models.options import NetworkOptions
from labelsure.models.progress import Progress
from labelsure.scoring import features
from labelsure.store import Store, versions
from labelsure.store.tables import DatasetRow


def mapped_pixels(
    store: Store, row: DatasetRow, keys: list[int], options: NetworkOptions, progress: Progress
) -> Tensor:
    """[items, side, side, 3] bytes. The file has no name, and goes when the tensor does."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    keyed, contents = itertools.tee(versions.images(store, row).read(places))
    decoded = features.pixels((data for _, data in contents), options, store.settings)
    with tempfile.TemporaryFile(dir=store.settings.data_dir) as file:
        for done, ((key, _), pixels) in enumerate(zip(keyed, decoded, strict=True)):
            progress("decoding", done / len(places))
            # Written rather than mapped, because a full disk under a mapping kills the process.
            for place in places[key]:
                file.seek(place * pixels.nbytes)
                file.write(pixels.tobytes())
        file.flush()
        return torch.from_numpy(np.memmap(file, np.uint8, "r+", shape=(len(keys), *pixels.shape)))
