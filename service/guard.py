"""Refuses a request that has no key, or is too large, before its body is read."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labelsure.service.auth import is_authorised
from labelsure.service.problems import problem
from labelsure.settings import Settings


def _is_public(method: str, path: str) -> bool:
    """The page's own files hold no data. It sends the key with each call that it makes."""
    return method == "GET" and (path in ("/", "/health") or path.startswith("/static/"))


class Guard:
    def __init__(self, app: ASGIApp, key: str, settings: Settings) -> None:
        self._app, self._key, self._settings = app, key, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_public(scope["method"], scope["path"]):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if not is_authorised(headers.get("authorization", ""), self._key):
            detail = "Send the API key as `Authorization: Bearer KEY`, or as the Basic password."
            return await problem(401, detail, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

        is_upload = scope["path"].startswith("/v1/datasets")
        setting = "max_upload_bytes" if is_upload else "max_request_bytes"
        limit, received = getattr(self._settings, setting), 0
        too_large = f"The body is over the limit of {limit:,} bytes (LABELSURE_{setting.upper()})."
        if int(headers.get("content-length", 0)) > limit:
            return await problem(413, too_large)(scope, receive, send)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        return await self._app(scope, receive_within_limit, send)
