"""The operator's limits on a request."""

from contextlib import suppress
from typing import Any

from fastapi import Depends, Request

from labelsure.errors import TooLarge
from labelsure.service.http.context import Context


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
