"""Ties a dataset to the project that it came from, and tells reviewers' verdicts from votes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from labelsure.datasets.readers.label_studio import choose_control
from labelsure.datasets.tasks import VERSION_PREFIX, Annotation, Moment, Task
from labelsure.errors import Conflict, InvalidInput
from labelsure.label_studio.config import Control, controls
from labelsure.label_studio.server import Project, Server
from labelsure.store.tables import DatasetRow

# In a pushed result's `meta`: when the task first got a suggestion, if not with this one.
SINCE = "labelsure_since"


class Source(BaseModel):
    """What a dataset's row keeps."""

    project_id: int
    # Another server, or this one reinstalled, may use the same id for another project.
    project_created_at: str
    control: str
    reviewers: list[int] = []

    @classmethod
    def of(cls, row: DatasetRow) -> Self:
        if "label_studio" not in row.source:
            raise Conflict(
                "The dataset was not imported from a Label Studio project. Import the project "
                "with POST /v1/label-studio/import."
            )
        return cls(**row.source["label_studio"])


class Prediction(BaseModel):
    """One that Label Studio has stored."""

    id: int
    model_version: str
    score: float | None
    result: list[dict[str, Any]]
    created_at: Moment


class _Meta(BaseModel):
    labelsure_since: Moment | None


def control_of(project: Project, wanted: str | None) -> Control:
    found = {control.name: control for control in controls(project.label_config)}
    if not found:
        raise InvalidInput("The project has no Choices control for a Text, Image or Table tag.")
    multiple = {name for name, control in found.items() if control.multiple}
    return found[choose_control(list(found), multiple, wanted, "control")]


@dataclass(frozen=True)
class Link:
    source: Source
    project: Project
    control: Control

    @classmethod
    def open(cls, server: Server, row: DatasetRow) -> Self:
        source = Source.of(row)
        project = server.project(source.project_id)
        if project.created_at != source.project_created_at:
            raise Conflict(
                f"Label Studio's project {project.id} is not the one that the dataset came from."
            )
        return cls(source, project, control_of(project, source.control))

    def suggested(self, task: Task) -> list[Prediction]:
        """Our predictions for this control, whether pushed or made as an ML backend."""
        found = []
        for prediction in task.predictions:
            try:
                ours = Prediction.model_validate(prediction)
            except ValidationError:
                continue
            names = [result.get("from_name") for result in ours.result]
            if ours.model_version.startswith(VERSION_PREFIX) and names == [self.control.name]:
                found.append(ours)
        return found

    def first_push(self, task: Task) -> datetime | None:
        """By Label Studio's clock, which also dates the annotations."""
        times = []
        for prediction in self.suggested(task):
            try:
                meta = _Meta.model_validate(prediction.result[0].get("meta"))
            except ValidationError:
                continue
            times.append(meta.labelsure_since or prediction.created_at)
        return min(times, default=None)

    def verdicts(self, task: Task) -> list[Annotation]:
        """The annotations that answer a pushed suggestion, the latest last."""
        if (since := self.first_push(task)) is None:
            return []
        submitted = task.submitted()
        later = [annotation for annotation in submitted if annotation.updated_at > since]
        if reviewers := set(map(str, self.source.reviewers)):
            return [one for one in later if (one.editor or one.author) in reviewers]
        # On a task that was not finished, the next annotations are ordinary labelling.
        earlier = sum(annotation.created_at <= since for annotation in submitted)
        return later if earlier >= max(1, self.project.maximum_annotations) else []
