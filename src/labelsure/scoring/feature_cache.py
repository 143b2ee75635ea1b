"""A dataset's features. Each distinct text or image is encoded once, whichever dataset it is in."""

import itertools
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from sqlalchemy import select

from labelsure.content.base import EncoderInputs
from labelsure.models.progress import Interrupted, Progress
from labelsure.store import Store
from labelsure.store.tables import DatasetRow, new_id


class FeatureCache:
    """A dataset keeps its own copy of each feature it uses, so deleting it needs no bookkeeping."""

    def __init__(self, store: Store, dataset_id: str, inputs: EncoderInputs) -> None:
        self._store, self._inputs = store, inputs
        self._folder = store.blobs.features(dataset_id, inputs.cache_key)
        self._vectors: dict[int, NDArray[np.float16]] = {}
        self.missing = set(inputs.keys.tolist())
        with store.database.reading() as session:
            others = session.scalars(select(DatasetRow.id).where(DatasetRow.id != dataset_id)).all()
        for holder in (dataset_id, *others):
            folder = store.blobs.features(holder, inputs.cache_key)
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

    def fill(self, progress: Progress) -> None:
        """Encode what is missing."""
        if not (total := len(self.missing)):
            return
        keyed, contents = itertools.tee(self._inputs.read(sorted(self.missing)))
        settings, vectors = self._store.settings, self._inputs.encode(one for _, one in contents)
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

    def vectors(self) -> NDArray[np.float16]:
        """Those of all the inputs, once none is missing."""
        return np.stack([self._vectors[key] for key in self._inputs.keys.tolist()])
