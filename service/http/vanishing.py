"""A dataset or model may be deleted, and its files removed, while a request is reading them."""

import asyncio
import logging
from collections.abc import AsyncIterator

from fastapi import Request

from labelsure.errors import Conflict
from labelsure.service.http.context import Context
from labelsure.store.tables import DatasetRow, ModelRow

_TABLES = {"model_id": ModelRow, "dataset_id": DatasetRow}

log = logging.getLogger(__name__)


async def explain_missing_files(context: Context, request: Request) -> AsyncIterator[None]:
    """Answers 404 if what the path names has gone, and 409 if an append replaced its files."""
    try:
        yield
    # torch reports a file that it cannot map as a RuntimeError.
    except (OSError, RuntimeError) as error:
        for name, table in _TABLES.items():
            if row_id := request.path_params.get(name):
                await asyncio.to_thread(context.store.database.value, table, row_id, "id")
        if isinstance(error, FileNotFoundError) and request.path_params:
            log.warning("A file was missing", exc_info=error)
            raise Conflict("The dataset changed while it was being read. Ask again.") from None
        raise
