"""Builds the application."""

import asyncio
import importlib
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from labelsure.dispatch import Dispatcher
from labelsure.service import page
from labelsure.service.http import access, problems
from labelsure.service.http.context import Services
from labelsure.service.http.guard import Guard
from labelsure.service.http.request_log import RequestLog
from labelsure.service.http.vanishing import explain_missing_files
from labelsure.service.routes import (
    datasets,
    exports,
    imports,
    items,
    jobs,
    label_studio,
    models,
    operations,
    reviews,
    sign_in,
)
from labelsure.service.sweeper import sweep_for_ever
from labelsure.store import Store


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
    problems.install(app)
    # Guard checks the key. This only tells readers of the OpenAPI document about it.
    bearer = Depends(HTTPBearer(auto_error=False))
    shared = [bearer, Depends(explain_missing_files, scope="function")]
    resources = (datasets, imports, items, jobs, models, reviews, exports, label_studio)
    for routes in (*resources, sign_in, operations):
        app.include_router(routes.router, dependencies=shared, responses=problems.RESPONSES)
    app.include_router(page.router)
    app.add_api_route("/health", health)
    app.add_middleware(Guard, key=key, store=store, routes=access.AccessTable(app.routes))
    app.add_middleware(RequestLog)
    return app


@access.public
async def health() -> dict[str, str]:
    """Needs no key."""
    return {"status": "ok"}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    sweeper = asyncio.create_task(sweep_for_ever(app.state.services))
    # Import torch now, so that neither start-up nor the first scoring request waits for it.
    threading.Thread(target=importlib.import_module, args=["labelsure.scoring.scorer"]).start()
    yield
    sweeper.cancel()
