"""Routes for operators."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from cachetools.func import ttl_cache
from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labelsure.service.http import access
from labelsure.service.http.context import Context
from labelsure.store import Store, pairing, workers
from labelsure.store.database import CONNECTION_ERRORS
from labelsure.store.tables import JobRow

log = logging.getLogger(__name__)
router = APIRouter(tags=["operations"])


class Worker(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    host: str
    device: str = Field(examples=["cpu", "cuda: NVIDIA L4"])
    queues: list[str]


@router.get("/v1/workers")
@access.for_monitoring
def list_workers(context: Context) -> list[Worker]:
    """The workers that are alive, and their devices."""
    with context.store.database.reading() as session:
        return [Worker.model_validate(row) for row in workers.alive(session)]


@router.get("/ready")
@access.for_monitoring
def ready(context: Context) -> dict[str, str]:
    """503, naming the cause, unless the database, the broker and the storage all answer, and the
    database and the storage belong together."""
    checks: dict[str, Callable[[], object]] = {
        "database": lambda: context.store.database.engine.connect().close(),
        "broker": context.dispatcher.check,
        "storage": lambda: _check_storage(context.store),
    }
    for name, check in checks.items():
        try:
            check()
        except pairing.Mismatch:
            raise
        except Exception:
            log.exception("The %s is not ready", name)
            raise HTTPException(503, f"The {name} does not answer.") from None
    return {"status": "ready"}


def _check_storage(store: Store) -> None:
    store.blobs.check()
    pairing.require(store, compare_files=not store.blobs.is_remote)
    if store.blobs.is_remote:
        _compare_bucket(store)


@ttl_cache(ttl=300)
def _compare_bucket(store: Store) -> None:
    """Listing a whole bucket is slow, so a good result stands for a while."""
    pairing.require(store)


@router.get("/metrics", response_class=Response)
@access.for_monitoring
def metrics(context: Context) -> Response:
    """For Prometheus: this process's requests, and the whole service's jobs and workers."""
    shared = CollectorRegistry()
    with suppress(*CONNECTION_ERRORS), context.store.database.reading() as session:
        _count(session, shared)
    return Response(generate_latest() + generate_latest(shared), media_type=CONTENT_TYPE_LATEST)


def _count(session: Session, registry: CollectorRegistry) -> None:
    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"labelsure_{name}", meaning, labels, registry=registry)

    jobs = gauge("jobs", "Jobs on record.", "kind", "status")
    by_state = JobRow.kind, JobRow.status
    for kind, status, count in session.execute(select(*by_state, func.count()).group_by(*by_state)):
        jobs.labels(kind, status).set(count)
    oldest = session.scalar(select(func.min(JobRow.created_at)).filter_by(status="queued"))
    age = time.time() - oldest if oldest else 0
    gauge("oldest_queued_seconds", "The age of the oldest job that is waiting.").set(age)
    alive, served = gauge("workers", "Workers that are alive.", "queue"), workers.alive(session)
    for queue in workers.QUEUES:
        alive.labels(queue).set(sum(queue in worker.queues for worker in served))
