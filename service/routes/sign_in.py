"""Routes that sign a browser in by a link, and out again."""

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel

from labelsure.service.http import access
from labelsure.service.http.auth import offered_key
from labelsure.service.http.context import WRITES, Context
from labelsure.store import sign_in

router = APIRouter(prefix="/v1", tags=["operations"])


class SignedIn(BaseModel):
    key: str


@router.post("/sign-in")
@access.public
def redeem_link(context: Context, request: Request, response: Response) -> SignedIn:
    """Send a sign-in link's token in place of a key, and get a new `full` key. It works once."""
    key = sign_in.redeem(context.store.database, offered_key(request.headers))
    if key is None:
        detail = "This sign-in link was used or has expired. `labelsure sign-in` prints another."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    response.headers["Cache-Control"] = "no-store"
    return SignedIn(key=key)


@router.post("/sign-out", status_code=204, dependencies=[WRITES])
def sign_out(context: Context, request: Request) -> None:
    """Revoke the caller's key, if it came from a sign-in link."""
    sign_in.end(context.store.database, offered_key(request.headers))
