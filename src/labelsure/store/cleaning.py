"""Removes the files of what was deleted, and what killed or finished jobs left behind."""

import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from labelsure.store import Store, files
from labelsure.store.tables import DatasetRow, DeletionRow, JobRow, ModelRow

# Allows for slow commits, and for clocks that differ between machines.
_LATE_SECONDS = 600
_CACHED_SECONDS = 24 * 3600


def schedule(session: Session, store: Store, path: Path, after: float = 0) -> DeletionRow:
    """Call this in the transaction that deletes the row, and `remove_due` after it."""
    relative = str(path.relative_to(store.blobs.root))
    session.add(deletion := DeletionRow(path=relative, due_at=time.time() + after))
    return deletion


def remove_due(store: Store) -> None:
    due = select(DeletionRow).where(DeletionRow.due_at <= time.time(), ~DeletionRow.done)
    with store.database.reading() as session:
        deletions = session.scalars(due).all()
    for deletion in deletions:
        store.blobs.remove(store.blobs.root / deletion.path)
        deletion.done = True
        with store.database.writing() as session:
            session.merge(deletion)


class Janitor:
    """With S3, each machine caches files, and drops those that were deleted or lie unused."""

    def __init__(self, store: Store) -> None:
        self._store, self._seen_until, self._evicted_at = store, 0.0, 0.0

    def drop_local_copies(self) -> None:
        if not self._store.blobs.is_remote:
            return
        now = time.time()
        recent = DeletionRow.due_at.between(self._seen_until - _LATE_SECONDS, now)
        with self._store.database.reading() as session:
            for path in session.scalars(select(DeletionRow.path).where(recent)).all():
                files.remove(self._store.blobs.root / path)
        self._seen_until = now
        if now - self._evicted_at > _LATE_SECONDS:
            self._evicted_at = now
            for file in self._store.blobs.root.rglob("*"):
                with suppress(FileNotFoundError):
                    if file.is_file() and file.stat().st_mtime < now - _CACHED_SECONDS:
                        file.unlink()


def tidy(store: Store, dataset_id: str) -> None:
    """Remove the dataset's files that nothing refers to, unless a job is at work on it."""
    blobs, folder = store.blobs, store.blobs.dataset(dataset_id)
    # Listed before the rows are read, so that a job that starts meanwhile loses nothing.
    found = [
        path
        for kind in ("versions", "models", "checkpoints")
        for path in blobs.entries(folder / kind)
    ]
    drafts = list(folder.glob("features/*/.*.partial"))
    with store.database.reading() as session:
        jobs = session.execute(
            select(JobRow.id, JobRow.status).filter_by(dataset_id=dataset_id)
        ).all()
        dataset = session.get(DatasetRow, dataset_id)
        models = session.scalars(select(ModelRow.id).filter_by(dataset_id=dataset_id)).all()
    if dataset is None:
        # Its job may have written more since the folder was removed.
        return blobs.remove(folder)
    if all(status != "running" for _, status in jobs):
        needed = {dataset.version, *models, *(own for own, status in jobs if status == "queued")}
        ended = {own for own, _ in jobs} - needed
        uploads = [path for path in blobs.entries(folder / "uploads") if path.name in ended]
        for path in [*found, *drafts, *uploads]:
            if path.name not in needed:
                blobs.remove(path)
    return None
