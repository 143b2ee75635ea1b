"""Routes for looking at items. Nothing is cached, so nothing outlives a dataset's deletion."""

import base64
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from labelsure.datasets.dataset import load_manifest
from labelsure.datasets.images import decode
from labelsure.datasets.table_features import FeatureColumn, feature_places
from labelsure.errors import Conflict, TooLarge
from labelsure.service.http.context import Context
from labelsure.store import Store, versions
from labelsure.store.tables import DatasetRow

router = APIRouter(prefix="/v1", tags=["items"])

MOST_IDS = 1000
MOST_COLUMNS = 200
# Of all the thumbnails, or all the texts, in one reply.
MOST_PIXELS = 2**25
MOST_CHARACTERS = 2**25
# A picture this small is sent exactly, because it will be shown enlarged.
_LOSSLESS_SIDE = 128


class ContentRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # A constraint makes pydantic refuse half a surrogate pair.
    ids: list[Annotated[str, Field(min_length=0)]] = Field(max_length=MOST_IDS)
    side: int = Field(160, ge=16, le=2048, description="A thumbnail's longer side, at most.")
    characters: int = Field(10_000, ge=1, description="Where a text is cut.")


class Content(BaseModel):
    id: str
    text: str | None = None
    features: list[tuple[str, float | str | None]] | None = Field(
        None, description="Pairs of column and value. Lists of numbers are left out."
    )
    thumbnail: str | None = Field(None, description="A data: URL.")
    truncated: bool = Field(False, description="Whether text or columns were left out.")


class ContentReply(BaseModel):
    items: list[Content]


@router.post("/datasets/{dataset_id}/content", response_model_exclude_unset=True)
def get_content(
    context: Context, dataset_id: str, body: ContentRequest, response: Response
) -> ContentReply:
    """Items' texts, values or thumbnails, in the order of `ids`. Unknown ids are left out."""
    row = context.store.database.get(DatasetRow, dataset_id)
    try:
        folder = versions.version_folder(context.store, row)
        manifest = load_manifest(folder)
        if manifest.summary.kind == "image":
            found = list(_thumbnails(context.store, row, folder, body))
        elif manifest.summary.kind == "text":
            found = list(_texts(folder, body))
        else:
            found = list(_values(folder, body.ids, manifest.features))
    except FileNotFoundError:
        raise Conflict("The dataset changed while it was being read. Ask again.") from None
    response.headers["Cache-Control"] = "no-store"
    by_id = {content.id: content for content in found}
    return ContentReply(items=[by_id[own] for own in dict.fromkeys(body.ids) if own in by_id])


def _rows(folder: Path, ids: list[str], columns: list[str]) -> Iterator[dict[str, Any]]:
    """Reads only the row groups that hold the ids, each up to its last wanted row."""
    file, wanted = pq.ParquetFile(folder / "items.parquet"), pa.array(ids, pa.large_string())
    for group in range(file.num_row_groups):
        held = pc.is_in(file.read_row_group(group, ["id"])["id"], wanted)
        places = np.flatnonzero(held.to_numpy())
        batches = file.iter_batches(2048, [group], ["id", *columns])
        while len(places):
            batch = next(batches)
            yield from batch.take(places[places < len(batch)]).to_pylist()
            places = places[places >= len(batch)] - len(batch)


def _texts(folder: Path, body: ContentRequest) -> Iterator[Content]:
    total = 0
    for item in _rows(folder, body.ids, ["text"]):
        text = item["text"][: body.characters]
        if (total := total + len(text)) > MOST_CHARACTERS:
            raise TooLarge("The texts are too long for one reply. Send fewer `ids`.")
        yield Content(id=item["id"], text=text, truncated=len(text) < len(item["text"]))


def _values(folder: Path, ids: list[str], features: list[FeatureColumn]) -> Iterator[Content]:
    starts = {place.feature.name: place.values.start for place in feature_places(features)}
    shown = {
        feature.name: "numbers" if feature.type == "number" else "categories"
        for feature in [feature for feature in features if feature.type != "vector"][:MOST_COLUMNS]
    }
    for item in _rows(folder, ids, sorted(set(shown.values()))):
        values = [(name, _as_written(item[part][starts[name]])) for name, part in shown.items()]
        yield Content(id=item["id"], features=values, truncated=len(shown) < len(features))


def _as_written(value: float | str | None) -> float | str | None:
    """0.1, not the 0.10000000149 that single precision made of it."""
    if isinstance(value, float):
        return None if math.isnan(value) else float(str(np.float32(value)))
    return value


def _thumbnails(
    store: Store, row: DatasetRow, folder: Path, body: ContentRequest
) -> Iterator[Content]:
    if len(body.ids) * body.side**2 > MOST_PIXELS:
        raise TooLarge(f"At this `side`, send at most {MOST_PIXELS // body.side**2} `ids`.")
    keys = {item["id"]: item["key"] for item in _rows(folder, body.ids, ["key"])}
    thumbnails = {
        key: _thumbnail(data, body.side, store.settings.max_pixels)
        for key, data in versions.images(store, row).read(keys.values())
    }
    return (Content(id=own, thumbnail=thumbnails.get(key)) for own, key in keys.items())


def _thumbnail(data: bytes, side: int, max_pixels: int) -> str:
    # The decoder keeps the shorter side at least this long, and a photograph's is 2/3 or more.
    image = decode(data, side=side * 2 // 3, max_pixels=max_pixels)
    image.thumbnail((side, side))
    file_format = "png" if max(image.size) <= _LOSSLESS_SIDE else "jpeg"
    image.save(file := io.BytesIO(), file_format, quality=85)
    return f"data:image/{file_format};base64,{base64.b64encode(file.getvalue()).decode()}"
