"""The API's background work. Any number of API processes may do it at once."""

import asyncio
import logging

from labelsure.service.http import idempotency
from labelsure.service.http.context import Services
from labelsure.store import deletions, jobs

log = logging.getLogger(__name__)


async def sweep_for_ever(services: Services) -> None:
    store, janitor = services.store, deletions.Janitor(services.store)

    def sweep() -> None:
        for job in jobs.overdue(store):
            services.dispatcher.send(job)
        services.dispatcher.prune()
        with store.database.writing() as session:
            idempotency.forget_old(session)
        deletions.remove_due(store)
        janitor.drop_local_copies()

    while True:
        try:
            await asyncio.to_thread(sweep)
        except Exception:
            log.exception("The sweep failed, and will be tried again")
        await asyncio.sleep(store.settings.lease_seconds / 6)
