"""Removes stored files, and only those that a row names.

A file that no row mentions is never taken for rubbish, because the database may be an older copy.
So whatever might be left behind is scheduled before it is written, and kept by deleting that row.
"""

import time
from contextlib import suppress

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from labelsure import files
from labelsure.errors import Conflict
from labelsure.store import Store
from labelsure.store.blobs import dataset_of
from labelsure.store.tables import DeletionRow, JobRow

# Allows for slow commits, and for clocks that differ between machines.
_LATE_SECONDS = 600
_CACHED_SECONDS = 24 * 3600


def schedule(session: Session, place: str, *, after: float = 0) -> None:
    """Call this in the transaction that drops the last reference to the files."""
    session.add(DeletionRow(path=place, due_at=time.time() + after))


def schedule_when_idle(session: Session, place: str, *, after: float = 0) -> None:
    """For files that a job may be using. They stay while any job runs on their dataset."""
    session.add(DeletionRow(path=place, due_at=time.time() + after, waits_for=dataset_of(place)))


def cancel(session: Session, place: str) -> None:
    """Call this in the transaction that makes a row refer to the files."""
    session.execute(delete(DeletionRow).where(DeletionRow.path == place))


def remove_due(store: Store) -> None:
    _remove(store, ~DeletionRow.done)


def remove_after_attempt(store: Store, dataset_id: str, started_at: float) -> None:
    """Also repeats the removals made meanwhile: a cancelled attempt may have written since."""
    meanwhile = DeletionRow.path.startswith(dataset_id) & (DeletionRow.due_at >= started_at)
    _remove(store, ~DeletionRow.done | meanwhile)


def require_kept(store: Store, *places: str) -> None:
    """Call this after opening files. It raises if their removal may have begun before that."""
    with store.database.reading() as session:
        if session.scalar(select(exists().where(DeletionRow.path.in_(places), _is_due()))):
            raise Conflict("The dataset changed while it was being read. Ask again.")


def _is_due() -> ColumnElement[bool]:
    in_use = exists().where(JobRow.dataset_id == DeletionRow.waits_for, JobRow.status == "running")
    return DeletionRow.done | ((DeletionRow.due_at <= time.time()) & ~in_use)


def _remove(store: Store, chosen: ColumnElement[bool]) -> None:
    with store.database.reading() as session:
        due = session.scalars(select(DeletionRow).where(chosen, _is_due())).all()
    for deletion in due:
        store.blobs.remove(store.blobs.root / deletion.path)
        with store.database.writing() as session:
            own = update(DeletionRow).where(DeletionRow.id == deletion.id)
            session.execute(own.values(done=True, due_at=time.time()))


class Janitor:
    """With S3, each machine caches files, and drops those that were deleted or lie unused."""

    def __init__(self, store: Store) -> None:
        self._store, self._seen_until, self._evicted_at = store, 0.0, 0.0

    def drop_local_copies(self) -> None:
        if not self._store.blobs.is_remote:
            return
        now = time.time()
        recent = DeletionRow.done & (DeletionRow.due_at >= self._seen_until - _LATE_SECONDS)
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
