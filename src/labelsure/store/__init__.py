"""What the service keeps: rows in SQL and files in the blob store."""

import errno
import os

from botocore import exceptions as s3

from labelsure.settings import Settings
from labelsure.store.blobs import Blobs
from labelsure.store.database import CONNECTION_ERRORS, Database


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings.database)
        self.blobs = Blobs(settings)


def is_outage(error: BaseException) -> bool:
    """Whether the database or the bucket could not be reached, so that a later try may work."""
    return isinstance(error, (*CONNECTION_ERRORS, s3.ConnectionError, s3.HTTPClientError))


def is_disk_full(error: BaseException) -> bool:
    """Arrow, safetensors and SQLite each have their own exception for it, so the words decide."""
    return os.strerror(errno.ENOSPC) in str(error) or "disk is full" in str(error)
