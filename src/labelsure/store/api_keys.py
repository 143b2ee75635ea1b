"""API keys. They are long and random, so a plain hash is enough to keep them secret."""

import hashlib
import secrets
import time
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from labelsure.store.database import Database, require
from labelsure.store.tables import KeyRow


class Scope(StrEnum):
    FULL = "full"
    SCORE = "score"
    MONITOR = "monitor"


def new_secret() -> str:
    return f"lsk_{secrets.token_urlsafe(32)}"


def digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def add(session: Session, name: str, scope: Scope) -> tuple[KeyRow, str]:
    secret = new_secret()
    session.add(row := KeyRow(name=name, scope=scope.value, digest=digest(secret.encode())))
    return row, secret


def listed(database: Database) -> list[KeyRow]:
    with database.reading() as session:
        return list(session.scalars(select(KeyRow).order_by(KeyRow.created_at)))


def revoke(database: Database, key_id: str) -> None:
    with database.writing() as session:
        row = require(session, KeyRow, key_id)
        row.revoked_at = row.revoked_at or time.time()


def scope_of(database: Database, secret: bytes) -> Scope | None:
    if not secret:
        return None
    with database.reading() as session:
        row = session.scalar(select(KeyRow).filter_by(digest=digest(secret), revoked_at=None))
    return Scope(row.scope) if row else None
