"""What `auto` learns and saves, and how that scores items."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from labelsure.models.examples import Examples, folds_of
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.methods.auto.basis import Basis
from labelsure.models.methods.auto.checks import ConfidenceScale
from labelsure.models.methods.auto.evidence import (
    COMBINED,
    CONTENT,
    Fold,
    Outputs,
    by_name,
    content_evidence,
    in_order,
    pooled,
)
from labelsure.models.methods.auto.heads import heads_for
from labelsure.models.methods.auto.kernel_search import choose_kernel
from labelsure.models.methods.auto.neighbour_votes import NEIGHBOURS, closeness
from labelsure.models.methods.auto.opinion_fit import Unused, fit_opinion
from labelsure.models.methods.auto.opinions import Opinion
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
_KEPT_PER_LABEL, _KEPT_WITH_OPINION = 200, 2000
_IGNORED = "The supplied confidences are ignored: they are no higher where labels look right."


@dataclass(frozen=True)
class Auto:
    # The classes that it learned, as numbers among the dataset's.
    classes: Tensor
    basis: Basis
    index: Index
    confidence_scale: ConfidenceScale
    folds: list[Fold]
    # By the source's name.
    content_weights: dict[str, Tensor]
    combined_weights: dict[str, Tensor]
    # The second opinions that are used, by name. They are applied in the order of their names.
    opinions: dict[str, Opinion]

    @cached_property
    def weights(self) -> tuple[Tensor, Tensor]:
        return in_order(CONTENT, self.content_weights), in_order(COMBINED, self.combined_weights)


def fit(task: Task, options: AutoOptions) -> Fitted[Auto]:
    classes = _learned_classes(task.labels)
    labels = task.labels.among(classes)
    rows = _learned_from(labels, _has_opinion(task), options.seed)
    whole = len(rows) == len(labels)
    labels, group = labels if whole else labels.take(rows), task.group[rows]
    examples = task.examples
    if len(rows) < len(examples):
        examples = examples.take(task.rows[rows])
    views = list(examples.views.values())

    task.progress("choosing a kernel", 0.0)
    kernel = choose_kernel(views, labels.shares(), group, options.seed)
    points = kernel.basis.place(views)

    task.progress("finding neighbours", 0.1)
    index = Index.build(queries := kernel.basis.for_neighbours(points), group)
    near = index.search(queries, group, NEIGHBOURS)
    del queries

    task.progress("fitting the heads", 0.25)
    count = 5 if len(labels) > MANY_ITEMS or len(labels) * labels.classes > MANY_CELLS else 10
    folds = folds_of(group, count)
    heads = heads_for(points, kernel.basis, kernel.penalty, folds, count)
    rounds = Rounds(
        points, heads, near, labels, folds, several_views=len(kernel.basis.placements) > 1
    )
    for done in range(ROUNDS):
        task.progress("weighing the evidence", 0.55 + 0.45 * done / ROUNDS)
        rounds.advance()
    correct_below = rounds.draw_the_lines()

    scale = rounds.confidence_scale
    content_weights = by_name(CONTENT, rounds.content_weights)
    weights = by_name(COMBINED, rounds.combined_weights)
    ignored = scale.scale == 0 and not labels.votes.confidence.isnan().all()
    audit, opinions = rounds.audit(), {}
    unused: dict[str, str | None] = dict.fromkeys(examples.hints)
    ours = rounds.estimate() if whole or examples.hints else None
    for name, hint in sorted(examples.hints.items()):
        assert ours
        fitted = fit_opinion(hint[:, classes], ours, labels, audit, correct_below)
        if isinstance(fitted, Unused):
            unused[name] = fitted.value
        else:
            opinions[name], audit = fitted
            ours = opinions[name](ours, hint[:, classes], labels)
    return Fitted(
        Auto(classes, kernel.basis, index, scale, rounds.folds, content_weights, weights, opinions),
        details={
            "folds": count,
            "learned_from": len(rows),
            "uses_supplied_confidences": bool(scale.scale > 0),
            "evidence_weights": {name: float(weight) for name, weight in weights.items()},
        },
        warnings=[_IGNORED] if ignored else [],
        view_weights=dict(zip(examples.views, kernel.view_weights, strict=True)),
        unused_opinions=unused,
        correct_below=correct_below,
        held_out=(rows[audit.rows], _widened(audit.posterior, classes, task.labels.classes)),
        estimate=_for_all_classes(ours, classes, task.labels) if ours and whole else None,
    )


def estimate(auto: Auto, examples: Examples, labels: Labels) -> Estimate:
    points = auto.basis.place(list(examples.views.values()))
    near = auto.index.search(auto.basis.for_neighbours(points), examples.group, NEIGHBOURS)

    def in_fold(number: int, rows: Tensor, own_labels: Labels) -> Estimate:
        fold = auto.folds[number]
        heads = auto.basis(points[rows]) @ fold.weights + fold.bias
        local = fold.local_outputs(points[rows], near.rows[rows], closeness(near.of(rows)))
        content = content_evidence(Outputs(heads, local, fold.prior))
        return pooled(content, own_labels, fold, *auto.weights)

    known = auto.confidence_scale(labels.among(auto.classes))
    narrow = by_fold(len(auto.folds), examples.group, known, in_fold)
    for name, opinion in sorted(auto.opinions.items()):
        hint = examples.hints.get(name, torch.zeros(len(labels), labels.classes))
        narrow = opinion(narrow, hint[:, auto.classes], known)
    return _for_all_classes(narrow, auto.classes, labels)


def _learned_classes(labels: Labels) -> Tensor:
    """All but the scarce classes that nobody verified. They are often typing mistakes, which must
    not change what is learned about the others."""
    verified = labels.trusted[labels.trusted >= 0].bincount(minlength=labels.classes) > 0
    classes = rows_of(verified | ~labels.scarce_classes())
    return classes if len(classes) >= 2 else torch.arange(labels.classes)


def _has_opinion(task: Task) -> Tensor:
    has = torch.zeros(len(task.examples), dtype=torch.bool)
    for hint in task.examples.hints.values():
        has |= hint.any(1)
    return has[task.rows]


def _learned_from(labels: Labels, has_opinion: Tensor, seed: int) -> Tensor:
    """The labelled items or, of very many, a sample that spares trusted items, rare labels and
    rare second opinions.

    Sampling by the label does not change the chance that a given label is wrong.
    """
    labelled = labels.voted | (labels.trusted >= 0)
    if len(labels) <= MOST_ITEMS:
        return rows_of(labelled)
    stratum = torch.where(labels.trusted >= 0, labels.classes, labels.observed.clamp_min(0))
    kept = torch.where(labels.trusted >= 0, MOST_ITEMS // 8, _KEPT_PER_LABEL)
    chance = (kept / stratum.bincount()[stratum]).clamp_min(MOST_ITEMS / len(labels))
    chance = chance.maximum(has_opinion * _KEPT_WITH_OPINION / has_opinion.sum().clamp_min(1))
    draws = torch.rand(len(labels), generator=torch.Generator().manual_seed(seed))
    return rows_of(labelled & (draws < chance))


def _for_all_classes(narrow: Estimate, classes: Tensor, labels: Labels) -> Estimate:
    return replace(
        narrow,
        distribution=_widened(narrow.distribution, classes, labels.classes),
        posterior=_widened(narrow.posterior, classes, labels.classes),
    )


def _widened(probabilities: Tensor, classes: Tensor, count: int) -> Tensor:
    if len(classes) == count:
        return probabilities
    return torch.zeros(len(probabilities), count).index_copy_(1, classes, probabilities)


METHOD = Method(Auto, fit, estimate)
