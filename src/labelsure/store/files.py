"""Local files and folders that appear whole, or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labelsure.store.tables import new_id


@contextmanager
def creating(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It moves to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{new_id()}.partial")
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
