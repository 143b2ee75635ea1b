"""Gives each request an id, counts and logs it, and turns any error into a problem reply."""

import logging
import re
import time

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labelsure import logs
from labelsure.service.http.problems import to_problem
from labelsure.store.tables import new_id

REQUESTS = Histogram(
    "labelsure_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.005, 0.02, 0.1, 0.5, 2, 10, 60),
)
_METHODS = ("GET", "POST", "DELETE")
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)

log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _PLAIN_ID.fullmatch(given) else new_id()
        status, start = 0, time.perf_counter()

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).append("X-Request-ID", request_id)
            await send(message)

        with logs.about(request_id=request_id):
            try:
                await self._app(scope, receive, send_marked)
            except Exception as error:
                if status:
                    # Only a broken connection can tell the caller that a stream is incomplete.
                    raise
                await to_problem(error)(scope, receive, send_marked)
            finally:
                _record(scope, status, time.perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    """Records the route's pattern, because the path itself may hold a user's data."""
    route = getattr(scope.get("route"), "path", "none")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    REQUESTS.labels(method, route, status).observe(seconds)
    # Callers poll, so successful reads are logged only at debug level.
    level = logging.DEBUG if method == "GET" and status < 400 else logging.INFO
    facts = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    log.log(level, "Request", extra=facts)
