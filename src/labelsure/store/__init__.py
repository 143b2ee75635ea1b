"""What the service keeps: rows in SQL and files in the blob store."""

from labelsure.settings import Settings
from labelsure.store.blobs import Blobs
from labelsure.store.database import Database


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings.database)
        self.blobs = Blobs(settings)
