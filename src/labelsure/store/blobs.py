"""Where files live. All that derives from a dataset is under its folder, and goes with it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labelsure.store.tables import new_id


class Blobs:
    def __init__(self, root: Path) -> None:
        self.root = root / "datasets"
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def dataset(self, dataset_id: str) -> Path:
        return self.root / dataset_id

    def upload(self, dataset_id: str, job_id: str) -> Path:
        return self.dataset(dataset_id) / "uploads" / job_id

    def version(self, dataset_id: str, version: str) -> Path:
        return self.dataset(dataset_id) / "versions" / version

    def features(self, dataset_id: str, encoder_key: str) -> Path:
        return self.dataset(dataset_id) / "features" / encoder_key

    def feature_shards(self, encoder_key: str) -> list[Path]:
        """Every dataset's shards for one encoder."""
        return sorted(self.root.glob(f"*/features/{encoder_key}/*.safetensors"))

    def model(self, dataset_id: str, model_id: str) -> Path:
        return self.dataset(dataset_id) / "models" / model_id


@contextmanager
def creating(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It appears at `target` whole, or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{new_id()}.partial")
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
