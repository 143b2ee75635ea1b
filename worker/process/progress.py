"""Writes a job's stage, progress and ETA. It raises once the job is no longer this attempt's."""

import threading
import time
from contextlib import suppress

from labelsure.models.progress import Interrupted
from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.jobs import Lease

_EVERY_SECONDS = 0.3

# Set when the worker is asked to stop.
stopping = threading.Event()


class JobProgress:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._stage, self._written_at = "", 0.0
        self._start: tuple[float, float] | None = None

    def __call__(self, stage: str, done: float) -> None:
        if stopping.is_set():
            raise Interrupted
        now = time.monotonic()
        # The ETA leaves out the time before the work began, such as an encoder's download.
        if done == 0 or self._start is None:
            self._start = now, done
        if stage != self._stage or now - self._written_at > _EVERY_SECONDS:
            self._stage, self._written_at = stage, now
            seconds, gained = now - self._start[0], done - self._start[1]
            eta = round(seconds * (1 - done) / gained, 1) if gained > 0 else None
            # A database outage must not fail the job just because its progress went unwritten.
            with suppress(*CONNECTION_ERRORS):
                self._lease.report(stage, done, eta)

    def skip_ahead(self) -> None:
        """Measure the pace afresh, since the next report will count work that was restored."""
        self._start = None
