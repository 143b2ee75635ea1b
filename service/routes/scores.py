"""Scores as callers receive them: flagged at their threshold, a page at a time or streamed."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from labelsure.scoring.formats import with_flags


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


def read_page(path: Path, offset: int, limit: int, threshold: float) -> tuple[list[Score], int]:
    """A page of the stored scores, and how many there are in all."""
    file = pq.ParquetFile(path)
    total, size = file.metadata.num_rows, file.metadata.row_group(0).num_rows
    groups = range(offset // size, (min(offset + limit, total) - 1) // size + 1)
    if offset >= total:
        return [], total
    page = with_flags(file.read_row_groups(groups).slice(offset % size, limit), threshold)
    return [Score(**row) for row in page.to_pylist()], total


def read_all(path: Path, threshold: float) -> Iterator[pa.Table]:
    file = pq.ParquetFile(path)
    return (with_flags(file.read_row_group(at), threshold) for at in range(file.num_row_groups))
