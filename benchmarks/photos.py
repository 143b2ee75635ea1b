"""12-megapixel JPEGs: our decoding beside plain open-and-resize, and its overlap with encoding."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks.throughput import seconds
from labelsure.client import Client
from labelsure.datasets.images import decode
from labelsure.models.encoders.image import DINOV2_SIDE, square

SIZE = (4000, 3000)
TIMED_SINGLY = 20


def make(count: int) -> list[bytes]:
    """scikit-learn's two photographs, enlarged and given a sensor's grain. Each file differs."""
    grain = np.random.default_rng(0).integers(-6, 7, (*SIZE[::-1], 3), np.int16)
    enlarged = (Image.fromarray(one).resize(SIZE) for one in load_sample_images().images)
    files = []
    for photo in enlarged:
        grainy = Image.fromarray((np.asarray(photo) + grain).clip(0, 255).astype(np.uint8))
        grainy.save(file := io.BytesIO(), "JPEG", quality=90)
        files.append(file.getvalue())
    return [files[at % 2] + str(at).encode() for at in range(count)]


def race(client: Client, count: int) -> Iterator[dict[str, Any]]:
    files = make(count + 4)

    def through_service(images: list[bytes]) -> None:
        labels = np.arange(len(images)) % 2
        client.train(client.upload({"image": images, "label": labels}))

    read = partial(decode, side=DINOV2_SIDE, max_pixels=SIZE[0] * SIZE[1])
    decoders = {
        "open and resize": lambda data: Image.open(io.BytesIO(data)).resize((DINOV2_SIDE,) * 2),
        "our decoder": lambda data: square(read(data), DINOV2_SIDE),
    }
    for name, decoder in decoders.items():
        times = [seconds(decoder, data) for data in files[:TIMED_SINGLY]]
        yield {"case": name, "ms an image": 1000 * np.mean(times)}
    through_service(files[count:])
    yield {
        "case": "upload to model",
        "ms an image": 1000 * seconds(through_service, files[:count]) / count,
    }
