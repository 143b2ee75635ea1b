"""A Celery worker for one queue. It claims a job and holds the lease while its runner works."""

import logging
import socket
import sys
import threading
import time
import warnings
from contextlib import suppress

from celery.exceptions import SecurityWarning
from celery.signals import setup_logging
from celery.worker import state

from labelsure import logs
from labelsure.dispatch import TASK, Dispatcher
from labelsure.settings import Settings
from labelsure.store import Store, deletions, jobs, workers
from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.tables import JobRow, WorkerRow, new_id
from labelsure.worker.process import lifetime
from labelsure.worker.process.child import Child

log = logging.getLogger("labelsure.worker")


def _stopping() -> bool:
    """Celery sets this on SIGTERM, and then waits for the task."""
    return state.should_stop is not None


def run_job(store: Store, dispatcher: Dispatcher, child: Child, job_id: str) -> None:
    child.device()
    lease = None if _stopping() else jobs.claim(store, job_id)
    if lease is None:
        return
    job, start = store.database.get(JobRow, job_id), time.time()
    log.info("Attempt started", extra={"kind": job.kind, "attempt": lease.attempt})
    child.run(lease, _stopping)
    with store.database.writing() as session:
        ended = session.get(JobRow, job_id)
        waiting = jobs.queued(session, job.dataset_id)
        for other in waiting:
            other.sent_at = time.time()
    status = ended.status if ended else "deleted"
    log.info("Attempt ended", extra={"status": status, "seconds": time.time() - start})
    try:
        # First, so that the next attempt has the room that this one's drafts took.
        deletions.remove_after_attempt(store, job.dataset_id, start)
    finally:
        for other in waiting:
            dispatcher.send(other)


def _heartbeat(store: Store, worker: WorkerRow) -> None:
    """Say that this worker is alive, and drop this machine's copies of what was deleted."""
    janitor, seconds = deletions.Janitor(store), store.settings.lease_seconds
    while True:
        with suppress(OSError, *CONNECTION_ERRORS):
            with store.database.writing() as session:
                workers.announce(session, worker, seconds)
            janitor.drop_local_copies()
        time.sleep(seconds / 4)


def main(queue: str) -> None:
    lifetime.follow_parent()
    logs.configure(Settings().log_level)
    # With a receiver here, Celery leaves the logging as it is.
    setup_logging.connect(lambda **_: None, weak=False)
    # It warns root of pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    child, store = Child(queue), Store(Settings())
    dispatcher, device = Dispatcher(store.settings), child.device()
    queues = [queue] if device == "cpu" else [workers.GPU_QUEUE, queue]
    worker = WorkerRow(id=new_id(), host=socket.gethostname(), device=device, queues=queues)
    threading.Thread(target=_heartbeat, args=[store, worker], daemon=True).start()

    def task(job_id: str) -> None:
        with logs.about(job_id=job_id):
            run_job(store, dispatcher, child, job_id)

    dispatcher.celery.task(task, name=TASK)
    try:
        dispatcher.celery.Worker(
            queues=queues,
            hostname=f"{queue}-{worker.id}@{worker.host}",
            pool="solo",
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        with store.database.writing() as session:
            workers.announce(session, worker, 0)


if __name__ == "__main__":
    main(sys.argv[1])
