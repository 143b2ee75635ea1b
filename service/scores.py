"""Scores as callers receive them: flagged at their threshold, a page at a time or streamed."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field
from pydantic_core import to_json

from labelsure.datasets.cells import as_spreadsheet_text

Format = Literal["jsonl", "csv", "parquet"]
MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}


class Score(BaseModel):
    id: str | int | None = Field(examples=["review-17"])
    label: str | None = Field(examples=["positive"])
    confidence: float | None = Field(description="That `label` is right.", examples=[0.04])
    flagged: bool = Field(examples=[True])
    corrected_label: str = Field(description="Given everything known.", examples=["negative"])
    prediction: str = Field(description="From the content alone.", examples=["negative"])
    distribution: dict[str, float] = Field(examples=[{"negative": 0.99, "positive": 0.01}])
    trusted_label: str | None = None
    ldce_confidence: float | None = None
    ldce_distribution: dict[str, float] | None = None
    purified: bool | None = None


def with_flags(scores: pa.Table, threshold: float) -> pa.Table:
    flagged = pc.less(scores["confidence"], threshold).fill_null(False)
    return scores.add_column(scores.column_names.index("confidence") + 1, "flagged", flagged)


def read_page(path: Path, offset: int, limit: int, threshold: float) -> tuple[list[Score], int]:
    """A page of the stored scores, and how many there are in all."""
    file = pq.ParquetFile(path)
    total, size = file.metadata.num_rows, file.metadata.row_group(0).num_rows
    groups = range(offset // size, (min(offset + limit, total) - 1) // size + 1)
    if offset >= total:
        return [], total
    page = with_flags(file.read_row_groups(groups).slice(offset % size, limit), threshold)
    return [Score(**row) for row in page.to_pylist()], total


def stream(path: Path, file_format: Format, threshold: float) -> Iterator[bytes]:
    file = pq.ParquetFile(path)
    groups = (with_flags(file.read_row_group(at), threshold) for at in range(file.num_row_groups))
    return {"jsonl": _jsonl, "csv": _csv, "parquet": _parquet}[file_format](groups)


def _jsonl(groups: Iterable[pa.Table]) -> Iterator[bytes]:
    for group in groups:
        yield b"".join(to_json(row) + b"\n" for row in group.to_pylist())


def _csv(groups: Iterable[pa.Table]) -> Iterator[bytes]:
    for number, group in enumerate(groups):
        text = io.StringIO()
        writer = csv.writer(text)
        if number == 0:
            writer.writerow(group.column_names)
        writer.writerows(map(_cell, row.values()) for row in group.to_pylist())
        yield text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return as_spreadsheet_text(value) if isinstance(value, str) else value


def _parquet(groups: Iterable[pa.Table]) -> Iterator[bytes]:
    sink, writer = io.BytesIO(), None
    for group in groups:
        writer = writer or pq.ParquetWriter(sink, group.schema)
        writer.write_table(group)
        yield sink.getvalue()
        # The writer counts its own position, so the buffer can be emptied under it.
        sink.seek(0)
        sink.truncate()
    assert writer
    writer.close()
    yield sink.getvalue()
