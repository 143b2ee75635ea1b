"""Every error leaves as RFC 9457 problem JSON."""

import errno
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from labelsure.errors import LabelsureError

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


async def _handle(_request: Request, error: Exception) -> Response:
    if isinstance(error, LabelsureError):
        return problem(error.status, str(error))
    if isinstance(error, RequestValidationError):
        return problem(422, describe(list(error.errors())))
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return problem(507, "The service's disk is full.")
    return problem(500, "An unexpected error occurred. The service's log has the details.")


def install(app: FastAPI) -> None:
    for kind in (LabelsureError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _handle)
