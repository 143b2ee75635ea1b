"""The parts of a Label Studio task that we use, whether it is from a file or from the server."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
)

from labelsure.datasets import cells

Moment = Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))]
# A user is an id or, in an expanded snapshot, an object.
User = Annotated[
    str | None,
    BeforeValidator(
        lambda user: cells.to_name(
            user.get("id", user.get("email")) if isinstance(user, dict) else user
        )
    ),
]
# The `model_version` of our own predictions starts with this.
VERSION_PREFIX = "labelsure-"
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class Result(BaseModel):
    from_name: str = ""
    to_name: str | None = None
    # Label Studio does not check the results that come through its API.
    value: Any = None


class Annotation(BaseModel):
    id: int | None = None
    author: User = Field(None, validation_alias="completed_by")
    editor: User = Field(None, validation_alias="updated_by")
    result: list[Result] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    created_at: Moment = _LONG_AGO
    updated_at: Moment = _LONG_AGO
    bulk_created: bool | None = None
    parent_prediction: Any = None
    # The seconds spent in the editor.
    lead_time: Any = None

    @property
    def unexamined(self) -> bool:
        """Whether a bulk action made it, such as "Create Annotations From Predictions"."""
        return not self.lead_time and bool(self.bulk_created or self.parent_prediction)

    def classifying(self) -> list[Result]:
        """A choice about one region of the content has the region's place beside it."""
        return [
            result
            for result in self.result or ()
            if isinstance(result.value, dict)
            and result.value.keys() == {"choices"}
            and isinstance(result.value["choices"], list)
        ]

    def choices(self) -> dict[str, list[Any]]:
        return {result.from_name: result.value["choices"] for result in self.classifying()}


class Task(BaseModel):
    id: int | str | None = None
    data: dict[str, Any]
    annotations: list[Annotation] = Field(
        [], validation_alias=AliasChoices("annotations", "completions")
    )
    # Ids, or objects that Label Studio stored without checking them.
    predictions: list[Any] = []

    def submitted(self) -> list[Annotation]:
        """The annotations that were not skipped, the latest last."""
        kept = (annotation for annotation in self.annotations if not annotation.was_cancelled)
        return sorted(kept, key=lambda annotation: annotation.updated_at)

    def second_opinion(self) -> Annotation | None:
        """The latest prediction that makes a choice, and that we did not push ourselves."""
        found = []
        for one in self.predictions:
            if isinstance(one, dict) and not str(one.get("model_version")).startswith(
                VERSION_PREFIX
            ):
                with suppress(ValidationError):
                    found.append(Annotation.model_validate(one))
        choosing = [prediction for prediction in reversed(found) if prediction.classifying()]
        return max(choosing, key=lambda prediction: prediction.created_at, default=None)

    def fields(self) -> dict[str, Any]:
        """The data. A Table tag shows one object, whose fields are then the columns."""
        only = next(iter(self.data.values())) if len(self.data) == 1 else None
        return only if isinstance(only, dict) else self.data
