"""Chooses the kernel by the leave-one-out error of ridge regression on a sample of the items."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor

from labelsure.models.methods.auto.basis import Basis, Placement, similarity
from labelsure.models.numerics.indexing import firsts

# A lone view's sharpness is one of these. Beside others, a view may also count for much less.
SHARPNESSES = (0.25, 1.0, 4.0, 16.0)
LEAST_SHARPNESS = 4**-4
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
# A view is left out unless it lowers the error by this share.
VIEW_COST = 0.001
# A larger penalty is taken if it raises the error by no more than this share.
SMOOTHING_COST = 0.005
SEARCH_ITEMS = 1500
# Several views take many more trials.
SEARCH_ITEMS_OF_SEVERAL = 1000
# The search's cost is cubic, so a small dataset searches on fewer.
FEWEST_SEARCH_ITEMS = 700
MOST_LANDMARKS = 2048
# Up to this many items, it is cheaper to make every one a landmark and solve exactly.
EXACT_ITEMS = 4096
FEWEST_WHITENED = 32
# An exponent of 0.5 would whiten fully.
WHITENING = 0.22
_PASSES = 5
_PRIME = 2**31 - 1

# For each view, the number of its candidate metric and its sharpness, which is 0 if it is left out.
Choice = tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class _Candidate:
    placement: Placement
    # Between the sample's items, with a mean of 1.
    squared_distances: Tensor


@dataclass(frozen=True)
class Kernel:
    basis: Basis
    penalty: float
    # Each view's share of the squared distance.
    view_weights: list[float]


def choose_kernel(views: Sequence[Tensor], targets: Tensor, group: Tensor, seed: int) -> Kernel:
    # Shuffled by group, so that one item more or less leaves the others' order as it was.
    order = ((group % _PRIME) * (2 * seed % _PRIME + 48_271) % _PRIME).argsort(stable=True)
    # Copies would predict each other, and so favour a kernel that only memorises.
    order = order[firsts(group[order])]
    most = SEARCH_ITEMS if len(views) == 1 else SEARCH_ITEMS_OF_SEVERAL
    searched = order[: min(max(len(order) // 4, FEWEST_SEARCH_ITEMS), most)]
    candidates = [
        list(_candidates(views, view, targets, searched, order[:SEARCH_ITEMS]))
        for view in range(len(views))
    ]
    choice, penalty = _descend(candidates, targets[searched])
    if len(views) > 1 and len(order) > 2 * len(searched):
        choice, penalty = _refine(choice, candidates, views, targets, order[:EXACT_ITEMS], penalty)

    total = sum(sharpness for _, sharpness in choice)
    weights = [sharpness / total for _, sharpness in choice]
    placements = [
        _weighted(own[number].placement, weight)
        for own, (number, _), weight in zip(candidates, choice, weights, strict=True)
        if weight
    ]
    # The discriminant reads only the first coordinates.
    placements.sort(key=lambda placement: -float(placement.radius))
    basis = Basis(placements, torch.empty(0), torch.tensor(total))
    chosen = views if len(group) <= EXACT_ITEMS else [v[order[:MOST_LANDMARKS]] for v in views]
    return Kernel(replace(basis, landmarks=basis.place(chosen)), penalty, weights)


def best_penalty(gram: Tensor, targets: Tensor) -> tuple[float, float]:
    """The least leave-one-out squared error of kernel ridge regression, and its penalty."""
    values, vectors = torch.linalg.eigh(gram)
    rotated, squares = vectors.T @ (targets - targets.mean(0)), vectors.square()

    def error(penalty: float) -> float:
        inverse = 1 / (values.clamp_min(0) + penalty)
        residuals = vectors @ (inverse[:, None] * rotated) / (squares @ inverse)[:, None]
        return float(residuals.square().mean())

    return min((error(penalty), penalty) for penalty in PENALTIES)


def _descend(candidates: list[list[_Candidate]], targets: Tensor) -> tuple[Choice, float]:
    """Coordinate descent: each view in turn takes its best setting, given the others'."""

    @cache
    def fit(choice: Choice) -> tuple[float, float]:
        parts = [
            sharpness * own[number].squared_distances
            for own, (number, sharpness) in zip(candidates, choice, strict=True)
            if sharpness
        ]
        if not parts:
            return math.inf, 0
        error, penalty = best_penalty(similarity(sum(parts[1:], parts[0]).sqrt(), 1), targets)
        return error * (1 + VIEW_COST * len(parts)), penalty

    def moves(choice: Choice, view: int, *, may_drop: bool) -> Iterator[Choice]:
        sharpness = choice[view][1]
        near = [sharpness / 4, sharpness, sharpness * 4] if sharpness else [4**-3]
        near = [one for one in near if LEAST_SHARPNESS <= one <= SHARPNESSES[-1]]
        tried = SHARPNESSES if len(choice) == 1 else near
        settings = [(number, one) for number in range(len(candidates[view])) for one in tried]
        for setting in [(0, 0), *settings] if may_drop else settings:
            yield (*choice[:view], setting, *choice[view + 1 :])

    # All start in, and stay for a pass: two views may say something together and nothing apart.
    starts = (tuple((0, one) for _ in candidates) for one in SHARPNESSES[:-1])
    choice = min(starts, key=fit)
    for done in range(_PASSES):
        before = choice
        for view in range(len(candidates)):
            choice = min([choice, *moves(choice, view, may_drop=done > 0)], key=fit)
        if done and choice == before:
            break
    return choice, fit(choice)[1]


