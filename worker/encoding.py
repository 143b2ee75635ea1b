"""A dataset's features. Each distinct text or image is encoded once, whichever dataset it is in."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from torch import Tensor

from labelsure.bridge import features
from labelsure.datasets.dataset import Dataset, stored_images
from labelsure.models.encoders import source
from labelsure.models.model import Preprocessing
from labelsure.models.progress import Progress
from labelsure.store import Store, blobs
from labelsure.store.tables import new_id

SHARD_ITEMS = 2048


class FeatureCache:
    """A dataset keeps its own copy of each feature it uses, so deleting it needs no bookkeeping."""

    def __init__(self, store: Store, dataset_id: str, kind: str, keys: NDArray[np.int64]) -> None:
        self._settings, self._keys = store.settings, keys
        name = store.settings.image_encoder if kind == "image" else store.settings.text_encoder
        found = source.find(kind, name)
        self.preprocessing = Preprocessing(kind=kind, encoder=name, revision=found.revision)
        self._folder = store.blobs.features(dataset_id, found.key)
        self._vectors: dict[int, NDArray[np.float16]] = {}
        self.missing = set(keys.tolist())
        shards = store.blobs.feature_shards(found.key)
        for shard in sorted(shards, key=lambda shard: shard.parent != self._folder):
            # Another dataset may be deleted at any moment.
            with suppress(FileNotFoundError):
                self._take_from(shard)

    def _take_from(self, shard: Path) -> None:
        if not self.missing:
            return
        with safe_open(shard, "numpy") as file:
            keys = file.get_tensor("keys").tolist()
            if self.missing.isdisjoint(keys):
                return
            pairs = zip(keys, file.get_tensor("vectors"), strict=True)
            found = {key: vector for key, vector in pairs if key in self.missing}
        self._add(found, save=shard.parent != self._folder)

    def _add(self, vectors: dict[int, NDArray[np.float16]], *, save: bool) -> None:
        if save:
            tensors = {"keys": np.array(list(vectors)), "vectors": np.stack(list(vectors.values()))}
            with blobs.creating(self._folder / f"{new_id()}.safetensors") as path:
                save_file(tensors, path)
        self._vectors |= vectors
        self.missing -= vectors.keys()

    def complete(self, dataset: Dataset, folder: Path, progress: Progress) -> Tensor:
        """Encode what is missing, and return the features of all the keys."""
        if total := len(self.missing):
            keyed, contents = itertools.tee(self._contents(dataset, folder))
            vectors = features.encode((c for _, c in contents), self.preprocessing, self._settings)
            progress("encoding", 0)
            shard = {}
            for done, ((key, _), vector) in enumerate(zip(keyed, vectors, strict=True), start=1):
                shard[key] = vector
                if len(shard) == SHARD_ITEMS or done == total:
                    self._add(shard, save=True)
                    shard = {}
                progress("encoding", done / total)
        return torch.tensor(np.stack([self._vectors[key] for key in self._keys.tolist()])).float()

    def _contents(self, dataset: Dataset, folder: Path) -> Iterator[tuple[int, Any]]:
        if self.preprocessing.kind == "image":
            return stored_images(folder, self.missing)
        texts = dict(zip(*dataset.items.select(["key", "text"]).to_pydict().values(), strict=True))
        return ((key, texts[key]) for key in sorted(self.missing))
