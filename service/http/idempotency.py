"""Idempotency-Key. A POST's receipt is written in the transaction that does its work."""

import asyncio
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from labelsure.errors import InvalidInput
from labelsure.service.http.auth import offered_key
from labelsure.service.http.context import WRITES, Context
from labelsure.store.database import Database
from labelsure.store.tables import ReceiptRow

KEPT_SECONDS = 24 * 3600
Reply = TypeVar("Reply", bound=BaseModel)


class AlreadyDone(Exception):
    def __init__(self, receipt: ReceiptRow, status: int) -> None:
        self.response = JSONResponse(receipt.reply, status, {"Idempotent-Replayed": "true"})


@dataclass(frozen=True)
class Receipt:
    database: Database
    status: int
    # None if the request has no key.
    id: str | None = None
    fingerprint: str = ""
    # The dataset that the request's path names.
    dataset_id: str | None = None

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that does not start if a copy of this request has finished meanwhile."""
        with self.database.writing() as session:
            self.require_new(session)
            yield session

    def keep(self, session: Session, reply: Reply, dataset_id: str | None = None) -> Reply:
        """The receipt goes when its dataset does. Name that, unless the request's path does."""
        if self.id:
            session.add(
                ReceiptRow(
                    id=self.id,
                    dataset_id=dataset_id or self.dataset_id,
                    fingerprint=self.fingerprint,
                    reply=reply.model_dump(mode="json"),
                )
            )
        return reply

    def require_new(self, session: Session) -> None:
        if self.id and (earlier := session.get(ReceiptRow, self.id)):
            if earlier.fingerprint != self.fingerprint:
                raise InvalidInput("This Idempotency-Key was used for a different request.")
            raise AlreadyDone(earlier, self.status)


def forget_old(session: Session) -> None:
    session.execute(delete(ReceiptRow).where(ReceiptRow.created_at < time.time() - KEPT_SECONDS))


async def _fingerprint(request: Request) -> str:
    digest = hashlib.sha256(f"{request.url.path}?{request.url.query}".encode())
    if "form" not in request.headers.get("content-type", ""):
        digest.update(await request.body())
        return digest.hexdigest()
    # A multipart boundary is random, so the fields are hashed instead of the bytes.
    for name, value in sorted((await request.form()).items()):
        if isinstance(value, str):
            digest.update(repr((name, value)).encode())
        else:
            content = await asyncio.to_thread(hashlib.file_digest, value.file, "sha256")  # type: ignore[arg-type]
            digest.update(content.digest())
            await value.seek(0)
    return digest.hexdigest()


async def _receipt(
    request: Request,
    context: Context,
    _turn: Annotated[None, WRITES],
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="A repeat gets the first answer again.")
    ] = None,
) -> Receipt:
    database, status = context.store.database, request.scope["route"].status_code or 200
    if not idempotency_key:
        return Receipt(database, status)
    own = hashlib.sha256(offered_key(request.headers) + b" " + idempotency_key.encode())
    dataset_id = request.path_params.get("dataset_id")
    receipt = Receipt(database, status, own.hexdigest(), await _fingerprint(request), dataset_id)

    def look_up() -> None:
        with database.reading() as session:
            receipt.require_new(session)

    await asyncio.to_thread(look_up)
    return receipt


Idempotent = Annotated[Receipt, Depends(_receipt)]
