"""What routes share: the store, the dispatcher and paging."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from pydantic import BaseModel
from sqlalchemy import ColumnElement, func, select

from labelsure.dispatch import Dispatcher
from labelsure.store import Store
from labelsure.store.database import AnyRow

Entry = TypeVar("Entry")

# Routes share 40 threads. Writers may all be waiting for one lock, so they get only this many.
_WRITING_THREADS = 16


@dataclass(frozen=True)
class Services:
    store: Store
    dispatcher: Dispatcher
    writers: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_WRITING_THREADS))


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Context = Annotated[Services, Depends(_services)]


async def _take_turn(context: Context) -> AsyncIterator[None]:
    async with context.writers:
        yield


# A dependency of every route that writes to the database. `Idempotent` includes it.
WRITES = Depends(_take_turn, scope="function")
Offset = Annotated[int, Query(ge=0, lt=2**53)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class Page(BaseModel, Generic[Entry]):
    items: list[Entry]
    total: int
    offset: int
    limit: int


def page_of_rows(
    store: Store,
    table: type[AnyRow],
    show: Callable[[AnyRow], Entry],
    offset: int,
    limit: int,
    *conditions: ColumnElement[bool],
) -> Page[Entry]:
    """Newest first."""
    with store.database.reading() as session:
        total = session.scalar(select(func.count()).select_from(table).where(*conditions))
        newest = select(table).where(*conditions).order_by(table.created_at.desc())
        items = [show(row) for row in session.scalars(newest.offset(offset).limit(limit))]
    return Page(items=items, total=total or 0, offset=offset, limit=limit)
