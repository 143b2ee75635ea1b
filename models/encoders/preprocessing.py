"""The part of a model's card that says how an item's content becomes its inputs."""

from typing import Any, Literal

from pydantic import BaseModel

from labelsure.errors import Conflict
from labelsure.models.encoders.source import FEATURES_VERSION
from labelsure.models.encoders.table import TableEncoder


class Preprocessing(BaseModel):
    """How an item becomes features. A network that reads pixels has no encoder before it."""

    kind: Literal["image", "text", "table"]
    # Cards that were saved without one had version 2.
    features_version: int = 2
    encoder: str | None = None
    revision: str | None = None
    table: TableEncoder | None = None
    # A table's feature columns, as the importer typed them.
    columns: list[dict[str, Any]] = []

    def require_current(self) -> None:
        if self.features_version != FEATURES_VERSION:
            raise Conflict(
                f"The model was trained on features of version {self.features_version}, and this "
                f"labelsure computes version {FEATURES_VERSION}. Train a new model."
            )
