"""A trained model: how it scores, and its form on disk, which is safetensors and JSON."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor

from labelsure.errors import InvalidInput, LabelsureError
from labelsure.models import networks, tensors
from labelsure.models.copies import recurs_by_nature, training_keys
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Task
from labelsure.models.methods import method_named
from labelsure.models.networks import Network
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.options import EstimatorOptions, MethodOptions, NetworkOptions, Options
from labelsure.models.predictability import predicted_classes
from labelsure.models.progress import Progress, part, silent
from labelsure.models.scores import Scores, to_scores

FEW_ITEMS = 2
_CHUNK_ITEMS, _CHUNK_VALUES = 16_384, 2**25


class Card(BaseModel):
    """All of a model but its tensors."""

    format_version: Literal[1] = 1
    options: MethodOptions
    classes: list[str]
    annotators: list[str]
    preprocessing: Preprocessing
    features: int = 0
    # Classes with too few items to check a label against, and those that the content can't tell.
    scarce_classes: list[int] = []
    unpredicted_classes: list[int] = []
    correct_below: float = 0.5
    sha256: str = ""


@dataclass(frozen=True)
class Model:
    card: Card
    learned: Any

    def score(self, inputs: Tensor, labels: Labels) -> Scores:
        """The one scorer, for a whole dataset and for a single request alike."""
        return self.finish(self.estimate(inputs, labels, torch.arange(len(labels)), silent), labels)

    def estimate(
        self, inputs: Tensor, labels: Labels, rows: Tensor, progress: Progress
    ) -> Estimate:
        method, parts = method_named(self.card.options.method), []
        chunks = rows.split(min(_CHUNK_ITEMS, _CHUNK_VALUES // inputs[0].numel() + 1))
        for done, chunk in enumerate(chunks):
            progress("scoring", done / len(chunks))
            parts.append(method.estimate(self.learned, inputs[chunk], labels.take(chunk)))
        return _joined(parts)

    def finish(self, estimate: Estimate, labels: Labels) -> Scores:
        return to_scores(
            estimate,
            labels,
            self.card.scarce_classes,
            self.card.unpredicted_classes,
            self.card.correct_below,
        )

    def save(self, folder: Path) -> None:
        save_file(tensors.flatten(self.learned), folder / "model.safetensors")
        card = self.card.model_copy(update={"sha256": _digest(folder)})
        (folder / "model.json").write_text(card.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = Card.model_validate_json((folder / "model.json").read_bytes())
        # safetensors notices a truncated file, but not a changed byte.
        if _digest(folder) != card.sha256:
            raise LabelsureError("The model's file is damaged. Restore it, or train a new model.")

        def new_network(path: str) -> Network:
            options: Options = card.options
            if isinstance(options, EstimatorOptions) and "/estimator/" in path:
                options = options.for_estimator
            assert isinstance(options, NetworkOptions)
            return networks.build(options.network, torch.zeros(1, card.features), len(card.classes))

        saved = load_file(folder / "model.safetensors")
        kind = method_named(card.options.method).learned
        return cls(card, tensors.restore(kind, saved, new_network))


def _joined(parts: list[Estimate], order: Tensor | slice = slice(None)) -> Estimate:
    given = [name for name, value in vars(parts[0]).items() if value is not None]
    return Estimate(**{name: torch.cat([vars(p)[name] for p in parts])[order] for name in given})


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
    method_named(card.options.method).check(labels, card.classes)


def train(
    card: Card, inputs: Tensor, labels: Labels, progress: Progress, **resources: Any
) -> tuple[Model, Scores, Fitted[Any]]:
    """Fit the card's method to a dataset that passed `check`, and score all its items.

    `resources` are the optional fields of `Task`.
    """
    rows = training_rows(labels)
    known = labels.take(rows)
    natural = recurs_by_nature(inputs, rows, known.keys)
    known = replace(known, keys=training_keys(known, natural))
    task = Task(inputs, rows, known, card.classes, part(progress, 0, 0.95), **resources)
    fitted = method_named(card.options.method).fit(task, card.options)

    # Equal rows that were spread over the folds are scored by one, as a request for them would be.
    reusable = fitted.estimate is not None and not natural.any()
    parts, scored = ([fitted.estimate], rows) if fitted.estimate and reusable else ([], rows[:0])
    rest = rows_of(torch.ones(len(labels), dtype=torch.bool).index_fill(0, scored, False))
    if len(rest):
        model = Model(card, fitted.learned)
        parts.append(model.estimate(inputs, labels, rest, part(progress, 0.95, 1)))
    estimate = _joined(parts, torch.cat([scored, rest]).argsort())

    items = ((known.counts() + known.shares()) > 0).sum(0)
    predicted = predicted_classes(estimate.distribution, rows, known, fitted.in_sample)
    facts = {
        "features": inputs.shape[1],
        "scarce_classes": rows_of(items <= FEW_ITEMS).tolist(),
        "correct_below": fitted.correct_below,
        "unpredicted_classes": rows_of(~predicted).tolist(),
    }
    model = Model(card.model_copy(update=facts), fitted.learned)
    scores = model.finish(estimate, labels)
    if scores.ldce_confidence is not None and fitted.ldce_confidence is not None:
        running = ~fitted.ldce_confidence.isnan()
        scores.ldce_confidence[rows[running]] = fitted.ldce_confidence[running]
    return model, scores, fitted
