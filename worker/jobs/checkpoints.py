"""Keeps a training job's checkpoints in the blob store, and its history in its row."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from safetensors.torch import load_file, save

from labelsure.models.card import Card
from labelsure.models.labels import Labels
from labelsure.models.progress import Epoch
from labelsure.models.training.checkpoints import Checkpoints, Tensors
from labelsure.store.jobs import Lease
from labelsure.store.tables import JobRow
from labelsure.worker.process.progress import JobProgress

# Epochs shorter than this share a checkpoint: redoing them costs less than writing each.
EVERY_SECONDS = 1.0


class StoredCheckpoints(Checkpoints):
    def __init__(self, lease: Lease, progress: JobProgress, card: Card, labels: Labels) -> None:
        self._lease, self._progress, self._blobs = lease, progress, lease.store.blobs
        job = lease.store.database.get(JobRow, lease.job_id)
        # Reviews or appends between two attempts make a different task, which starts afresh.
        digest = hashlib.sha256(card.model_dump_json().encode())
        for tensor in (
            labels.keys,
            labels.trusted,
            labels.evaluation,
            *vars(labels.votes).values(),
        ):
            digest.update(tensor.numpy().tobytes())
        self._folder = self._blobs.checkpoints(job.dataset_id, job.id) / digest.hexdigest()[:16]
        self._history: list[Epoch] = []
        self._serial, self._saved_at = 0, time.monotonic()

    def note(self, epoch: Epoch) -> None:
        self._history.append(epoch)

    def save(self, phase: str, tensors: Callable[[], Tensors], *, last: bool) -> None:
        if not last and time.monotonic() - self._saved_at < EVERY_SECONDS:
            return
        self._serial += 1
        # A later attempt's files sort last, so an attempt that lost its lease cannot prune them.
        name = f"{phase}_{self._lease.attempt:05}_{self._serial:07}.safetensors"
        with self._blobs.creating(self._folder / name) as draft:
            draft.write_bytes(save(tensors()))
        for path in self._stored(phase):
            if path.name < name:
                self._blobs.remove(path)
        self.publish_history()
        self._saved_at = time.monotonic()

    def latest(self, phase: str) -> Tensors | None:
        if not (stored := self._stored(phase)):
            return None
        self._progress.skip_ahead()
        return load_file(self._blobs.fetch(stored[-1]))

    def publish_history(self) -> None:
        self._lease.checkpointed([epoch.model_dump() for epoch in self._history])

    def _stored(self, phase: str) -> list[Path]:
        return [path for path in self._blobs.listing(self._folder) if path.match(f"{phase}_*")]