def _refine(
    choice: Choice,
    candidates: list[list[_Candidate]],
    views: Sequence[Tensor],
    targets: Tensor,
    rows: Tensor,
    penalty: float,
) -> tuple[Choice, float]:
    """On more items, try again each view that was left out: a weak one needs many to pay.

    Then smooth as far as the error allows, since a smoother head is less swayed by wrong labels.
    """
    left_out = [view for view, (_, sharpness) in enumerate(choice) if not sharpness]
    sample, centred = [view[rows] for view in views], targets[rows] - targets[rows].mean(0)

    def squares(view: int, number: int, sharpness: float) -> Tensor:
        points = candidates[view][number].placement(sample)
        return torch.cdist(points, points).square_().mul_(sharpness)

    def error(squared: Tensor, penalty: float) -> float:
        gram = similarity(squared.sqrt(), 1)
        gram.diagonal().add_(penalty)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
        return float((inverse @ centred / inverse.diagonal()[:, None]).square().mean())

    first, *others = (squares(view, *own) for view, own in enumerate(choice) if own[1])
    current, small = sum(others, first), max(sharpness for _, sharpness in choice) / 4
    least = error(current, penalty)
    for view in left_out:
        setting = len(candidates[view]) - 1, small
        wider = current + squares(view, *setting)
        if (trial := error(wider, penalty)) * (1 + VIEW_COST) < least:
            current, least, choice = wider, trial, (*choice[:view], setting, *choice[view + 1 :])
    for larger in (one for one in PENALTIES if one > penalty):
        if error(current, larger) > least * (1 + SMOOTHING_COST):
            break
        penalty = larger
    return choice, penalty


def _candidates(
    views: Sequence[Tensor], view: int, targets: Tensor, searched: Tensor, weighed: Tensor
) -> Iterator[_Candidate]:
    features = views[view]
    sample = features[:: len(features) // 20_000 + 1]
    centre = sample.nanmean(0).nan_to_num(0)
    metrics = [
        _label_free_metric((sample - centre).nan_to_num_(0)),
        *_relevance_metrics((features[weighed] - centre).nan_to_num_(0), targets[weighed]),
    ]
    # Whitening has helped every lone embedding, but it can hurt a difference between two.
    if len(views) > 1 and metrics[0].ndim == 2:
        metrics.append(torch.ones(len(centre)))
    for metric in metrics:
        placement = Placement(torch.tensor(view), centre, metric, torch.tensor(0.5).sqrt())
        points = replace(placement, view=torch.tensor(0))([features[searched]])
        typical = (2 * points.square().sum(1).mean()).sqrt().clamp_min(1e-6)
        distances = torch.cdist(points, points) / typical
        yield _Candidate(replace(placement, metric=metric / typical), distances.square_())


def _weighted(placement: Placement, weight: float) -> Placement:
    factor = math.sqrt(weight)
    return replace(placement, metric=placement.metric * factor, radius=placement.radius * factor)


def _label_free_metric(centred: Tensor) -> Tensor:
    """Partly whitens an embedding, whose few strongest directions would drown the rest."""
    items, width = centred.shape
    if not FEWEST_WHITENED <= width <= min(items / 2, MOST_LANDMARKS):
        return torch.ones(width)
    variances, directions = torch.linalg.eigh(centred.T @ centred / items)
    mixing: Tensor = directions * (variances + 0.1 * variances.mean() + 1e-9) ** -WHITENING
    return mixing


def _relevance_metrics(sample: Tensor, targets: Tensor) -> list[Tensor]:
    """For a narrow table, weights that mute its irrelevant columns. A wide one would overfit."""
    items, width = sample.shape
    if not 1 < width <= items / 10:
        return []
    forest = ExtraTreesClassifier(48, min_samples_leaf=8, max_features=0.4, random_state=0)
    importance = torch.tensor(forest.fit(sample, targets.argmax(1)).feature_importances_).float()
    spread = sample.std(0)
    return [(importance + 1e-6).sqrt() / spread.clamp_min(0.3 * float(spread.max()) + 1e-9)]
