"""The process that does a job's work. It reads a job id and attempt a line, and answers each."""

import errno
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from labelsure.dispatch import SHORT_QUEUE
from labelsure.errors import LabelsureError
from labelsure.settings import Settings
from labelsure.store import Store
from labelsure.store.jobs import Lease, LeaseLost
from labelsure.store.tables import JobRow
from labelsure.worker import processes

# For each kind of job, the module whose `run` does it.
MODULES = {
    "import": "labelsure.worker.importing",
    "train": "labelsure.worker.training",
    "label_studio": "labelsure.worker.label_studio",
}

log = logging.getLogger(__name__)


def _run(lease: Lease) -> None:
    import_module(MODULES[lease.store.database.get(JobRow, lease.job_id).kind]).run(lease)


def attempt(work: Callable[[Lease], None], lease: Lease) -> None:
    with suppress(LeaseLost):
        try:
            work(lease)
        except LeaseLost:
            raise
        except LabelsureError as error:
            lease.fail(str(error))
        except Exception as error:
            # A job whose dataset was deleted fails for that reason alone, and needs no log.
            lease.renew()
            log.exception("Job %s failed", lease.job_id)
            lease.fail(_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The worker's disk is full."
    return (
        f"An unexpected {type(error).__name__} stopped the job. The worker's log has the details."
    )


def main(queue: str) -> None:
    requests = processes.follow_parent()
    # Whatever a library prints must not be taken for an answer.
    answers = os.dup(1)
    os.dup2(2, 1)
    os.nice(5)
    import_module(MODULES["import" if queue == SHORT_QUEUE else "train"])
    store = Store(Settings())
    while True:
        job_id, number = requests.get().split()
        attempt(_run, Lease(store, job_id, int(number)))
        os.write(answers, b"done\n")


if __name__ == "__main__":
    main(sys.argv[1])
