"""The part of a model's card that says how an item's content becomes its views."""

from typing import Any

from pydantic import BaseModel, model_validator

from labelsure.errors import Conflict
from labelsure.models.encoders.source import FEATURES_VERSION

# The name of the only view of a model that was saved before there were several.
ONLY_VIEW = "content"


class Preprocessing(BaseModel):
    # Of the main content.
    kind: str
    features_version: int = FEATURES_VERSION
    # By kind, the fields of its class in `labelsure.content`.
    contents: dict[str, dict[str, Any]] = {}

    @property
    def encoder(self) -> str | None:
        """The pretrained encoders' names. A table has none, nor has a network that reads pixels."""
        names = (content.get("encoder") for content in self.contents.values())
        return ", ".join(filter(None, names)) or None

    def require_current(self) -> None:
        if self.features_version != FEATURES_VERSION:
            raise Conflict(
                f"The model was trained on features of version {self.features_version}, and this "
                f"labelsure computes version {FEATURES_VERSION}. Train a new model."
            )

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, saved: Any) -> Any:
        """Older cards had one content, read one window of a text, and had features of version 2."""
        if not isinstance(saved, dict) or "columns" not in saved:
            return saved
        if saved["kind"] == "table":
            names = [column["name"] for column in saved["columns"]]
            view = {"name": ONLY_VIEW, "columns": names, "encoder": saved["table"]}
            content = {
                "columns": names,
                "features": saved["columns"],
                "alone": True,
                "views": [view],
            }
        else:
            content = {name: saved[name] for name in ("encoder", "revision")}
            content |= {"columns": [ONLY_VIEW], "most_windows": 1}
        return {"kind": saved["kind"], "features_version": 2, "contents": {saved["kind"]: content}}
