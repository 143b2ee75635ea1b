"""Where files live. All that derives from a dataset is under its folder, and goes with it.

A stored file never changes. With S3, the local folder is a cache of the bucket: write through
`creating`, and read what `fetch` or `open` returns.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import fsspec

from labelsure.settings import Settings
from labelsure.store import files


class Blobs:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.local_storage / "datasets"
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.is_remote = settings.remote_storage is not None
        url = f"{settings.remote_storage}/datasets" if self.is_remote else str(self.root)
        self._system, self._prefix = fsspec.url_to_fs(
            url, use_listings_cache=False, skip_instance_cache=True
        )
        self._contents = lru_cache(maxsize=256)(self.listing)

    def dataset(self, dataset_id: str) -> Path:
        return self.root / dataset_id

    def upload(self, dataset_id: str, job_id: str) -> Path:
        return self.dataset(dataset_id) / "uploads" / job_id

    def version(self, dataset_id: str, version: str) -> Path:
        return self.dataset(dataset_id) / "versions" / version

    def features(self, dataset_id: str, encoder_key: str) -> Path:
        return self.dataset(dataset_id) / "features" / encoder_key

    def checkpoints(self, dataset_id: str, job_id: str) -> Path:
        return self.dataset(dataset_id) / "checkpoints" / job_id

    def model(self, dataset_id: str, model_id: str) -> Path:
        return self.dataset(dataset_id) / "models" / model_id

    @contextmanager
    def creating(self, target: Path) -> Iterator[Path]:
        """Yield a path to write a file or a flat folder at. It is stored whole, or not at all."""
        with files.creating(target) as draft:
            yield draft
            if self.is_remote:
                for path in draft.iterdir() if draft.is_dir() else [draft]:
                    self._system.put_file(str(path), self._key(target / path.relative_to(draft)))

    def listing(self, path: Path) -> list[Path]:
        """The stored files at or below the path."""
        found = (self.root / key[len(self._prefix) + 1 :] for key in self._find(path))
        return [file for file in found if not any(p.endswith(".partial") for p in file.parts)]

    def entries(self, folder: Path) -> set[Path]:
        """The files and folders directly in the folder, stored or local, drafts included."""
        stored = {folder / path.relative_to(folder).parts[0] for path in self.listing(folder)}
        return stored | set(folder.glob("*"))

    def check(self) -> None:
        """Raise unless the storage answers."""
        if self.is_remote:
            bucket, _, folder = self._prefix.partition("/")
            self._system.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{folder}/", MaxKeys=1)
        else:
            self.root.stat()

    def fetch(self, path: Path, skip: str | None = None) -> Path:
        """The path, once its file, or its folder's files but those matching `skip`, are there."""
        for file in self._contents(path) if self.is_remote else []:
            if file.exists():
                # The cache keeps what was used lately.
                os.utime(file)
            elif not (skip and file.match(skip)):
                with files.creating(file) as draft:
                    self._system.get_file(self._key(file), str(draft))
        return path

    def open(self, path: Path) -> BinaryIO:
        """For reading part of a large file, without fetching it all."""
        if path.exists():
            return path.open("rb")
        file: BinaryIO = self._system.open(self._key(path), cache_type="none")
        return file

    def remove(self, path: Path) -> None:
        if self.is_remote and (keys := self._find(path)):
            self._system.rm(keys)
        files.remove(path)

    def _find(self, path: Path) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(self._system.find(self._key(path)))
        return []

    def _key(self, path: Path) -> str:
        return str(self._prefix / path.relative_to(self.root))
