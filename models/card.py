"""All of a model but its tensors. It is saved as JSON."""

from typing import Literal

from pydantic import BaseModel, Field

from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.options import MethodOptions


class Card(BaseModel):
    format_version: Literal[2] = 2
    options: MethodOptions
    classes: list[str]
    class_order: list[str] = Field([], description="As the dataset's files declared the classes.")
    annotators: list[str]
    preprocessing: Preprocessing
    views: dict[str, float] = Field({}, description="Each view's scale, in the model's order.")
    features: int = Field(0, description="The width of all the views together.")
    groups_by_key: bool = Field(
        False, description="The main content recurs too often to decide an item's fold."
    )
    scarce_classes: list[int] = Field([], description="With too few items to check a label.")
    unpredicted_classes: list[int] = Field([], description="Which the content cannot tell.")
    correct_below: float = Field(0.5, description="The confidence that an item's only vote needs.")
    essential_views: list[str] = Field([], description="It cannot judge an item that lacks one.")
    fallback: "Card | None" = Field(None, description="Of a model of the first view alone.")
    sha256: str = ""
