"""A trained model: how it scores, and its form on disk, which is safetensors and JSON."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor

from labelsure.errors import InvalidInput, LabelsureError
from labelsure.models import checkpoint
from labelsure.models.encoders.table import TableEncoder
from labelsure.models.labels import Labels, rows_of
from labelsure.models.method import Estimate, Fitted, Task
from labelsure.models.methods import METHODS
from labelsure.models.networks import NETWORKS, Network
from labelsure.models.options import MethodOptions, NetworkOptions
from labelsure.models.progress import Progress, part
from labelsure.models.scores import Scores, to_scores

FEW_ITEMS = 2
_CHUNK = 16_384


class Preprocessing(BaseModel):
    """How an item becomes features."""

    kind: Literal["image", "text", "table"]
    encoder: str | None = None
    revision: str | None = None
    table: TableEncoder | None = None
    # A table's feature columns, as the importer typed them.
    columns: list[dict[str, Any]] = []


class Card(BaseModel):
    """All of a model but its tensors."""

    format_version: Literal[1] = 1
    options: MethodOptions
    classes: list[str]
    annotators: list[str]
    preprocessing: Preprocessing
    features: int = 0
    scarce_classes: list[int] = []
    sha256: str = ""


@dataclass(frozen=True)
class Model:
    card: Card
    learned: Any

    def score(self, inputs: Tensor, labels: Labels) -> Scores:
        """The one scorer, for a whole dataset and for a single request alike."""
        method = METHODS[self.card.options.method]
        chunks = torch.arange(len(labels)).split(_CHUNK)
        parts = [vars(method.estimate(self.learned, inputs[r], labels.take(r))) for r in chunks]
        given = [name for name, value in parts[0].items() if value is not None]
        estimate = Estimate(**{name: torch.cat([each[name] for each in parts]) for name in given})
        scarce = torch.zeros(labels.classes, dtype=torch.bool)
        scarce[self.card.scarce_classes] = True
        return to_scores(estimate, labels, scarce)

    def save(self, folder: Path) -> None:
        save_file(checkpoint.flatten(self.learned), folder / "model.safetensors")
        card = self.card.model_copy(update={"sha256": _digest(folder)})
        (folder / "model.json").write_text(card.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = Card.model_validate_json((folder / "model.json").read_bytes())
        # safetensors notices a truncated file, but not a changed byte.
        if _digest(folder) != card.sha256:
            raise LabelsureError("The model's file is damaged. Restore it, or train a new model.")

        def new_network() -> Network:
            assert isinstance(card.options, NetworkOptions)
            return NETWORKS[card.options.network](torch.zeros(1, card.features), len(card.classes))

        kind, tensors = (
            METHODS[card.options.method].learned,
            load_file(folder / "model.safetensors"),
        )
        return cls(card, checkpoint.restore(kind, tensors, new_network))


def _digest(folder: Path) -> str:
    with (folder / "model.safetensors").open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def training_rows(labels: Labels) -> Tensor:
    return rows_of((labels.voted | (labels.trusted >= 0)) & ~labels.evaluation)


def check(card: Card, labels: Labels) -> None:
    """Refuse a job that cannot succeed, before time is spent on encoding."""
    labels = labels.take(training_rows(labels))
    if (labels.shares().sum(0) > 0).sum() < 2:
        raise InvalidInput(
            "Training needs labelled items of at least two classes outside the evaluation splits."
        )
    METHODS[card.options.method].check(labels, card.classes)


def train(
    card: Card, inputs: Tensor, labels: Labels, progress: Progress
) -> tuple[Model, Scores, Fitted[Any]]:
    """Fit the card's method to a dataset that passed `check`, and score all its items."""
    rows = training_rows(labels)
    own_inputs = inputs if len(rows) == len(inputs) else inputs[rows]
    task = Task(own_inputs, labels.take(rows), card.classes, part(progress, 0, 0.85))
    fitted = METHODS[card.options.method].fit(task, card.options)
    items = ((task.labels.counts() + task.labels.shares()) > 0).sum(0)
    facts = {"features": inputs.shape[1], "scarce_classes": rows_of(items <= FEW_ITEMS).tolist()}
    model = Model(card.model_copy(update=facts), fitted.learned)

    progress("scoring", 0.85)
    scores = model.score(inputs, labels)
    if scores.ldce_confidence is not None and fitted.ldce_confidence is not None:
        running = ~fitted.ldce_confidence.isnan()
        scores.ldce_confidence[rows[running]] = fitted.ldce_confidence[running]
    return model, scores, fitted
