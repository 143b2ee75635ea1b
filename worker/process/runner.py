"""The process that does a job's work.

It first writes a line that names its device. Then it reads a job id and attempt a line, and
answers each with a line.
"""

import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

import pyarrow as pa

from labelsure import logs
from labelsure.errors import LabelsureError
from labelsure.models.progress import Interrupted
from labelsure.settings import Settings
from labelsure.store import Store, jobs
from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.faults import is_disk_full, is_outage
from labelsure.store.jobs import Lease, LeaseLost
from labelsure.store.tables import JobRow
from labelsure.store.workers import TRAIN_QUEUE
from labelsure.worker.process import lifetime, progress

# For each kind of job, the module whose `run` does it.
MODULES = {
    "import": "labelsure.worker.jobs.importing",
    "train": "labelsure.worker.jobs.training",
    "encode": "labelsure.worker.jobs.encoding",
    "label_studio": "labelsure.worker.jobs.exchange",
}
# So that a short outage does not use up a job's attempts.
OUTAGE_PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


def attempt(lease: Lease) -> None:
    try:
        job = lease.store.database.get(JobRow, lease.job_id)
        store = lease.store.drafting_in(jobs.drafts(job, lease.attempt))
        import_module(MODULES[job.kind]).run(replace(lease, store=store))
    except LeaseLost:
        raise
    except jobs.Requeued:
        pass
    except Interrupted:
        lease.hand_back()
    except LabelsureError as error:
        lease.fail(str(error))
    except Exception as error:
        # This raises LeaseLost if the job was cancelled or deleted, which explains the error.
        lease.renew()
        log.exception("The attempt failed")
        if is_outage(error):
            time.sleep(OUTAGE_PAUSE_SECONDS)
            lease.retry("the database or the storage could not be reached")
        else:
            lease.fail(_explain(error))


def _explain(error: Exception) -> str:
    # torch has no type or code for the first, and this module must load without torch.
    from_torch = str(error) if isinstance(error, RuntimeError) else ""
    if isinstance(error, MemoryError) or "allocate memory" in from_torch:
        return "The worker ran out of memory."
    if "CUDA out of memory" in from_torch:
        return "The GPU ran out of memory."
    if is_disk_full(error):
        return "The worker's disk is full."
    return (
        f"An unexpected {type(error).__name__} stopped the job. The worker's log has the details."
    )


def _warm_up(queue: str) -> str:
    """Import what the queue's jobs need, and return the device's name."""
    import_module(MODULES["train" if queue == TRAIN_QUEUE else "import"])
    if queue != TRAIN_QUEUE:
        return "cpu"
    from labelsure.models.training.hardware import device_name

    return device_name()


def _release_memory() -> None:
    """An idle runner would otherwise keep its largest job's gigabytes."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def main(queue: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: progress.stopping.set())
    requests = lifetime.follow_parent()
    # Whatever a library prints must not be taken for an answer.
    answers = os.dup(1)
    os.dup2(2, 1)
    # Scoring requests on the same machine come first.
    os.nice(10)
    store = Store(Settings())
    logs.configure(store.settings.log_level)
    os.write(answers, f"{_warm_up(queue)}\n".encode())
    # So that collecting after each job does not walk through every imported library.
    gc.freeze()
    while True:
        job_id, number = requests.get().split()
        # Without the database nothing can be recorded. The lease then runs out.
        with logs.about(job_id=job_id), suppress(LeaseLost, *CONNECTION_ERRORS):
            attempt(Lease(store, job_id, int(number)))
        _release_memory()
        os.write(answers, b"done\n")


if __name__ == "__main__":
    main(sys.argv[1])
