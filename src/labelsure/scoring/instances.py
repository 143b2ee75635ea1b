"""A scoring request, and the checks that turn it into items and votes like a dataset's."""

import base64
import binascii
from dataclasses import dataclass
from typing import Annotated, Any

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from labelsure.datasets import cells, keys
from labelsure.datasets.dataset import ITEMS, VOTES
from labelsure.datasets.images import decode
from labelsure.datasets.table_features import FeatureColumn, read_instance
from labelsure.errors import InvalidInput, listed
from labelsure.models.options import FLAG_THRESHOLD

CONTENT_FIELDS = {"text": "text", "image": "image", "table": "features"}


class Instance(BaseModel):
    """Holds one of `text`, `image` and `features`."""

    model_config = ConfigDict(extra="forbid")

    # A constraint makes pydantic refuse half a surrogate pair, which could not be sent back.
    id: Annotated[str, Field(min_length=0)] | int | None = None
    text: str | None = None
    image: str | None = Field(None, description="The image file, in base64.")
    features: dict[str, Any] | list[Any] | None = None
    label: str | bool | int | float | None = None
    annotator: str | int | None = None
    annotator_confidence: float | None = Field(None, ge=0, le=1)


class ScoreRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [
                {"instances": [{"id": "a", "text": "It broke in a day.", "label": "positive"}]},
                {"instances": [{"features": {"age": 39, "job": "clerk"}}], "threshold": 0.3},
            ]
        },
    )

    instances: list[Instance] = Field(min_length=1)
    threshold: float = Field(FLAG_THRESHOLD, ge=0, le=1)


@dataclass(frozen=True)
class InstanceReader:
    kind: str
    classes: list[str]
    columns: list[FeatureColumn]
    max_pixels: int

    def read(self, instances: list[Instance]) -> tuple[list[Any], pa.Table, pa.Table]:
        """Each instance's content, then the items and the votes."""
        contents, items, votes = [], [], []
        for place, instance in enumerate(instances):
            try:
                content, key = self._content(instance)
                label = self._label(instance)
            except InvalidInput as error:
                raise InvalidInput(f"instances[{place}]: {error}.") from None
            contents.append(content)
            items.append({"key": key, "evaluation": False})
            if label is not None:
                annotator, confidence = (
                    cells.to_name(instance.annotator),
                    instance.annotator_confidence,
                )
                votes.append(
                    dict(zip(VOTES.names, (place, annotator, label, confidence), strict=True))
                )
        return contents, pa.Table.from_pylist(items, ITEMS), pa.Table.from_pylist(votes, VOTES)

    def _content(self, instance: Instance) -> tuple[Any, int]:
        given = [name for name in CONTENT_FIELDS.values() if getattr(instance, name) is not None]
        if given != [wanted := CONTENT_FIELDS[self.kind]]:
            raise InvalidInput(f"this model takes `{wanted}` as content, and nothing else")
        if instance.features is not None:
            values = read_instance(instance.features, self.columns)
            return values, int(keys.row_keys(*values)[0])
        if instance.image is not None:
            try:
                # A data: URL has its base64 after the comma.
                data = base64.b64decode(instance.image.rpartition(",")[2].encode(errors="replace"))
            except binascii.Error:
                raise InvalidInput("`image` is not base64") from None
            decode(data, side=1, max_pixels=self.max_pixels)
            return data, keys.key_of(data)
        text = keys.clean_text(instance.text)
        if text is None:
            raise InvalidInput("`text` is empty")
        return text, int(keys.text_keys([text])[0])

    def _label(self, instance: Instance) -> str | None:
        label = cells.to_name(instance.label)
        if label is not None and label not in self.classes:
            raise InvalidInput(
                f"the label {label[:60]!r} is not one of the classes {listed(self.classes)}"
            )
        return label
