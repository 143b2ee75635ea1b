"""Calls to the service, repeated safely when they fail on the way, with errors that say why."""

import secrets
import time
from contextlib import suppress
from typing import Any, NoReturn

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from labelsure.errors import Conflict, InvalidInput, LabelsureError, NotFound, TooLarge

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_TRANSIENT_STATUSES = (429, 502, 503, 504)
_BACKOFF = wait_exponential(multiplier=0.25, max=4)
_ERRORS = {error.status: error for error in (NotFound, Conflict, TooLarge, InvalidInput)}


class _Transient(Exception):
    """A failure that is worth another try."""

    def __init__(self, error: LabelsureError, retry_after: str = "") -> None:
        self.error, self.retry_after = error, float(retry_after) if retry_after.isdecimal() else 0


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
        for attempt in self._retrying():
            with attempt:
                response = self._send_once(built, stream, attempt.retry_state.attempt_number > 1)
        return response

    def _retrying(self) -> Retrying:
        failed_at: float | None = None

        def out_of_patience(state: RetryCallState) -> bool:
            # Counted from the first failure, because an upload may take hours before it fails.
            nonlocal failed_at
            failed_at = failed_at or time.monotonic()
            return time.monotonic() + state.upcoming_sleep > failed_at + self.patience

        return Retrying(
            retry=retry_if_exception_type(_Transient),
            wait=lambda state: max(_BACKOFF(state), _failure(state).retry_after),
            stop=out_of_patience,
            retry_error_callback=_give_up,
        )

    def _send_once(self, request: httpx.Request, stream: bool, is_repeat: bool) -> httpx.Response:
        try:
            response = self.http.send(request, stream=stream)
            self._has_answered = True
            is_html = response.headers.get("Content-Type", "").startswith("text/html")
            if response.is_success and not is_html:
                return response
            response.read()
        except httpx.TransportError as fault:
            # A service that never answered is more likely a wrong URL than a restart.
            if isinstance(fault, httpx.ConnectError) and not self._has_answered:
                raise self.unreachable(fault) from None
            raise _Transient(self.unreachable(fault)) from None
        if is_repeat and (request.method, response.status_code) == ("DELETE", 404):
            # The earlier try did it, and its answer was lost.
            return response
        if response.status_code in _TRANSIENT_STATUSES:
            raise _Transient(_refusal(response), response.headers.get("Retry-After", ""))
        raise _refusal(response)

    def unreachable(self, fault: httpx.TransportError) -> LabelsureError:
        return LabelsureError(
            f"No answer from {_origin(self.http.base_url)} ({str(fault) or type(fault).__name__}). "
            "Check the URL, and that `labelsure serve` is running."
        )


def _failure(state: RetryCallState) -> _Transient:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, _Transient)
    return failure


def _give_up(state: RetryCallState) -> NoReturn:
    raise _failure(state).error from None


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
