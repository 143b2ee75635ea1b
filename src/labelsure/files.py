"""Local files and folders that appear whole, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT_SUFFIX = ".partial"


@contextmanager
def creating(target: Path, drafts: Path | None = None) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It moves to `target` if the block succeeds.

    The path is in the folder `drafts`, or else beside the target.
    """
    draft = (drafts or target.parent) / f".{secrets.token_hex(8)}{DRAFT_SUFFIX}"
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    # Another process may be removing the same folder, which stops `rmtree` halfway.
    while path.is_dir():
        with suppress(FileNotFoundError):
            shutil.rmtree(path)
    path.unlink(missing_ok=True)


def make_private(path: Path) -> None:
    """Take away the group's and others' rights, if the file exists."""
    with suppress(FileNotFoundError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
