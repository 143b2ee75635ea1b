"""Progress, and cancellation by raising, reach the learning code as one callback."""

from collections.abc import Callable

from pydantic import BaseModel, Field

# Takes the stage's name and the share of the work that is done.
Progress = Callable[[str, float], None]


class Interrupted(Exception):
    """The callback raises this to have the work saved, so that it can go on elsewhere."""


def silent(_stage: str, _done: float) -> None:
    """The callback for when nobody is watching."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """A callback for the work that lies between `start` and `end` of the whole."""
    return lambda stage, done: progress(stage, start + (end - start) * done)


class Epoch(BaseModel):
    """One line of a job's history."""

    stage: str
    fold: int
    epoch: int = Field(description="From 1, within the stage and fold.")
    loss: float
    accuracy: float = Field(description="On the training labels, some of them wrong.")
