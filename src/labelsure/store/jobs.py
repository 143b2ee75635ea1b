"""A job's states, from queued to finished. They are kept in its row.

A broker message holds only the job's id, so a lost or repeated one does no harm.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from labelsure.errors import QueueFull
from labelsure.store import Store, deletions
from labelsure.store.blobs import place
from labelsure.store.database import require
from labelsure.store.tables import DatasetRow, JobRow
from labelsure.store.workers import GPU_QUEUE, TRAIN_QUEUE, deep_queue

ACTIVE = ("queued", "running")


class LeaseLost(Exception):
    """The job was cancelled, deleted or handed to another worker."""


class Requeued(Exception):
    """The attempt has queued its own job again, and ends. This is no failure."""


@dataclass(frozen=True)
class Lease:
    """One attempt's right to write to a job."""

    store: Store
    job_id: str
    attempt: int

    @contextmanager
    def writing(self) -> Iterator[tuple[Session, JobRow]]:
        """A transaction that runs only while this attempt still owns the job."""
        with self.store.database.writing() as session:
            job = session.get(JobRow, self.job_id)
            if job is None or job.status != "running" or job.attempt != self.attempt:
                raise LeaseLost
            yield session, job

    @contextmanager
    def creating(self, target: Path) -> Iterator[Path]:
        """Store a version or a model. It is removed again unless the job succeeds with it."""
        blobs = self.store.blobs
        with self.writing() as (session, _):
            deletions.schedule_when_idle(session, str(target.relative_to(blobs.root)))
        with blobs.creating(target) as draft:
            yield draft

    def renew(self) -> None:
        with self.writing() as (_, job):
            job.lease_ends_at = time.time() + self.store.settings.lease_seconds

    def report(self, stage: str, progress: float, eta_seconds: float | None) -> None:
        with self.writing() as (_, job):
            job.stage, job.eta_seconds = stage, eta_seconds
            job.progress = max(job.progress, progress)

    def checkpointed(self, history: list[Any]) -> None:
        with self.writing() as (_, job):
            if len(history) > len(job.history):
                job.failures = 0
            job.history = history

    def fail(self, error: str) -> None:
        with self.writing() as (session, job):
            finish(session, job, "failed", error)

    def hand_back(self) -> None:
        """Queue the job again, without counting a failure."""
        with self.writing() as (_, job):
            requeue(job)

    def retry(self, cause: str) -> None:
        with self.writing() as (session, job):
            _retry(session, job, cause, self.store.settings.max_attempts)


def require_room(session: Session, limit: int) -> None:
    if (session.scalar(select(func.count()).where(JobRow.status == "queued")) or 0) >= limit:
        raise QueueFull(
            f"{limit:,} jobs are already waiting, which is the limit "
            "(LABELSURE_MAX_QUEUED_JOBS). Try again later."
        )


def enqueue(session: Session, store: Store, job: JobRow) -> None:
    """Add a caller's job. Writers take turns, so simultaneous calls cannot pass the limit."""
    require_room(session, store.settings.max_queued_jobs)
    session.add(job)
    session.flush()


def drafts(job: JobRow, attempt: int) -> str:
    """The place for an attempt's unfinished files. Attempt 0 is the job's upload."""
    return place(job.dataset_id, "drafts", f"{job.id}-{attempt}")


def claim(store: Store, job_id: str) -> Lease | None:
    """Start the next attempt, unless the job is taken, over, or behind an import or its shards."""
    with store.database.writing() as session:
        job = session.get(JobRow, job_id)
        if job is None or job.status != "queued":
            return None
        earlier_import = exists().where(
            JobRow.dataset_id == job.dataset_id,
            JobRow.kind == "import",
            JobRow.status.in_(ACTIVE),
            JobRow.created_at < job.created_at,
        )
        if any(shard.status in ACTIVE for shard in shards(session, job.id)):
            return None
        if job.parent_id is None and session.scalar(select(earlier_import)):
            job.stage = "waiting for the import"
            return None
        job.status, job.stage = "running", "starting"
        job.attempt += 1
        job.lease_ends_at = time.time() + store.settings.lease_seconds
        deletions.schedule_when_idle(session, drafts(job, job.attempt))
        return Lease(store, job.id, job.attempt)


def finish(session: Session, job: JobRow, status: str, error: str | None = None) -> None:
    # The error may quote a file, and PostgreSQL cannot store NUL.
    error = error and error.replace("\0", "")
    job.status, job.error, job.finished_at = status, error, time.time()
    job.eta_seconds = None
    if status == "succeeded":
        job.stage, job.progress, job.eta_seconds = "done", 1.0, 0.0
    for shard in shards(session, job.id):
        if shard.status in ACTIVE:
            finish(session, shard, "cancelled")
    if job.kind == "train":
        deletions.schedule(session, place(job.dataset_id, "checkpoints", job.id))
    if job.model_id:
        deletions.cancel(session, place(job.dataset_id, "models", job.model_id))
    if job.kind == "import":
        deletions.schedule(session, place(job.dataset_id, "uploads", job.id))
        dataset = require(session, DatasetRow, job.dataset_id)
        # A failed append leaves the dataset as it was.
        dataset.status = "ready" if dataset.version else "failed"
        dataset.error = error
        if any(other.kind == "import" for other in queued(session, job.dataset_id)):
            dataset.status = "importing"


def queued(session: Session, dataset_id: str) -> list[JobRow]:
    waiting = select(JobRow).where(JobRow.dataset_id == dataset_id, JobRow.status == "queued")
    return list(session.scalars(waiting.order_by(JobRow.created_at)))


def shards(session: Session, job_id: str) -> list[JobRow]:
    return list(session.scalars(select(JobRow).where(JobRow.parent_id == job_id)))


def overdue(store: Store) -> list[JobRow]:
    """Take back expired leases, and return the jobs whose message should be sent again."""
    now = time.time()
    due = []
    with store.database.writing() as session:
        active = select(JobRow).where(JobRow.status.in_(ACTIVE)).order_by(JobRow.created_at)
        for job in session.scalars(active).all():
            if job.status == "running" and (job.lease_ends_at or 0) < now:
                _retry(session, job, "its worker stopped answering", store.settings.max_attempts)
            if job.status == "queued" and job.queue == GPU_QUEUE != deep_queue(session):
                job.queue, job.sent_at = TRAIN_QUEUE, 0.0
            if job.status == "queued" and job.sent_at < now - 2 * store.settings.lease_seconds:
                job.sent_at = now
                due.append(job)
    return due


def _retry(session: Session, job: JobRow, cause: str, max_attempts: int) -> None:
    job.failures += 1
    if job.failures >= max_attempts:
        finish(session, job, "failed", f"Gave up after {job.attempt} attempts: {cause}.")
    else:
        requeue(job)


def requeue(job: JobRow, stage: str = "queued") -> None:
    job.status, job.stage, job.eta_seconds, job.sent_at = "queued", stage, None, 0.0
