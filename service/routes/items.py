"""Routes for looking at items. Nothing is cached, so nothing outlives a dataset's deletion."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from labelsure.content.base import PreviewSize
from labelsure.content.preview import previews
from labelsure.errors import Conflict
from labelsure.service.http.context import Context
from labelsure.store import versions
from labelsure.store.tables import DatasetRow

router = APIRouter(prefix="/v1", tags=["items"])

MOST_IDS = 1000


class ContentRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # A constraint makes pydantic refuse half a surrogate pair.
    ids: list[Annotated[str, Field(min_length=0)]] = Field(max_length=MOST_IDS)
    side: int = Field(160, ge=16, le=2048, description="A thumbnail's longer side, at most.")
    characters: int = Field(10_000, ge=1, description="Where a text is cut.")


class Content(BaseModel):
    id: str
    columns: list[tuple[str, str | None]] = Field(
        description="Every column and its cell, as uploaded. Lists of numbers are left out."
    )
    text: str | None = Field(None, description="The main text.")
    features: list[tuple[str, float | str | None]] | None = Field(
        None, description="The table's columns, with plain numbers as numbers."
    )
    thumbnail: str | None = Field(None, description="A data: URL.")
    truncated: bool = Field(False, description="Whether text or columns were left out.")


class ContentReply(BaseModel):
    items: list[Content]


@router.post("/datasets/{dataset_id}/content", response_model_exclude_unset=True)
def get_content(
    context: Context, dataset_id: str, body: ContentRequest, response: Response
) -> ContentReply:
    """Items' columns and thumbnails, in the order of `ids`. Unknown ids are left out."""
    store = context.store
    row = store.database.get(DatasetRow, dataset_id)
    size = PreviewSize(body.side, body.characters, store.settings.max_pixels)
    try:
        folder, originals = versions.version_folder(store, row), versions.originals(store, row)
        found = previews(folder, originals, partial(versions.images, store, row), body.ids, size)
    except FileNotFoundError:
        raise Conflict("The dataset changed while it was being read. Ask again.") from None
    response.headers["Cache-Control"] = "no-store"
    return ContentReply(items=found)
