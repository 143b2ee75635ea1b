"""Images as one tensor. It is mapped from a file, so it need not fit in memory."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelsure.content.base import Batch
from labelsure.datasets.images import decode
from labelsure.datasets.keys import MISSING
from labelsure.models.encoders.pixels import to_pixels, uncropped_side
from labelsure.models.encoders.runtimes import in_threads
from labelsure.models.options import NetworkOptions
from labelsure.models.progress import Progress
from labelsure.settings import Settings


def mapped_pixels(
    images: Batch,
    options: NetworkOptions,
    settings: Settings,
    scratch: Path | None,
    progress: Progress,
) -> Tensor:
    """[items, side, side, 3] bytes, black for a missing image. The file goes with the tensor."""

    def decoded(image: tuple[int, bytes]) -> tuple[int, NDArray[np.uint8]]:
        key, data = image
        whole = decode(data, side=uncropped_side(options), max_pixels=settings.max_pixels)
        return key, to_pixels(whole, options)

    places = defaultdict(list)
    for place, key in enumerate(images.keys[:, 0].tolist()):
        places[key].append(place)
    places.pop(MISSING, None)
    shape = (len(images.keys), options.image_size, options.image_size, 3)
    with tempfile.TemporaryFile(dir=scratch) as file:
        for done, (key, pixels) in enumerate(in_threads(decoded, images.values(list(places)))):
            progress("decoding", done / len(places))
            # Written rather than mapped, because a full disk under a mapping kills the process.
            for place in places[key]:
                file.seek(place * pixels.nbytes)
                file.write(pixels.tobytes())
        file.flush()
        return torch.from_numpy(np.memmap(file, np.uint8, "r+", shape=shape))
