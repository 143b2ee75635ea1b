"""Writes a job's stage, progress and ETA. It raises once the job is no longer this attempt's."""

import time

from labelsure.store.jobs import Lease

_EVERY_SECONDS = 0.3


class Reporter:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._stage, self._written_at = "", 0.0
        self._moving_since = time.monotonic()

    def __call__(self, stage: str, done: float) -> None:
        now = time.monotonic()
        if done == 0:
            # A download before the work starts says nothing of the work's pace.
            self._moving_since = now
        if stage != self._stage or now - self._written_at > _EVERY_SECONDS:
            self._stage, self._written_at = stage, now
            eta = round((now - self._moving_since) * (1 - done) / done, 1) if done > 0 else None
            self._lease.report(stage, done, eta)
