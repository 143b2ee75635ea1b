"""Fits any method to a dataset, and scores its items."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from labelsure.errors import InvalidInput
from labelsure.models import copies
from labelsure.models.card import Card
from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Task, joined
from labelsure.models.methods import method_named
from labelsure.models.model import Model, prepared
from labelsure.models.networks import outputs
from labelsure.models.noise_floor import votes_are_copied
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.options import AutoOptions
from labelsure.models.predictability import predicted_classes
from labelsure.models.progress import Progress, part
from labelsure.models.scores import Scores

# A view is essential if it has this much weight, and few training items lack it.
ESSENTIAL_WEIGHT = 0.1
RARELY_MISSING = 0.05
_COPIED = (
    "Votes that all agree count as one. They are wrong together more often than independent votes "
    "could be, as when one annotator accepts another's label."
)


@dataclass(frozen=True)
class Trained:
    model: Model
    scores: Scores
    fitted: Fitted[Any]
    # Each item as one row of numbers, by which items are compared.
    features: Examples


def training_rows(labels: Labels) -> Tensor:
    return rows_of((labels.voted | (labels.trusted >= 0)) & ~labels.evaluation)


def check(card: Card, labels: Labels) -> None:
    """Refuse a job that cannot succeed, before time is spent on encoding."""
    if not _has_two_classes(labels):
        raise InvalidInput(
            "Training needs labelled items of at least two classes outside the evaluation splits."
        )
    method_named(card.options.method).check(labels.take(training_rows(labels)), card.classes)


def train(
    card: Card, examples: Examples, labels: Labels, progress: Progress, **resources: Any
) -> Trained:
    """For a dataset that passed `check`. `resources` are the optional fields of `Task`."""
    trained, rows = _train(card, examples, labels, progress, resources), training_rows(labels)
    distribution = trained.scores.distribution[rows]
    if isinstance(card.options, AutoOptions) and votes_are_copied(distribution, labels.take(rows)):
        trained = _train(card, examples, labels.without_repeats(), progress, resources)
        trained.fitted.warnings.append(_COPIED)
    return trained


def _train(
    card: Card, examples: Examples, labels: Labels, progress: Progress, resources: dict[str, Any]
) -> Trained:
    rows = training_rows(labels)
    known, card = labels.take(rows), card.model_copy()
    card.views = examples.balancing_scales()
    card.features = sum(view.shape[1] for view in examples.views.values())
    card.groups_by_key = copies.recurs_often(examples.group[rows])
    examples = prepared(card, examples, labels)
    group = copies.training_groups(examples, rows, known)
    task = Task(examples, rows, group, known, card.classes, part(progress, 0, 0.9), **resources)
    fitted = method_named(card.options.method).fit(task, card.options)
    card.essential_views = _essential_views(fitted, examples, rows)
    main, *_ = examples.views
    fallback = None
    if fitted.view_weights and set(card.essential_views) - {main}:
        fallback = _of_one_view(main, card, examples, labels, part(progress, 0.9, 0.95))
    card.fallback = fallback.card if fallback else None
    model = Model(card, fitted.learned, fallback)

    estimate = _estimate_all(model, fitted, task, labels, part(progress, 0.95, 1))
    predicted = predicted_classes(estimate.distribution, task, fitted.in_sample)
    card.unpredicted_classes = rows_of(~predicted).tolist()
    card.scarce_classes = rows_of(known.scarce_classes()).tolist()
    card.correct_below = fitted.correct_below
    scores = model.finish(estimate, examples, labels)
    if scores.ldce_confidence is not None and fitted.ldce_confidence is not None:
        running = ~fitted.ldce_confidence.isnan()
        scores.ldce_confidence[rows[running]] = fitted.ldce_confidence[running]
    if fitted.encoder and card.options.reads_pixels:
        examples = replace(examples, views={"pixels": outputs(fitted.encoder, examples.matrix)})
    return Trained(model, scores, fitted, examples)


def _estimate_all(
    model: Model, fitted: Fitted[Any], task: Task, labels: Labels, progress: Progress
) -> Estimate:
    """For the whole dataset, reusing what fitting has worked out."""
    examples, rows = task.examples, task.rows
    parts, scored = [], rows[:0]
    # Equal rows that were spread over the folds are scored by one, as a request for them would be.
    if fitted.estimate and torch.equal(task.group, examples.group[rows]):
        parts, scored = [fitted.estimate], rows
    rest = rows_of(torch.ones(len(labels), dtype=torch.bool).index_fill(0, scored, False))
    if len(rest):
        parts.append(model.estimate(examples, labels, rest, progress))
    return joined(parts, torch.cat([scored, rest]).argsort())


def _essential_views(fitted: Fitted[Any], examples: Examples, rows: Tensor) -> list[str]:
    weights = fitted.view_weights or dict.fromkeys(examples.views, 1.0)
    if len(weights) == 1:
        return []
    return [
        name
        for name, weight in weights.items()
        if weight >= ESSENTIAL_WEIGHT
        and examples.lacks([name])[rows].float().mean() < RARELY_MISSING
    ]


def _of_one_view(
    name: str, card: Card, examples: Examples, labels: Labels, progress: Progress
) -> Model | None:
    """A model of the items that have this view, by it alone. None if they are of one class."""
    rows = rows_of(~examples.lacks([name]))
    alone, labels = replace(examples, views={name: examples.views[name]}), labels.take(rows)
    if not _has_two_classes(labels):
        return None
    return train(
        card,
        alone.take(rows),
        labels,
        lambda _, done: progress("fitting the main content alone", done),
    ).model


def _has_two_classes(labels: Labels) -> bool:
    return bool((labels.shares()[training_rows(labels)].sum(0) > 0).sum() >= 2)
