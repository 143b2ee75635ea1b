"""Refuses a request that has no right, no room or too large a body, before that body is read."""

import asyncio
import re
import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labelsure.service.http.auth import offered_key
from labelsure.store import Store, api_keys, jobs

# Each matches a method and a path. The page's own files hold no data.
PUBLIC = re.compile(r"GET /(health|static/.*)?|POST /v1/sign-in")
ALLOWED = {
    api_keys.Scope.FULL: re.compile(r".*", re.DOTALL),
    api_keys.Scope.SCORE: re.compile(
        r"(GET|POST) /v1/models/\w+/(score|label-studio/(health|setup|predict|webhook|versions))/?"
    ),
    api_keys.Scope.MONITOR: re.compile(r"GET /(ready|metrics|v1/workers)"),
}
UPLOADS = re.compile(r"POST /v1/datasets(/\w+/items)?/?")


class Guard:
    def __init__(self, app: ASGIApp, key: str, store: Store) -> None:
        self._app, self._key, self._store = app, key.encode(), store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or PUBLIC.fullmatch(
            call := f"{scope['method']} {scope['path']}"
        ):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        await self._require_right(offered_key(headers), call)
        if UPLOADS.fullmatch(call):
            await asyncio.to_thread(self._require_room)

        setting = "max_upload_bytes" if UPLOADS.fullmatch(call) else "max_request_bytes"
        limit, received = getattr(self._store.settings, setting), 0
        too_large = f"The body is over the limit of {limit:,} bytes (LABELSURE_{setting.upper()})."
        if int(headers.get("content-length", 0)) > limit:
            raise HTTPException(413, too_large)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        return await self._app(scope, receive_within_limit, send)

    async def _require_right(self, offered: bytes, call: str) -> None:
        if secrets.compare_digest(offered, self._key):
            return
        granted = await asyncio.to_thread(api_keys.scope_of, self._store.database, offered)
        if not granted:
            detail = "Send an API key as `Authorization: Bearer KEY`, or as the Basic password."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if not ALLOWED[granted].fullmatch(call):
            raise HTTPException(403, f"This key's scope is `{granted}`. Use a `full` one here.")

    def _require_room(self) -> None:
        """Spares the caller an upload that the job's own transaction would refuse."""
        with self._store.database.reading() as session:
            jobs.require_room(session, self._store.settings.max_queued_jobs)
