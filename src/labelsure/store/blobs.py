"""Where files live. All that derives from a dataset is under its folder, and goes with it.

A stored file never changes. With S3, the local folder is a cache of the bucket: write through
`creating`, and read what `fetch` or `open` returns.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Literal

import fsspec

from labelsure import files
from labelsure.settings import Settings

Kind = Literal["uploads", "versions", "features", "checkpoints", "models", "drafts"]
# Rows refer to these. The other kinds can be made again.
_LASTING = ("uploads", "versions", "models")
_MARK = "database-id"


def place(dataset_id: str, kind: Kind, name: str) -> str:
    """Where a file or folder is below the root. A dataset's own place is its id."""
    return f"{dataset_id}/{kind}/{name}"


def dataset_of(place: str) -> str:
    return place.partition("/")[0]


class Blobs:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.local_storage / "datasets"
        # Where unfinished files are written, if not beside their targets.
        self.drafts: Path | None = None
        self.is_remote = settings.remote_storage is not None
        url = f"{settings.remote_storage}/datasets" if self.is_remote else str(self.root)
        self._system, self._prefix = fsspec.url_to_fs(
            url, use_listings_cache=False, skip_instance_cache=True
        )
        self._mark = f"{self._prefix.removesuffix('datasets')}{_MARK}"
        self._contents = lru_cache(maxsize=256)(self.listing)

    def dataset(self, dataset_id: str) -> Path:
        return self.root / dataset_id

    def upload(self, dataset_id: str, job_id: str) -> Path:
        return self.root / place(dataset_id, "uploads", job_id)

    def version(self, dataset_id: str, version: str) -> Path:
        return self.root / place(dataset_id, "versions", version)

    def features(self, dataset_id: str, encoder_key: str) -> Path:
        return self.root / place(dataset_id, "features", encoder_key)

    def checkpoints(self, dataset_id: str, job_id: str) -> Path:
        return self.root / place(dataset_id, "checkpoints", job_id)

    def model(self, dataset_id: str, model_id: str) -> Path:
        return self.root / place(dataset_id, "models", model_id)

    @contextmanager
    def creating(self, target: Path) -> Iterator[Path]:
        """Yield a path to write a file or a flat folder at. It is stored whole, or not at all."""
        with self._creating_locally(target) as draft:
            yield draft
            if self.is_remote:
                for path in draft.iterdir() if draft.is_dir() else [draft]:
                    self._system.put_file(str(path), self._key(target / path.relative_to(draft)))

    def listing(self, path: Path) -> list[Path]:
        """The stored files at or below the path."""
        found = (self.root / key[len(self._prefix) + 1 :] for key in self._find(path))
        return [file for file in found if not _is_draft(file)]

    def places(self) -> set[str]:
        """Every stored upload, version and model."""
        if self.is_remote:
            found = self.listing(self.root)
        else:
            found = [path for kind in _LASTING for path in _entries(self.root, kind)]
        split = (path.relative_to(self.root).parts[:3] for path in found)
        # A hidden name is a draft, or another program's, such as .DS_Store.
        visible = (parts for parts in split if len(parts) == 3 and not parts[2].startswith("."))
        return {"/".join(parts) for parts in visible if parts[1] in _LASTING}

    def check(self) -> None:
        """Raise unless the bucket, if there is one, answers."""
        if self.is_remote:
            bucket, _, folder = self._prefix.partition("/")
            self._system.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{folder}/", MaxKeys=1)

    def read_mark(self) -> str | None:
        """The id of the database that this storage belongs to."""
        with suppress(FileNotFoundError):
            return str(self._system.cat_file(self._mark).decode().strip())
        return None

    def write_mark(self, database_id: str) -> None:
        if self.is_remote:
            self._system.pipe_file(self._mark, database_id.encode())
        else:
            with self._creating_locally(Path(self._mark)) as draft:
                draft.write_text(database_id)

    def fetch(self, path: Path, skip: str | None = None) -> Path:
        """The path, once its file, or its folder's files but those matching `skip`, are there."""
        for file in self._contents(path) if self.is_remote else []:
            if file.exists():
                # The cache keeps what was used lately.
                os.utime(file)
            elif not (skip and file.match(skip)):
                with self._creating_locally(file) as draft:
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

    def _creating_locally(self, target: Path) -> AbstractContextManager[Path]:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (target.parent, self.drafts or target.parent):
            folder.mkdir(parents=True, exist_ok=True)
        return files.creating(target, self.drafts)

    def _find(self, path: Path) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(self._system.find(self._key(path)))
        return []

    def _key(self, path: Path) -> str:
        return str(self._prefix / path.relative_to(self.root))


def _entries(root: Path, kind: str) -> Iterator[Path]:
    for dataset in root.glob("*"):
        # A dataset may be deleted at any moment.
        with suppress(FileNotFoundError, NotADirectoryError):
            yield from (dataset / kind).iterdir()


def _is_draft(path: Path) -> bool:
    return any(part.endswith(files.DRAFT_SUFFIX) for part in path.parts)
