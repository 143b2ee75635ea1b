"""The operator's Label Studio. No other address is ever contacted, and no redirect followed."""

import base64
import itertools
import logging
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import httpx
from pydantic import BaseModel, ValidationError

from labelsure.datasets.tasks import Task
from labelsure.errors import Conflict, InvalidInput, LabelsureError
from labelsure.settings import Settings

TASKS_PER_PAGE = 500
_MAX_IMAGE_BYTES = 2**28
# An access token lasts 300 seconds.
_REFRESH_SECONDS = 200
_FILE_ROUTES = re.compile(r"/(data|storage-data)/")
_CLOUD = ("s3://", "gs://", "azure-blob://", "azure-spi://")
_ADVICE = {
    301: " Set LABELSURE_LABEL_STUDIO_URL to the address that it redirects to.",
    401: " Check LABELSURE_LABEL_STUDIO_TOKEN. Legacy tokens work only where they are enabled.",
    403: " The token's user may not do this.",
    404: " Check the project's id, and LABELSURE_LABEL_STUDIO_URL.",
}

# httpx would log each address, and with it the names of users' files.
logging.getLogger("httpx").setLevel(logging.WARNING)


class ServerError(LabelsureError):
    status = 502


class Project(BaseModel):
    id: int
    title: str | None = None
    created_at: str
    label_config: str
    model_version: str | None = None
    # How many annotations finish a task.
    maximum_annotations: int = 1


def require_configured(settings: Settings) -> tuple[str, str]:
    if not (settings.label_studio_url and settings.label_studio_token):
        raise Conflict(
            "The service has no Label Studio to talk to. Start it with LABELSURE_LABEL_STUDIO_URL "
            "and LABELSURE_LABEL_STUDIO_TOKEN."
        )
    return settings.label_studio_url, settings.label_studio_token.get_secret_value().strip()


@contextmanager
def connect(settings: Settings, timeout: float = 300) -> Iterator["Server"]:
    url, token = require_configured(settings)
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
        raise Conflict("LABELSURE_LABEL_STUDIO_URL must look like https://labels.example.com.")
    # An error about a bad header would quote the token.
    if not re.fullmatch(r"[!-~]+", token):
        raise Conflict("LABELSURE_LABEL_STUDIO_TOKEN must be the token alone, without spaces.")
    transport = httpx.HTTPTransport(verify=ssl.create_default_context(), retries=2)
    waits = httpx.Timeout(timeout, connect=min(timeout, 10))
    with httpx.Client(base_url=url, transport=transport, timeout=waits, trust_env=False) as http:
        yield Server(http, token)


class Server:
    def __init__(self, http: httpx.Client, token: str) -> None:
        self._http, self._token = http, token
        self._access, self._refresh_at = "", 0.0

    def call(self, method: str, path: str, **request: Any) -> Any:
        with self._sending(method, path, **request) as response:
            return _json(response, f"{method} {path}")

    def project(self, project_id: int) -> Project:
        with _understood():
            return Project.model_validate(self.call("GET", f"/api/projects/{project_id}/"))

    def tasks(self, project_id: int, progress: Callable[[float], None]) -> Iterator[Task]:
        query = {"project": project_id, "fields": "all", "resolve_uri": False}
        seen = 0
        for number in itertools.count(1):
            params = query | {"page": number, "page_size": TASKS_PER_PAGE}
            with _understood():
                page = _Page.model_validate(self.call("GET", "/api/tasks/", params=params))
            yield from page.tasks
            if (seen := seen + len(page.tasks)) >= page.total or not page.tasks:
                return
            progress(seen / page.total)

    def image(self, reference: str, task_id: int | str | None) -> bytes:
        """The file that a task names, if Label Studio itself serves it."""
        if reference.startswith("data:"):
            with suppress(ValueError):
                return base64.b64decode(reference.partition(",")[2])
        with self._sending("GET", self._route(reference, task_id)) as response:
            if response.status_code == 401 or response.is_server_error:
                _json(response, "the request for an image")
            if response.is_redirect:
                raise InvalidInput("Label Studio redirects to the image, which is not followed")
            if not response.is_success:
                raise InvalidInput(f"Label Studio answered {response.status_code} for the image")
            data = bytearray()
            for block in response.iter_bytes():
                data += block
                if len(data) > _MAX_IMAGE_BYTES:
                    raise InvalidInput(f"the file is larger than {_MAX_IMAGE_BYTES // 2**20} MB")
            return bytes(data)

    def _route(self, reference: str, task_id: int | str | None) -> str:
        if reference.startswith(_CLOUD) and isinstance(task_id, int):
            uri = base64.urlsafe_b64encode(reference.encode(errors="replace")).decode()
            return f"/tasks/{task_id}/resolve/?fileuri={uri}"
        base = self._http.base_url
        route = reference.removeprefix(str(base).rstrip("/")).removeprefix(base.path.rstrip("/"))
        climbs = ".." in re.split(r"[/\\?]", unquote(route))
        if not _FILE_ROUTES.match(route) or climbs or not route.isprintable() or len(route) > 4000:
            raise InvalidInput("Label Studio does not hold the image, and no other host is asked")
        return route

    @contextmanager
    def _sending(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            headers = {"Authorization": self._authorization()}
            with self._http.stream(method, path, headers=headers, **request) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerError(
                f"Nothing answered at LABELSURE_LABEL_STUDIO_URL ({type(error).__name__})."
            ) from None

    def _authorization(self) -> str:
        # A personal access token is a JWT, which must be exchanged for a short-lived one.
        if self._token.count(".") != 2:
            return f"Token {self._token}"
        if time.monotonic() >= self._refresh_at:
            response = self._http.post("/api/token/refresh/", json={"refresh": self._token})
            self._access = _json(response, "the token's refresh")["access"]
            self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        return f"Bearer {self._access}"


class _Page(BaseModel):
    tasks: list[Task]
    total: int


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise ServerError(f"Label Studio's answer has an unexpected `{place}`.") from None


def _json(response: httpx.Response, request: str) -> Any:
    """An error names only the status: Label Studio's own message may quote a task."""
    if not response.is_success:
        advice = _ADVICE.get(301 if response.is_redirect else response.status_code, "")
        raise ServerError(f"Label Studio answered {response.status_code} to {request}.{advice}")
    try:
        return response.json() if response.read() else None
    except ValueError:
        raise ServerError(
            "What answers at LABELSURE_LABEL_STUDIO_URL is not Label Studio."
        ) from None
