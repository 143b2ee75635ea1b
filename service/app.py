"""Builds the application."""

import asyncio
import importlib
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from labelsure.dispatch import Dispatcher
from labelsure.service import (
    datasets,
    exports,
    items,
    jobs,
    label_studio,
    models,
    operations,
    page,
    problems,
    reviews,
)
from labelsure.service.context import Services
from labelsure.service.guard import Guard
from labelsure.store import Store
from labelsure.store.jobs import overdue

log = logging.getLogger(__name__)


def create_app(store: Store, key: str) -> FastAPI:
    app = FastAPI(
        title="labelsure",
        summary="Finds the wrong labels in a classification dataset.",
        version=version("labelsure"),
        lifespan=_lifespan,
        # These pages would load scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = Services(store, Dispatcher(store.settings))
    app.add_middleware(Guard, key=key, settings=store.settings)
    problems.install(app)
    # Guard checks the key. This only tells readers of the OpenAPI document about it.
    bearer = Depends(HTTPBearer(auto_error=False))
    for routes in (datasets, items, jobs, models, reviews, exports, label_studio, operations):
        app.include_router(routes.router, dependencies=[bearer], responses=problems.RESPONSES)
    app.include_router(page.router)
    app.add_api_route("/health", health)
    return app


async def health() -> dict[str, str]:
    """Needs no key."""
    return {"status": "ok"}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    sweeper = asyncio.create_task(_sweep_for_ever(app.state.services))
    # Import torch now, so that neither start-up nor the first scoring request waits for it.
    threading.Thread(target=importlib.import_module, args=["labelsure.service.scorer"]).start()
    yield
    sweeper.cancel()


async def _sweep_for_ever(services: Services) -> None:
    """Send again the jobs whose worker died or whose message was lost."""

    def sweep() -> None:
        for job in overdue(services.store):
            services.dispatcher.send(job)
        services.dispatcher.prune()

    while True:
        try:
            await asyncio.to_thread(sweep)
        except Exception:
            log.exception("The sweep failed, and will be tried again")
        await asyncio.sleep(services.store.settings.lease_seconds / 6)
