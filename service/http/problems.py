"""Every error leaves as RFC 9457 problem JSON."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy.exc import DataError
from starlette.exceptions import HTTPException

from labelsure.errors import LabelsureError, QueueFull
from labelsure.service.http.idempotency import AlreadyDone
from labelsure.store.faults import is_disk_full, is_outage

log = logging.getLogger(__name__)
MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["There is no job with the id 'abc'."])


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "`detail` names the cause and the fix.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    return Response(json.dumps(body | {"detail": detail}), status, headers, MEDIA_TYPE)


def describe(errors: list[Any]) -> str:
    """Pydantic's errors as sentences, without the input, which may be huge or private."""
    faults = (
        f"{'.'.join(map(str, error['loc'])) or 'value'}: {error['msg']}" for error in errors[:5]
    )
    return "; ".join(faults) + "."


def to_problem(error: Exception) -> Response:
    if isinstance(error, AlreadyDone):
        return error.response
    if is_disk_full(error):
        return problem(507, "The service's disk is full. Nothing was stored.")
    if isinstance(error, QueueFull):
        return problem(error.status, str(error), {"Retry-After": "30"})
    if isinstance(error, LabelsureError):
        return problem(error.status, str(error))
    if isinstance(error, RequestValidationError):
        return problem(422, describe(list(error.errors())))
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, DataError | UnicodeEncodeError):
        return problem(422, "A text holds a character that cannot be stored, such as NUL.")
    log.error("The request failed", exc_info=error)
    if is_outage(error):
        return problem(503, "The database or the storage does not answer.", {"Retry-After": "2"})
    return problem(500, "An unexpected error occurred. The service's log has the details.")


def install(app: FastAPI) -> None:
    """Replace FastAPI's own two handlers. `RequestLog` catches every other error."""

    async def handle(_request: Request, error: Exception) -> Response:
        return to_problem(error)

    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)
