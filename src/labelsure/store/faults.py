"""Tells an outage and a full disk from other errors, by type and code.

An error's message is no guide, because it may quote a user's data.
"""

import errno
import sqlite3

from botocore import exceptions as s3
from psycopg.errors import DiskFull
from safetensors import SafetensorError

from labelsure.store.database import CONNECTION_ERRORS

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def is_outage(error: BaseException) -> bool:
    """Whether the database or the bucket could not be reached, so that a later try may work."""
    return isinstance(error, (*CONNECTION_ERRORS, s3.ConnectionError, s3.HTTPClientError))


def is_disk_full(error: BaseException | None) -> bool:
    """SQLAlchemy and FastAPI wrap the error that says so, so its causes count too."""
    match error:
        case None:
            return False
        case OSError(errno=code) if code in _NO_ROOM:
            return True
        case sqlite3.Error(sqlite_errorcode=sqlite3.SQLITE_FULL) | DiskFull():
            return True
        case SafetensorError():
            # It has no attribute for the code, which ends its message.
            return str(error).endswith(tuple(f"(os error {code})" for code in _NO_ROOM))
    return is_disk_full(error.__cause__)
