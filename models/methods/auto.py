"""`auto`: pools out-of-fold evidence from heads, neighbours, annotators and supplied confidences
into one posterior, with weights fitted to whatever trusted items there are."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.auto.basis import Basis, choose_basis
from labelsure.models.auto.evidence import (
    COMBINED,
    NEIGHBOURS,
    ConfidenceScale,
    Fold,
    combined_evidence,
    content_evidence,
)
from labelsure.models.auto.heads import Heads
from labelsure.models.auto.pooling import pool
from labelsure.models.auto.training import Rounds
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.neighbours import Index
from labelsure.models.options import AutoOptions

ROUNDS = 3
# Above this many items, five folds lose nothing against ten.
MANY_ITEMS = 20_000


@dataclass(frozen=True)
class Auto:
    basis: Basis
    index: Index
    confidence_scale: ConfidenceScale
    folds: list[Fold]
    content_weights: Tensor
    combined_weights: Tensor


def fit(task: Task, options: AutoOptions) -> Fitted[Auto]:
    labels = task.labels
    task.progress("choosing a kernel", 0.0)
    generator = torch.Generator().manual_seed(options.seed)
    basis, penalty = choose_basis(task.inputs, labels.shares(), generator)
    points = basis.place(task.inputs)

    task.progress("finding neighbours", 0.1)
    index = Index.build(points, labels.keys)
    near = index.search(points, labels.keys, NEIGHBOURS)

    task.progress("fitting the heads", 0.25)
    count = 5 if len(labels) > MANY_ITEMS else 10
    heads = Heads(points, basis, penalty, labels.folds(count), count)
    rounds = Rounds(points, heads, near, labels, count)
    for done in range(ROUNDS):
        task.progress("weighing the evidence", 0.55 + 0.45 * done / ROUNDS)
        rounds.advance()

    scale, weights = rounds.confidence_scale, rounds.combined_weights
    ignored = scale.scale == 0 and not labels.votes.confidence.isnan().all()
    warning = "The supplied confidences are ignored: they are no higher where labels look right."
    return Fitted(
        Auto(basis, index, scale, rounds.folds, rounds.content_weights, weights),
        details={
            "folds": count,
            "uses_supplied_confidences": bool(scale.scale > 0),
            "evidence_weights": dict(zip(COMBINED, weights.tolist(), strict=True)),
        },
        warnings=[warning] if ignored else [],
        held_out=rounds.held_out_audit(),
    )


def estimate(auto: Auto, inputs: Tensor, labels: Labels) -> Estimate:
    points = auto.basis.place(inputs)
    near = auto.index.search(points, labels.keys, NEIGHBOURS)

    def in_fold(number: int, rows: Tensor, own_labels: Labels) -> Estimate:
        fold = auto.folds[number]
        heads = auto.basis(points[rows]) @ fold.weights + fold.bias
        content = content_evidence(points[rows], heads, near.of(rows), fold)
        log_distribution = pool(content, auto.content_weights)
        combined = combined_evidence(content, log_distribution, own_labels, fold)
        pooled = pool(combined, auto.combined_weights)
        posterior = torch.where(own_labels.voted[:, None], pooled, log_distribution)
        return Estimate(log_distribution.exp(), posterior.exp())

    return by_fold(len(auto.folds), auto.confidence_scale(labels), in_fold)


METHOD = Method(Auto, fit, estimate)
