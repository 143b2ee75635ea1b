"""Files that are streamed to the caller."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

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
    """It cannot seek, so zipfile never goes back to what was already sent."""

    def __init__(self) -> None:
        self.pending: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.pending.append(data)
        return len(data)

    def flush(self) -> None: ...

    def close(self) -> None: ...


def zipped(folder: Path) -> Iterator[bytes]:
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name in MODEL_FILES:
            entry = zipfile.ZipInfo.from_file(folder / name, name)
            with (folder / name).open("rb") as source, archive.open(entry, "w") as target:
                while chunk := source.read(2**20):
                    target.write(chunk)
                    yield from sink.pending
                    sink.pending.clear()
    yield from sink.pending
