"""The evidence for each item and candidate class. Training and scoring both build it here."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.method import Estimate
from labelsure.models.methods.auto.discriminant import Discriminant
from labelsure.models.methods.auto.vote_noise import Voters
from labelsure.models.numerics.indexing import sum_by
from labelsure.models.numerics.neighbours import FAR, Neighbours
from labelsure.models.numerics.pooling import pool

NEIGHBOURS = 48
# Heads trained on the votes, on the trusted items alone, and on the last round's posterior.
HEADS = ("noisy_head", "trusted_head", "cleaned_head")
CONTENT = (
    *HEADS,
    "log_noisy_head",
    "log_cleaned_head",
    "noisy_neighbours",
    "cleaned_neighbours",
    "discriminant",
    "class_prior",
)
COMBINED = ("distribution", "votes", "vote_share", "supplied_confidence", *CONTENT)
# Shares of the class prior that keep each logarithm finite.
_NEIGHBOUR_FLOOR = 0.01
_HEAD_FLOOR = 0.2


def closeness(near: Neighbours) -> Tensor:
    """Weights fall to zero at the last neighbour, so it hardly matters who just misses the list."""
    distances = near.distances
    last = torch.where(distances < FAR, distances, 0).amax(1, keepdim=True)
    reach = (last - distances[:, :1]).abs() + 1e-3
    return ((last - distances).clamp_min(0) / reach).square()


@dataclass(frozen=True)
class Beliefs:
    """Each training item's few likeliest classes, for it to offer as a neighbour."""

    classes: Tensor  # [items, 3 or fewer]
    shares: Tensor

    @classmethod
    def of(cls, distribution: Tensor, usable: Tensor) -> "Beliefs":
        best = distribution.topk(min(3, distribution.shape[1]))
        return cls(best.indices.short(), best.values * usable[:, None])

    def vote(self, near: Tensor, weights: Tensor, prior: Tensor) -> Tensor:
        """[items, classes]: the log of the weighted vote of each item's neighbours `near`."""
        rows, shape = near.flatten(), (*near.shape, self.shares.shape[1])
        shares = self.shares.index_select(0, rows).view(shape).mul_(weights[:, :, None]).flatten(1)
        classes = self.classes.index_select(0, rows).view_as(shares).long()
        totals = torch.zeros(len(shares), len(prior))
        totals.scatter_add_(1, classes, shares)
        return (totals / (totals.sum(1, keepdim=True) + 0.01) + _NEIGHBOUR_FLOOR * prior).log()


@dataclass(frozen=True)
class Fold:
    """All that is learned from the items outside one fold, and scores the items inside it."""

    weights: Tensor  # [HEADS, basis, classes]
    bias: Tensor  # [HEADS, 1, classes]
    noisy_beliefs: Beliefs
    cleaned_beliefs: Beliefs
    discriminant: Discriminant
    voters: Voters

    @property
    def prior(self) -> Tensor:
        return self.bias[-1, 0].clamp_min(0) + 0.01 / self.bias.shape[2]


@dataclass(frozen=True)
class ConfidenceScale:
    """Turns supplied confidences into standard scores. A scale of 0 ignores them."""

    centre: Tensor
    scale: Tensor

    def __call__(self, labels: Labels) -> Labels:
        scores = (labels.votes.confidence.logit(0.02) - self.centre) * self.scale
        return replace(labels, votes=replace(labels.votes, confidence=scores.nan_to_num(0)))


def surroundings(points: Tensor, near: Tensor, weights: Tensor, fold: Fold) -> Tensor:
    """[3, items, classes]: the neighbours' two votes, and the discriminant."""
    kinds = [
        fold.noisy_beliefs.vote(near, weights, fold.prior),
        fold.cleaned_beliefs.vote(near, weights, fold.prior),
        fold.discriminant(points),
    ]
    return torch.stack(kinds)


def content_evidence(heads: Tensor, around: Tensor, fold: Fold) -> Tensor:
    """[CONTENT, items, classes], given the outputs of the heads and of `surroundings`."""
    kinds = [
        *heads,
        (heads[0].clamp_min(0) + _HEAD_FLOOR * fold.prior).log(),
        (heads[-1].clamp_min(0) + _HEAD_FLOOR * fold.prior).log(),
        *around,
        fold.prior.log().expand_as(heads[0]),
    ]
    return torch.stack(kinds)


def combined_evidence(
    content: Tensor, log_distribution: Tensor, labels: Labels, fold: Fold, own: Tensor | float = 0.0
) -> Tensor:
    """[COMBINED, items, classes]. `own` is each vote's part in its annotator's record."""
    votes, items = labels.votes, len(labels)
    kinds = [
        log_distribution,
        sum_by(votes.item, fold.voters.likelihood(votes, own).log(), items),
        labels.counts(1 / labels.vote_count[votes.item]),
        labels.counts(votes.confidence),
    ]
    return torch.stack([*kinds, *content])


def conclude(
    content: Tensor, labels: Labels, fold: Fold, content_weights: Tensor, combined_weights: Tensor
) -> Estimate:
    """The estimate for items that the fold never learned from."""
    log_distribution = pool(content, content_weights)
    pooled = pool(combined_evidence(content, log_distribution, labels, fold), combined_weights)
    posterior = torch.where(labels.voted[:, None], pooled, log_distribution)
    return Estimate(log_distribution.exp(), posterior.exp())
