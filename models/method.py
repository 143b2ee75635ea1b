"""What every method is given, and what it gives back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from labelsure.errors import InvalidInput
from labelsure.models.examples import Examples, folds_of
from labelsure.models.labels import Labels
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.options import AnyOptions
from labelsure.models.progress import Progress
from labelsure.models.training.checkpoints import Checkpoints

Learned = TypeVar("Learned")


@dataclass(frozen=True)
class Task:
    """The training items. Each has a vote or a trusted label."""

    # The whole dataset's, which may be mapped from a file, and the task's rows in them.
    examples: Examples
    rows: Tensor
    # [rows] The items of a group share a fold.
    group: Tensor
    labels: Labels
    class_names: list[str]
    progress: Progress
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    # The weights file of each pretrained backbone.
    backbones: Mapping[str, Path] = field(default_factory=dict)
    memory_limit: float = math.inf


@dataclass(frozen=True)
class Estimate:
    """Each is [items, classes]."""

    distribution: Tensor
    posterior: Tensor
    ldce_distribution: Tensor | None = None
    # [items] Where a second opinion counted, this replaces the model's own line. Elsewhere NaN.
    correct_below: Tensor | None = None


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
    # Each view's share of the model's distance between items, if it weighs them.
    view_weights: dict[str, float] | None = None
    # For each second opinion that the method checked, why it is not used, or None.
    unused_opinions: dict[str, str | None] = field(default_factory=dict)
    # An item's only vote is corrected only if its confidence is below this.
    correct_below: float = 0.5
    # The training items that their own fold learned from: a mask, or one answer for them all.
    in_sample: Tensor | bool = False
    # The training items' estimate, if fitting has already worked it out.
    estimate: Estimate | None = None
    # Turns pixels into features, for the report.
    encoder: nn.Module | None = None


@dataclass(frozen=True)
class Method(Generic[AnyOptions, Learned]):
    # The type of what is learned: dataclasses and lists, of tensors and networks.
    learned: Any
    fit: Callable[[Task, AnyOptions], Fitted[Learned]]
    estimate: Callable[[Learned, Examples, Labels], Estimate]
    # Takes the labels and the class names, and raises if the method lacks what it needs.
    check: Callable[[Labels, list[str]], None] = lambda _labels, _names: None


def joined(parts: list[Estimate], order: Tensor | slice = slice(None)) -> Estimate:
    given = [name for name, value in vars(parts[0]).items() if value is not None]
    return Estimate(**{name: torch.cat([vars(p)[name] for p in parts])[order] for name in given})


def require_trusted(labels: Labels, class_names: list[str], *, per_class: int) -> None:
    counts = labels.trusted[labels.trusted >= 0].bincount(minlength=labels.classes)
    in_use = labels.shares().sum(0) > 0
    if short := rows_of(in_use & (counts < per_class)).tolist():
        shown = ", ".join(f"{class_names[k]!r} has {counts[k]}" for k in short[:20])
        raise InvalidInput(
            f"This method needs at least {per_class} trusted item{'s' * (per_class > 1)} in each "
            f"class, and {len(short)} classes fall short: {shown}. Add verified classes in a "
            "`trusted_label` column, or use the method `auto`."
        )


def by_fold(
    count: int, group: Tensor, labels: Labels, estimate: Callable[[int, Tensor, Labels], Estimate]
) -> Estimate:
    """Estimate each item with the part of a model that never saw it, or any copy of it.

    `estimate` takes the fold, its rows and their labels.
    """
    folds = folds_of(group, count)
    whole: dict[str, Tensor] = {}
    for fold in folds.unique().tolist():
        rows = rows_of(folds == fold)
        for name, part in vars(estimate(fold, rows, labels.take(rows))).items():
            if part is not None:
                whole.setdefault(name, torch.empty(len(labels), labels.classes))[rows] = part
    return Estimate(**whole)
