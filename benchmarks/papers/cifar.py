"""CIFAR-10 and CIFAR-100, as frozen features or as pixels."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.noise import Classes

HELD_OUT = 10_000


@dataclass(frozen=True)
class Split:
    inputs: np.ndarray
    truth: Classes

    def __getitem__(self, rows: slice) -> "Split":
        return Split(self.inputs[rows], self.truth[rows])


def load(data: Path, classes: int, *, pixels: bool) -> tuple[Split, Split]:
    """The training and test items. CIFAR-100 has no test file, so its last items are held out."""
    folder = data / f"cifar{classes}n"
    train = _split(folder, "train", pixels)
    if classes == 100:
        return train[:-HELD_OUT], train[-HELD_OUT:]
    return train, _split(folder, "test", pixels)


def _split(folder: Path, name: str, pixels: bool) -> Split:
    table = pq.read_table(folder / f"{name}.parquet")
    truth = np.unique(table["truth"].to_numpy(), return_inverse=True)[1]
    if not pixels:
        stored = np.load(folder / f"{name}-features.npz")
        return Split((stored["values"] * stored["scale"]).astype(np.float32), truth)
    rows = pq.read_table(sorted(folder.glob(f"{name}-images*.parquet"))).to_pylist()
    files = {row["id"]: io.BytesIO(row["image"]["bytes"]) for row in rows}
    pictures = (Image.open(files[own]).convert("RGB") for own in table["id"].to_pylist())
    return Split(np.stack([np.asarray(picture) for picture in pictures]), truth)
