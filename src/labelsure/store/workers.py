"""Which workers are alive, and so which queue a job should wait in."""

import time

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from labelsure.store.tables import JobRow, ModelRow, WorkerRow

# Short work has a queue of its own, so that an hour of training never holds it up.
SHORT_QUEUE = "short"
TRAIN_QUEUE = "train"
GPU_QUEUE = "gpu"
QUEUES = (SHORT_QUEUE, TRAIN_QUEUE, GPU_QUEUE)
# Rescoring this many items takes seconds.
SHORT_ITEMS = 50_000
_FORGET_SECONDS = 3600


def announce(session: Session, worker: WorkerRow, seconds: float) -> None:
    """Record a heartbeat. The worker counts as alive for this many seconds."""
    worker.alive_until = time.time() + seconds
    session.merge(worker)
    session.execute(delete(WorkerRow).where(WorkerRow.alive_until < time.time() - _FORGET_SECONDS))


def alive(session: Session) -> list[WorkerRow]:
    living = select(WorkerRow).where(WorkerRow.alive_until > time.time())
    return list(session.scalars(living.order_by(WorkerRow.created_at)))


def deep_queue(session: Session) -> str:
    return GPU_QUEUE if any(GPU_QUEUE in one.queues for one in alive(session)) else TRAIN_QUEUE


def auto_queue(session: Session, dataset_id: str, items: int) -> str:
    """Rescoring a small dataset is quick, so it takes the short queue while other jobs train."""
    rescoring = exists().where(ModelRow.dataset_id == dataset_id)
    busy = exists().where(JobRow.queue != SHORT_QUEUE, JobRow.status.in_(("queued", "running")))
    overtakes = items <= SHORT_ITEMS and session.scalar(select(rescoring & busy))
    return SHORT_QUEUE if overtakes else TRAIN_QUEUE
