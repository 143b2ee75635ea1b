"""The evidence for each item and candidate class. Training and scoring both build it here."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsure.models.auto.discriminant import Discriminant
from labelsure.models.auto.voters import Voters
from labelsure.models.labels import Labels
from labelsure.models.neighbours import FAR, Neighbours
from labelsure.models.transition import sum_by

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


@dataclass(frozen=True)
class Beliefs:
    """Each training item's few likeliest classes, for it to offer as a neighbour."""

    classes: Tensor  # [items, 3 or fewer]
    shares: Tensor

    @classmethod
    def of(cls, distribution: Tensor, usable: Tensor) -> "Beliefs":
        best = distribution.topk(min(3, distribution.shape[1]))
        return cls(best.indices.short(), best.values * usable[:, None])

    def vote(self, near: Neighbours, prior: Tensor) -> Tensor:
        """[items, classes]: the log of the neighbours' vote."""
        # Weights fall to zero at the last neighbour, so it hardly matters who just misses the list.
        distances = near.distances
        last = torch.where(distances < FAR, distances, 0).amax(1, keepdim=True)
        reach = (last - distances[:, :1]).abs() + 1e-3
        weights = ((last - distances).clamp_min(0) / reach).square()
        shares = (self.shares[near.rows] * weights[:, :, None]).flatten(1)
        totals = torch.zeros(len(shares), len(prior))
        totals.scatter_add_(1, self.classes[near.rows].flatten(1).long(), shares)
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


@dataclass(frozen=True)
class ConfidenceScale:
    """Turns supplied confidences into standard scores. A scale of 0 ignores them."""

    centre: Tensor
    scale: Tensor

    def __call__(self, labels: Labels) -> Labels:
        scores = (labels.votes.confidence.logit(0.02) - self.centre) * self.scale
        return replace(labels, votes=replace(labels.votes, confidence=scores.nan_to_num(0)))


def content_evidence(points: Tensor, heads: Tensor, near: Neighbours, fold: Fold) -> Tensor:
    """[CONTENT, items, classes], given the heads' outputs [HEADS, items, classes]."""
    prior = fold.bias[-1, 0].clamp_min(0) + 0.01 / heads.shape[2]
    kinds = [
        *heads,
        (heads[0].clamp_min(0) + _HEAD_FLOOR * prior).log(),
        (heads[-1].clamp_min(0) + _HEAD_FLOOR * prior).log(),
        fold.noisy_beliefs.vote(near, prior),
        fold.cleaned_beliefs.vote(near, prior),
        fold.discriminant(points),
        prior.log().expand_as(heads[0]),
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
