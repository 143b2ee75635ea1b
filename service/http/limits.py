"""The operator's limits on a request."""

from contextlib import suppress
from typing import Any

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import Message, Receive

from labelsure.errors import TooLarge
from labelsure.service.http.context import Context
from labelsure.settings import Settings


def limit_body(receive: Receive, headers: Headers, settings: Settings, setting: str) -> Receive:
    """Refuses a declared length over the setting at once, and counts a body that declares none."""
    limit, received = getattr(settings, setting), 0
    too_large = f"The body is over the limit of {limit:,} bytes (LABELSURE_{setting.upper()})."
    if int(headers.get("content-length", 0)) > limit:
        raise HTTPException(413, too_large)

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            # FastAPI turns any other error from reading a body into a 400.
            raise HTTPException(413, too_large)
        return message

    return receive_within_limit


def at_most_max_instances(field: str) -> Any:
    """A dependency that counts a list in the body before validation, which takes far longer."""

    async def count(context: Context, request: Request) -> None:
        limit = context.store.settings.max_instances
        # Validation says what is wrong with a body of another shape.
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            if (sent := len((await request.json())[field])) > limit:
                raise TooLarge(
                    f"The request has {sent:,} {field}, over the limit of {limit:,} "
                    "(LABELSURE_MAX_INSTANCES). Send them in several requests."
                )

    return Depends(count)
