"""Long polls: an answer that waits until a job has ended."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated, Literal, Protocol, TypeVar

from fastapi import Query, Request

from labelsure.store.jobs import ACTIVE

LONGEST_WAIT_SECONDS = 300

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description=f"Wait for the end, for this many seconds ({LONGEST_WAIT_SECONDS} at most).",
    ),
]


class _HasStatus(Protocol):
    status: Status


State = TypeVar("State", bound=_HasStatus)


async def until_ended(request: Request, read: Callable[[], State], seconds: float) -> State:
    """Read until the job has ended, the time is up, or the caller has gone."""
    start = time.monotonic()
    while True:
        state = await asyncio.to_thread(read)
        waited = time.monotonic() - start
        left = min(seconds, LONGEST_WAIT_SECONDS) - waited
        if state.status not in ACTIVE or left <= 0 or await request.is_disconnected():
            return state
        await asyncio.sleep(min(0.03 + waited / 100, 0.5, left))
