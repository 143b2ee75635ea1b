"""What the service keeps: rows in SQL and files in the blob store."""

import copy
from typing import Self

from labelsure.settings import Settings
from labelsure.store.blobs import Blobs
from labelsure.store.database import Database


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings.database)
        self.blobs = Blobs(settings)

    def drafting_in(self, place: str) -> Self:
        """The same store, with unfinished files kept in one folder that a row can schedule."""
        store = copy.copy(self)
        store.blobs = copy.copy(self.blobs)
        store.blobs.drafts = self.blobs.root / place
        return store
