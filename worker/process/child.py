"""Starts a consumer's runner, sends it jobs, and restarts it if it dies or ignores a cancellation.

The runner is kept between jobs, because importing torch takes seconds.
"""

import select
from collections.abc import Callable
from contextlib import suppress

from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.jobs import Lease, LeaseLost
from labelsure.worker.process import lifetime

# How long a runner has to notice a cancellation by itself before it is restarted.
CANCEL_SECONDS = 3.0
# How long it has to save its work when the worker stops.
SAVE_SECONDS = 15.0


class Child:
    def __init__(self, queue: str) -> None:
        self._queue = queue
        self._start()

    def _start(self) -> None:
        self._process = lifetime.start("labelsure.worker.process.runner", self._queue, answers=True)
        self._device = ""

    def device(self) -> str:
        """Waits until the runner is ready, starting it again if it has died."""
        while self._process.poll() is not None or not self._device:
            if not (answer := self._answer()):
                self._restart()
            self._device = answer
        return self._device

    def run(self, lease: Lease, stopping: Callable[[], bool]) -> None:
        """Hold the lease while the runner works."""
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{lease.job_id} {lease.attempt}\n".encode())
        try:
            while not self._answers_within(min(1, lease.store.settings.lease_seconds / 4)):
                if stopping():
                    return self._hand_back(lease)
                with suppress(*CONNECTION_ERRORS):
                    lease.renew()
        except LeaseLost:
            if not self._answers_within(CANCEL_SECONDS):
                return self._restart()
        if not self._answer():
            code = self._process.wait()
            self._restart()
            with suppress(LeaseLost):
                lease.retry(f"its process died with code {code}, perhaps for lack of memory")
        return None

    def _hand_back(self, lease: Lease) -> None:
        self._process.terminate()
        self._answers_within(SAVE_SECONDS)
        lifetime.stop(self._process)
        with suppress(LeaseLost):
            lease.hand_back()

    def _restart(self) -> None:
        lifetime.stop(self._process)
        self._start()

    def _answer(self) -> str:
        """Empty if the runner has died."""
        assert self._process.stdout
        return self._process.stdout.readline().decode().strip()

    def _answers_within(self, seconds: float) -> bool:
        assert self._process.stdout
        return bool(select.select([self._process.stdout], [], [], seconds)[0])
