"""Makes one file to upload of a path or a table."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from rich.progress import Progress

from labelsure.errors import InvalidInput


@contextmanager
def as_file(source: Any, progress: Progress) -> Iterator[tuple[str, Path]]:
    """The upload's name, and a file that holds it until the block ends."""
    with tempfile.TemporaryDirectory(prefix="labelsure-") as scratch:
        packed = Path(scratch) / "upload"
        if not isinstance(source, str | os.PathLike):
            _write_table(source, packed)
            yield "table", packed
            return
        path = Path(source).expanduser()
        if not (path.is_dir() or path.is_file()):
            raise InvalidInput(f"There is no file or folder at {path}.")
        if path.is_dir():
            _write_zip(path, packed, progress)
        yield _readable(path.name or path.resolve().name), packed if path.is_dir() else path


def _write_table(source: Any, target: Path) -> None:
    try:
        # A pandas index is a column only if it has a name.
        if any(getattr(getattr(source, "index", None), "names", [])):
            source = source.reset_index(drop=source.index.name in source.columns)
        pq.write_table(pa.table(source), target)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidInput(
            f"This cannot be uploaded as a table: {'. '.join(map(str, error.args))}. Pass a path, "
            "or a DataFrame whose columns each hold one type."
        ) from None


def _write_zip(folder: Path, target: Path, progress: Progress) -> None:
    files = list(_files(folder, set()))
    if not files:
        raise InvalidInput(f"The folder {folder} holds no files.")
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        for file in progress.track(files, description="packing"):
            archive.write(file, _readable(file.relative_to(folder).as_posix()))


def _files(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Follows links, but not in a circle. Hidden files are no data, and may be secrets."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files(path, above | {real})
        elif path.is_file() or not path.exists():
            # A broken link fails when it is read, so that no item goes missing unnoticed.
            yield path


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace").replace("\\x", "%")
