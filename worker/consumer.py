"""A Celery worker for one queue. It claims a job and holds the lease while its runner works."""

import select
import sys
import time
from contextlib import suppress

from labelsure.dispatch import TASK, Dispatcher
from labelsure.settings import Settings
from labelsure.store import Store, jobs
from labelsure.store.tables import DatasetRow, JobRow
from labelsure.worker import processes

# How long a runner has to notice a cancellation by itself, and so stay warm.
GRACE_SECONDS = 3.0


class Runner:
    """A child process that stays warm between jobs, and can be killed without harm."""

    def __init__(self, queue: str) -> None:
        self._queue = queue
        self._process = processes.start("labelsure.worker.runner", queue, answers=True)

    def restart(self) -> None:
        processes.stop(self._process)
        self._process = processes.start("labelsure.worker.runner", self._queue, answers=True)

    def run(self, lease: jobs.Lease) -> None:
        if self._process.poll() is not None:
            self.restart()
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{lease.job_id} {lease.attempt}\n".encode())
        try:
            while not self._answers_within(min(1, lease.store.settings.lease_seconds / 4)):
                lease.renew()
        except jobs.LeaseLost:
            if not self._answers_within(GRACE_SECONDS):
                self.restart()
                return
        if not self._process.stdout.readline():
            code = self._process.wait()
            self.restart()
            with suppress(jobs.LeaseLost):
                lease.retry(f"its process died with code {code}, perhaps for lack of memory")

    def _answers_within(self, seconds: float) -> bool:
        assert self._process.stdout
        return bool(select.select([self._process.stdout], [], [], seconds)[0])


def run_job(store: Store, dispatcher: Dispatcher, runner: Runner, job_id: str) -> None:
    lease = jobs.claim(store, job_id)
    if lease is None:
        return
    dataset_id = store.database.get(JobRow, job_id).dataset_id
    runner.run(lease)
    with store.database.writing() as session:
        waiting = jobs.queued(session, dataset_id)
        for job in waiting:
            job.sent_at = time.time()
        deleted = session.get(DatasetRow, dataset_id) is None
    if deleted:
        # The runner may have written more since the dataset's folder was removed.
        store.blobs.remove(store.blobs.dataset(dataset_id))
    for job in waiting:
        dispatcher.send(job)


def main(queue: str) -> None:
    processes.follow_parent()
    runner = Runner(queue)
    store = Store(Settings())
    dispatcher = Dispatcher(store.settings)

    def task(job_id: str) -> None:
        run_job(store, dispatcher, runner, job_id)

    dispatcher.celery.task(task, name=TASK)
    dispatcher.celery.Worker(
        queues=[queue],
        hostname=f"{queue}@labelsure",
        pool="solo",
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


if __name__ == "__main__":
    main(sys.argv[1])
