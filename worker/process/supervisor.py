"""Keeps one Celery worker running for each queue. On the way out, each hands back its job."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from labelsure.store.workers import SHORT_QUEUE, TRAIN_QUEUE
from labelsure.worker.process import lifetime
from labelsure.worker.process.child import SAVE_SECONDS

_CONSUMER = "labelsure.worker.process.consumer"


@contextmanager
def running_workers() -> Iterator[None]:
    workers = {queue: lifetime.start(_CONSUMER, queue) for queue in (SHORT_QUEUE, TRAIN_QUEUE)}
    stopping = threading.Event()

    def revive() -> None:
        while not stopping.wait(1):
            for queue, process in workers.items():
                if process.poll() is not None:
                    lifetime.stop(process)
                    workers[queue] = lifetime.start(_CONSUMER, queue)

    reviver = threading.Thread(target=revive, daemon=True)
    reviver.start()
    try:
        yield
    finally:
        stopping.set()
        reviver.join()
        for process in workers.values():
            process.terminate()
        for process in workers.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAVE_SECONDS + 5)
            lifetime.stop(process)
