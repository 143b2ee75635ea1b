"""Deep networks through the service: Fashion-MNIST with 60% cyclic noise and 10% trusted."""

import gzip
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from benchmarks import noise
from labelsure.cli.embedded import running_service

ITEMS, UNSEEN = 5000, 2000


def _png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def main(folder: Path, methods: str = "pdlc,cross-entropy", seed: int = 0) -> None:
    """FOLDER has Fashion-MNIST's gzipped files, as Debian's dataset-fashion-mnist installs them."""

    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    count, random = ITEMS + UNSEEN, np.random.default_rng(seed)
    truth = read("train-labels-idx1-ubyte.gz", 8)[:count].astype(np.int64)
    pictures = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[:count]
    gold, unseen = np.arange(count) < ITEMS // 10, np.arange(count) >= ITEMS
    columns = {
        "id": np.arange(count),
        "image": [_png(picture) for picture in pictures],
        "label": np.ma.array(noise.cyclic(truth, 0.6, random), mask=gold | unseen),
        "trusted_label": np.ma.array(truth, mask=~gold),
    }
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_service(Path(scratch), quiet=True) as (client, _),
    ):
        dataset_id = client.upload(columns)
        for method in methods.split(","):
            start = time.monotonic()
            job = {"method": method, "network": "resnet-32", "epochs": 12, "folds": 1, "seed": seed}
            scores = client.scores_table(client.train(dataset_id, **job))
            order = np.argsort(np.asarray(scores["id"]).astype(int))
            right = np.asarray(scores["prediction"]).astype(int)[order] == truth
            print(
                f"{method}: {right[~gold & ~unseen].mean():.1%} of the noisy items and "
                f"{right[unseen].mean():.1%} of unseen ones, in {time.monotonic() - start:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
