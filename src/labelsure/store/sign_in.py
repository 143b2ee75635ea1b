"""Sign-in links. Each holds a token that one browser can trade, once, for a key of its own."""

import secrets
import time

from sqlalchemy import delete, select, update

from labelsure.store import api_keys
from labelsure.store.database import Database
from labelsure.store.tables import KeyRow, SignInRow

VALID_MINUTES = 15
KEY_NAME = "a browser, by a sign-in link"


def issue(database: Database) -> str:
    token, now = secrets.token_urlsafe(32), time.time()
    with database.writing() as session:
        session.execute(delete(SignInRow).where(SignInRow.expires_at < now))
        own = api_keys.digest(token.encode())
        session.add(SignInRow(id=own, expires_at=now + 60 * VALID_MINUTES))
    return token


def redeem(database: Database, token: bytes) -> str | None:
    """A new key, or None if the token is unknown, used or expired."""
    valid = (SignInRow.id == api_keys.digest(token)) & (SignInRow.expires_at > time.time())
    # Anyone may call this, so a wrong token must not take the writers' lock.
    with database.reading() as session:
        if session.scalar(select(SignInRow.id).where(valid)) is None:
            return None
    with database.writing() as session:
        if session.scalar(delete(SignInRow).where(valid).returning(SignInRow.id)) is None:
            return None
        return api_keys.add(session, KEY_NAME, api_keys.Scope.FULL)[1]


def end(database: Database, secret: bytes) -> None:
    """Revoke the key if a link gave it. Any other key may have other users."""
    own = update(KeyRow).filter_by(digest=api_keys.digest(secret), name=KEY_NAME)
    with database.writing() as session:
        session.execute(own.values(revoked_at=time.time()))
