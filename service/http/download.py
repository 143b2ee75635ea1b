"""Files that are streamed to the caller."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from fastapi.responses import StreamingResponse

from labelsure.scoring.formats import MODEL_FILES

_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "zip": "application/zip",
}


def attachment(content: Iterator[bytes], name: str, suffix: str) -> StreamingResponse:
    return StreamingResponse(
        content,
        media_type=_MEDIA_TYPES[suffix],
        headers={"Content-Disposition": f'attachment; filename="{name}.{suffix}"'},
    )


class _Sink:
    """A file for zipfile to write to. It has no `seek`, so the zip is written in one pass."""

    def __init__(self) -> None:
        self.pending: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.pending.append(data)
        return len(data)

    def flush(self) -> None: ...

    def close(self) -> None: ...


def zipped(folder: Path) -> Iterator[bytes]:
    """The files are opened at once, so the zip is whole even if the model is deleted meanwhile."""
    entries = [zipfile.ZipInfo.from_file(folder / name, name) for name in MODEL_FILES]
    with ExitStack() as opened:
        sources = [opened.enter_context((folder / name).open("rb")) for name in MODEL_FILES]
        return _zip(zip(entries, sources, strict=True), opened.pop_all())


def _zip(files: Iterable[tuple[zipfile.ZipInfo, BinaryIO]], opened: ExitStack) -> Iterator[bytes]:
    sink = _Sink()
    with opened, zipfile.ZipFile(sink, "w") as archive:
        for entry, source in files:
            with archive.open(entry, "w") as target:
                while chunk := source.read(2**20):
                    target.write(chunk)
                    yield from sink.pending
                    sink.pending.clear()
    yield from sink.pending
