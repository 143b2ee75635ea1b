"""`auto`: pools out-of-fold evidence from heads, neighbours, annotators and supplied confidences
into one posterior, with weights fitted to whatever trusted items there are."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.methods.auto.basis import Basis, choose_basis
from labelsure.models.methods.auto.evidence import (
    COMBINED,
    NEIGHBOURS,
    ConfidenceScale,
    Fold,
    closeness,
    conclude,
    content_evidence,
    surroundings,
)
from labelsure.models.methods.auto.heads import heads_for
from labelsure.models.methods.auto.rounds import Rounds
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.numerics.neighbours import Index
from labelsure.models.options import AutoOptions

ROUNDS = 3
# Above this many items, five folds lose nothing against ten.
MANY_ITEMS = 20_000
# Above this many items times classes, ten folds take too much memory.
MANY_CELLS = 2**22
# A larger dataset is learned from a sample of about this size, and then scored in full.
MOST_ITEMS = 100_000
_KEPT_PER_LABEL = 200


@dataclass(frozen=True)
class Auto:
    basis: Basis
    index: Index
    confidence_scale: ConfidenceScale
    folds: list[Fold]
    content_weights: Tensor
    combined_weights: Tensor


def fit(task: Task, options: AutoOptions) -> Fitted[Auto]:
    generator = torch.Generator().manual_seed(options.seed)
    rows = _learned_from(task.labels, generator)
    whole = len(rows) == len(task.labels)
    labels = task.labels if whole else task.labels.take(rows)
    inputs = task.inputs if whole else task.all_inputs[task.rows[rows]]

    task.progress("choosing a kernel", 0.0)
    basis, penalty = choose_basis(inputs, labels.shares(), labels.keys, options.seed)
    points = basis.place(inputs)

    task.progress("finding neighbours", 0.1)
    index = Index.build(points, labels.keys)
    near = index.search(points, labels.keys, NEIGHBOURS)

    task.progress("fitting the heads", 0.25)
    count = 5 if len(labels) > MANY_ITEMS or len(labels) * labels.classes > MANY_CELLS else 10
    heads = heads_for(points, basis, penalty, labels.folds(count), count)
    rounds = Rounds(points, heads, near, labels, count)
    for done in range(ROUNDS):
        task.progress("weighing the evidence", 0.55 + 0.45 * done / ROUNDS)
        rounds.advance()
    correct_below = rounds.draw_the_lines()

    scale, weights = rounds.confidence_scale, rounds.combined_weights
    ignored = scale.scale == 0 and not labels.votes.confidence.isnan().all()
    warning = "The supplied confidences are ignored: they are no higher where labels look right."
    audit, held_out = rounds.held_out_audit()
    return Fitted(
        Auto(basis, index, scale, rounds.folds, rounds.content_weights, weights),
        details={
            "folds": count,
            "learned_from": len(rows),
            "uses_supplied_confidences": bool(scale.scale > 0),
            "evidence_weights": dict(zip(COMBINED, weights.tolist(), strict=True)),
        },
        warnings=[warning] if ignored else [],
        correct_below=correct_below,
        held_out=(rows[audit], held_out),
        estimate=rounds.estimate() if whole else None,
    )


def _learned_from(labels: Labels, generator: torch.Generator) -> Tensor:
    """A sample that spares trusted items and rare labels. To choose by the label leaves the
    chance that a given label is wrong as it was."""
    if len(labels) <= MOST_ITEMS:
        return torch.arange(len(labels))
    group = torch.where(labels.trusted >= 0, labels.classes, labels.observed)
    kept = torch.where(labels.trusted >= 0, MOST_ITEMS // 8, _KEPT_PER_LABEL)
    chance = (kept / group.bincount()[group]).clamp_min(MOST_ITEMS / len(labels))
    return rows_of(torch.rand(len(labels), generator=generator) < chance)


def estimate(auto: Auto, inputs: Tensor, labels: Labels) -> Estimate:
    points = auto.basis.place(inputs)
    near = auto.index.search(points, labels.keys, NEIGHBOURS)

    def in_fold(number: int, rows: Tensor, own_labels: Labels) -> Estimate:
        fold = auto.folds[number]
        heads = auto.basis(points[rows]) @ fold.weights + fold.bias
        around = surroundings(points[rows], near.rows[rows], closeness(near.of(rows)), fold)
        content = content_evidence(heads, around, fold)
        return conclude(content, own_labels, fold, auto.content_weights, auto.combined_weights)

    return by_fold(len(auto.folds), auto.confidence_scale(labels), in_fold)


METHOD = Method(Auto, fit, estimate)
