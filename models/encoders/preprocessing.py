"""The part of a model's card that says how an item's content becomes its inputs."""

from typing import Any, Literal

from pydantic import BaseModel

from labelsure.models.encoders.table import TableEncoder


class Preprocessing(BaseModel):
    """How an item becomes features. A network that reads pixels has no encoder before it."""

    kind: Literal["image", "text", "table"]
    encoder: str | None = None
    revision: str | None = None
    table: TableEncoder | None = None
    # A table's feature columns, as the importer typed them.
    columns: list[dict[str, Any]] = []
