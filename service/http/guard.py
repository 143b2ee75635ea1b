"""Checks a request's key and size, and the job queue's room, before the body is read."""

import asyncio
import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from labelsure.service.http.access import Access, AccessTable
from labelsure.service.http.auth import offered_key
from labelsure.service.http.limits import limit_body
from labelsure.store import Store, api_keys, jobs


class Guard:
    def __init__(self, app: ASGIApp, key: str, store: Store, routes: AccessTable) -> None:
        self._app, self._key, self._store, self._routes = app, key.encode(), store, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            access, headers = (
                self._routes.find(scope["method"], scope["path"]),
                Headers(scope=scope),
            )
            if access.needs_key:
                await self._require_key(offered_key(headers), access)
            if access.takes_upload:
                await asyncio.to_thread(self._require_room)
            setting = "max_upload_bytes" if access.takes_upload else "max_request_bytes"
            receive = limit_body(receive, headers, self._store.settings, setting)
        await self._app(scope, receive, send)

    async def _require_key(self, offered: bytes, access: Access) -> None:
        if secrets.compare_digest(offered, self._key):
            return
        granted = await asyncio.to_thread(api_keys.scope_of, self._store.database, offered)
        if not granted:
            detail = "Send an API key as `Authorization: Bearer KEY`, or as the Basic password."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if granted not in (api_keys.Scope.FULL, access.scope):
            raise HTTPException(403, f"This key's scope is `{granted}`. Use a `full` one here.")

    def _require_room(self) -> None:
        """Spares the caller an upload that the job's own transaction would refuse."""
        with self._store.database.reading() as session:
            jobs.require_room(session, self._store.settings.max_queued_jobs)
