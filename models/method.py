"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from labelsure.models.labels import Labels, rows_of
from labelsure.models.options import Options
from labelsure.models.progress import Progress

AnyOptions = TypeVar("AnyOptions", bound=Options)
Learned = TypeVar("Learned")


@dataclass(frozen=True)
class Task:
    """The training items. Each has a vote or a trusted label."""

    inputs: Tensor
    labels: Labels
    class_names: list[str]
    progress: Progress


@dataclass(frozen=True)
class Estimate:
    """Each is [items, classes]."""

    distribution: Tensor
    posterior: Tensor
    ldce_distribution: Tensor | None = None


@dataclass(frozen=True)
class Fitted(Generic[Learned]):
    learned: Learned
    # Facts about the fit, for the report.
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # LDCE's Eq. 3 for each training item; NaN for the trusted ones.
    ldce_confidence: Tensor | None = None
    # If the posterior was fitted to audited items: their rows, and posteriors fitted without them.
    held_out: tuple[Tensor, Tensor] | None = None


@dataclass(frozen=True)
class Method(Generic[AnyOptions, Learned]):
    # The type of what is learned: dataclasses and lists, of tensors and networks.
    learned: Any
    fit: Callable[[Task, AnyOptions], Fitted[Learned]]
    estimate: Callable[[Learned, Tensor, Labels], Estimate]
    # Takes the labels and the class names, and raises if the method lacks what it needs.
    check: Callable[[Labels, list[str]], None] = lambda _labels, _names: None


def by_fold(
    count: int, labels: Labels, estimate: Callable[[int, Tensor, Labels], Estimate]
) -> Estimate:
    """Estimate each item with the part of a model that never saw it, or any copy of it.

    `estimate` takes the fold, its rows and their labels.
    """
    folds = labels.folds(count)
    whole: dict[str, Tensor] = {}
    for fold in folds.unique().tolist():
        rows = rows_of(folds == fold)
        for name, part in vars(estimate(fold, rows, labels.take(rows))).items():
            if part is not None:
                whole.setdefault(name, torch.empty(len(labels), labels.classes))[rows] = part
    return Estimate(**whole)
