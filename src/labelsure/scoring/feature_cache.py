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
from sqlalchemy import select
from torch import Tensor

from labelsure.datasets.dataset import Dataset
from labelsure.models.encoders import source
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.progress import Interrupted, Progress
from labelsure.scoring import features
from labelsure.store import Store, versions
from labelsure.store.tables import DatasetRow, new_id


class FeatureCache:
    """A dataset keeps its own copy of each feature it uses, so deleting it needs no bookkeeping."""

    def __init__(self, store: Store, row: DatasetRow, kind: str, keys: NDArray[np.int64]) -> None:
        self._store, self._row, self._keys = store, row, keys
        name = store.settings.image_encoder if kind == "image" else store.settings.text_encoder
        found = source.find(kind, name)
        self.preprocessing = Preprocessing(kind=kind, encoder=name, revision=found.revision)
        self._folder = store.blobs.features(row.id, found.key)
        self._vectors: dict[int, NDArray[np.float16]] = {}
        self.missing = set(keys.tolist())
        with store.database.reading() as session:
            datasets = session.execute(select(DatasetRow.id, DatasetRow.summary)).all()
        others = [id_ for id_, facts in datasets if facts.get("kind") == kind and id_ != row.id]
        for dataset_id in (row.id, *others):
            folder = store.blobs.features(dataset_id, found.key)
            for shard in store.blobs.listing(folder) if self.missing else []:
                # Another dataset may be deleted at any moment.
                with suppress(FileNotFoundError):
                    self._take_from(store.blobs.fetch(shard))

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
            with self._store.blobs.creating(self._folder / f"{new_id()}.safetensors") as path:
                save_file(tensors, path)
        self._vectors |= vectors
        self.missing -= vectors.keys()

    def fill(self, dataset: Dataset, progress: Progress) -> None:
        """Encode what is missing."""
        if not (total := len(self.missing)):
            return
        keyed, contents = itertools.tee(self._contents(dataset))
        settings = self._store.settings
        vectors = features.encode((c for _, c in contents), self.preprocessing, settings)
        progress("encoding", 0)
        shard = {}
        try:
            for done, ((key, _), vector) in enumerate(zip(keyed, vectors, strict=True), start=1):
                shard[key] = vector
                if len(shard) == settings.shard_items or done == total:
                    self._add(shard, save=True)
                    shard = {}
                progress("encoding", done / total)
        except Interrupted:
            self._add(shard, save=bool(shard))
            raise

    def features(self) -> Tensor:
        """Those of all the keys, once none is missing."""
        vectors = np.stack([self._vectors[key] for key in self._keys.tolist()])
        return torch.from_numpy(vectors).float()

    def _contents(self, dataset: Dataset) -> Iterator[tuple[int, Any]]:
        if self.preprocessing.kind == "image":
            return versions.images(self._store, self._row).read(list(self.missing))
        texts = dict(zip(*dataset.items.select(["key", "text"]).to_pydict().values(), strict=True))
        return ((key, texts[key]) for key in sorted(self.missing))
