"""Calls to the service, repeated safely when they fail on the way, with errors that say why."""

import itertools
import secrets
import time
from contextlib import suppress
from typing import Any

import httpx

from labelsure.errors import Conflict, InvalidInput, LabelsureError, NotFound, TooLarge

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_PASSING_STATUSES = (429, 502, 503, 504)
_ERRORS = {error.status: error for error in (NotFound, Conflict, TooLarge, InvalidInput)}


class Connection:
    def __init__(self, url: str, key: str, *, patience: float = 60) -> None:
        """`patience` is for how many seconds a call is repeated after it first fails."""
        if not _is_url(url):
            raise InvalidInput("The service's URL must look like http://HOST:PORT or https://HOST.")
        if not (key := key.strip()) or not (key.isascii() and key.isprintable()):
            raise InvalidInput("The API key is empty, or holds a character that no key has.")
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(600, connect=10),
            # A proxy named in the environment is not meant for this machine's own service.
            mounts={f"all://{host}": None for host in LOOPBACK},
        )
        self.patience = patience
        self._has_answered = False

    def call(self, method: str, path: str, stream: bool = False, **request: Any) -> httpx.Response:
        """A successful response from `/v1/{path}`. The caller closes a streamed one."""
        headers = httpx.Headers(request.pop("headers", None))
        if method == "POST":
            headers.setdefault("Idempotency-Key", secrets.token_hex(16))
        built = self.http.build_request(method, f"/v1/{path}", headers=headers, **request)
        deadline = None
        for attempt in itertools.count():
            pause = 0.25 * 2 ** min(attempt, 4)
            try:
                response = self.http.send(built, stream=stream)
                self._has_answered = True
                if response.is_success:
                    break
                response.read()
                if attempt and (method, response.status_code) == ("DELETE", 404):
                    # The earlier try did it, and its answer was lost.
                    break
                error = _refusal(response)
                if response.status_code not in _PASSING_STATUSES:
                    raise error
                with suppress(KeyError, ValueError):
                    pause = max(pause, float(response.headers["Retry-After"]))
            except httpx.TransportError as fault:
                error = self.unreachable(fault)
                # A service that never answered is more likely a wrong URL than a restart.
                if isinstance(fault, httpx.ConnectError) and not self._has_answered:
                    raise error from None
            deadline = deadline or time.monotonic() + self.patience
            if time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)
        if response.headers.get("Content-Type", "").startswith("text/html"):
            response.close()
            raise _refusal(response)
        return response

    def unreachable(self, fault: httpx.TransportError) -> LabelsureError:
        return LabelsureError(
            f"No answer from {_origin(self.http.base_url)} ({str(fault) or type(fault).__name__}). "
            "Check the URL, and that `labelsure serve` is running."
        )


def _is_url(text: str) -> bool:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        return url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) < 2**16
    return False


def _refusal(response: httpx.Response) -> LabelsureError:
    status = response.status_code
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        error = _ERRORS.get(status, LabelsureError)(response.json()["detail"])
    else:
        error = LabelsureError(
            f"{_origin(response.url)} answered {status} {response.reason_phrase}, but not as "
            "labelsure does. Check the URL, and any proxy in front of the service."
        )
    error.status = status
    return error


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
