"""A scoring request, and the checks that turn it into items and votes like a dataset's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from labelsure.content import KINDS
from labelsure.content.base import Batch, Content
from labelsure.datasets import cells
from labelsure.datasets.dataset import ITEMS, VOTES, matrix_column
from labelsure.datasets.headers import OPINION_ROLES
from labelsure.datasets.keys import MISSING, main_keys
from labelsure.datasets.opinions import OpinionReader, Probabilities
from labelsure.errors import InvalidInput, listed
from labelsure.models.options import FLAG_THRESHOLD
from labelsure.settings import Settings


class Instance(BaseModel):
    """Holds any of the model's `text`, `image` and `features`. What it leaves out is missing."""

    model_config = ConfigDict(extra="forbid")

    # A constraint makes pydantic refuse half a surrogate pair, which could not be sent back.
    id: Annotated[str, Field(min_length=0)] | int | None = None
    text: str | dict[str, str | None] | None = Field(
        None, description="The main text, or each text by its column."
    )
    image: str | None = Field(None, description="The image file, in base64.")
    features: dict[str, Any] | list[Any] | None = None
    label: str | bool | int | float | None = None
    annotator: str | int | None = None
    annotator_confidence: float | None = Field(None, ge=0, le=1)
    pred_probs: dict[Any, Any] | list[Any] | str | None = Field(
        None, description="A second opinion, `{class: probability}`, as in the model's dataset."
    )
    predicted_label: str | bool | int | float | None = Field(
        None, description="A second opinion that is a bare class."
    )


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
    contents: list[Content]
    classes: list[str]
    class_order: list[str]
    settings: Settings

    def read(self, instances: list[Instance]) -> tuple[list[Batch], pa.Table, pa.Table]:
        """A batch of each content, then the items and the votes."""
        parsed, votes = [], []
        for place, instance in enumerate(instances):
            try:
                parsed.append(self._content(instance))
                label = self._label(instance)
            except InvalidInput as error:
                raise InvalidInput(f"instances[{place}]: {error}.") from None
            if label is not None:
                vote = (
                    place,
                    cells.to_name(instance.annotator),
                    label,
                    instance.annotator_confidence,
                )
                votes.append(dict(zip(VOTES.names, vote, strict=True)))
        batches = [
            Batch(np.array([keys for keys, _ in own]), content.gather([value for _, value in own]))
            for content, own in zip(self.contents, zip(*parsed, strict=True), strict=True)
        ]
        keys, nulls = np.hstack([batch.keys for batch in batches]), [None] * len(instances)
        items = [
            nulls,
            main_keys(keys),
            matrix_column(keys, pa.int64()),
            nulls,
            [False] * len(keys),
        ]
        return batches, pa.table(items, ITEMS), pa.Table.from_pylist(votes, VOTES)

    def opinions(self, instances: list[Instance]) -> dict[str, Probabilities]:
        """By role, for those that any instance has."""
        found = {}
        for role in OPINION_ROLES:
            given = [getattr(instance, role) for instance in instances]
            if any(cell is not None for cell in given):
                found[role] = np.stack(list(self._opinions(role, given)))
        return found

    def _opinions(self, role: str, given: list[Any]) -> Iterator[Probabilities]:
        reader = OpinionReader(self.classes, self.class_order)
        for place, cell in enumerate(given):
            try:
                yield reader.for_role(role)(cell)
            except InvalidInput as error:
                raise InvalidInput(f"instances[{place}].{role}: {error}.") from None
            if reader.unknown:
                raise InvalidInput(
                    f"instances[{place}].{role}: {min(reader.unknown)!r} is not one of the "
                    f"classes {listed(self.classes)}."
                )

    def _content(self, instance: Instance) -> list[tuple[list[int], Any]]:
        given = {kind.role: getattr(instance, kind.role) for kind in KINDS.values()}
        roles = [content.role for content in self.contents]
        takes = " and ".join(f"`{role}`" for role in roles)
        if any(value is not None and role not in roles for role, value in given.items()):
            raise InvalidInput(f"this model takes {takes} as content, and nothing else")
        parsed = [content.parse(given, self.settings) for content in self.contents]
        if all(key == MISSING for keys, _ in parsed for key in keys):
            columns = [name for content in self.contents for name in content.columns]
            raise InvalidInput(
                f"its content is empty; this model takes {takes}, for {listed(columns)}"
            )
        return parsed

    def _label(self, instance: Instance) -> str | None:
        label = cells.to_name(instance.label)
        if label is not None and label not in self.classes:
            raise InvalidInput(
                f"the label {label[:60]!r} is not one of the classes {listed(self.classes)}"
            )
        return label
