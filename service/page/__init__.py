"""The web page: static files, served under a policy that lets only them run."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from labelsure.service.http import access

router = APIRouter(include_in_schema=False)

POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy to make trusted types, the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # After an upgrade, old and new modules must not mix.
    "Cache-Control": "no-cache",
}
_FILES = StaticFiles(directory=Path(__file__).parent / "static")


@router.get("/")
@access.public
async def index(request: Request) -> Response:
    return await static(request, "index.html")


@router.get("/static/{path:path}")
@access.public
async def static(request: Request, path: str) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response
