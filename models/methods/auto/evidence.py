"""The sources of evidence for each item and class. Training and scoring both compute them here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.method import Estimate
from labelsure.models.methods.auto.discriminant import Discriminant
from labelsure.models.methods.auto.neighbour_votes import TopClasses
from labelsure.models.methods.auto.vote_noise import VoteNoise
from labelsure.models.numerics.indexing import sum_by
from labelsure.models.numerics.pooling import Prior, pool

# The share of the class prior that keeps a head's logarithm finite.
_HEAD_FLOOR = 0.2
Given = TypeVar("Given")


@dataclass(frozen=True)
class Fold:
    """All that is learned from the items outside one fold, and scores the items inside it.

    The three heads are fitted to the votes, to the trusted items, and to the last posterior.
    """

    weights: Tensor  # [heads, basis, classes]
    bias: Tensor  # [heads, 1, classes]
    noisy_classes: TopClasses
    cleaned_classes: TopClasses
    discriminant: Discriminant
    vote_noise: VoteNoise

    @property
    def prior(self) -> Tensor:
        return self.bias[-1, 0].clamp_min(0) + 0.01 / self.bias.shape[2]

    def local_outputs(self, points: Tensor, near: Tensor, closeness: Tensor) -> Tensor:
        """[3, items, classes]: the neighbours' noisy and cleaned votes, and the discriminant."""
        outputs = [
            self.noisy_classes.vote(near, closeness, self.prior),
            self.cleaned_classes.vote(near, closeness, self.prior),
            self.discriminant(points),
        ]
        return torch.stack(outputs)


@dataclass(frozen=True)
class Outputs:
    """What a fold makes of some items' content."""

    heads: Tensor  # [heads, items, classes]
    local: Tensor  # from `Fold.local_outputs`
    prior: Tensor  # [classes]

    def log_head(self, head: int) -> Tensor:
        return (self.heads[head].clamp_min(0) + _HEAD_FLOOR * self.prior).log()


@dataclass(frozen=True)
class Voted:
    """Some items' votes, beside their distribution."""

    log_distribution: Tensor
    labels: Labels
    # [votes, classes]: log P(vote | class).
    log_likelihood: Tensor


@dataclass(frozen=True)
class Source(Generic[Given]):
    """A kind of evidence, [items, classes], with the normal prior of its weight."""

    name: str
    mean: float
    spread: float
    compute: Callable[[Given], Tensor]


CONTENT: list[Source[Outputs]] = [
    Source("noisy_head", 0.0, 1.5, lambda out: out.heads[0]),
    Source("trusted_head", 0.0, 3.0, lambda out: out.heads[1]),
    Source("cleaned_head", 4.0, 2.0, lambda out: out.heads[2]),
    Source("log_noisy_head", 0.1, 0.3, lambda out: out.log_head(0)),
    Source("log_cleaned_head", 0.2, 0.3, lambda out: out.log_head(2)),
    Source("noisy_neighbours", 0.1, 0.3, lambda out: out.local[0]),
    Source("cleaned_neighbours", 0.2, 0.3, lambda out: out.local[1]),
    Source("discriminant", 0.1, 0.4, lambda out: out.local[2]),
    Source("class_prior", 0.0, 0.5, lambda out: out.prior.log().expand_as(out.heads[0])),
]
VOTES: list[Source[Voted]] = [
    Source("distribution", 1.0, 0.2, lambda on: on.log_distribution),
    Source(
        "votes",
        1.0,
        0.3,
        lambda on: sum_by(on.labels.votes.item, on.log_likelihood, len(on.labels)),
    ),
    Source("vote_share", 0.0, 1.0, lambda on: on.labels.vote_shares()),
    Source(
        "supplied_confidence", 0.0, 0.5, lambda on: on.labels.counts(on.labels.votes.confidence)
    ),
]
# The posterior may also lean on a source more, or less, than the distribution does.
COMBINED: list[Source[Any]] = [
    *VOTES,
    *(replace(one, mean=0.0, spread=one.spread / 2) for one in CONTENT),
]


def prior_of(sources: Sequence[Source[Any]]) -> Prior:
    return Prior(*torch.tensor([(source.mean, source.spread) for source in sources]).T)


def by_name(sources: Sequence[Source[Any]], weights: Tensor) -> dict[str, Tensor]:
    return {source.name: weight for source, weight in zip(sources, weights, strict=True)}


def in_order(sources: Sequence[Source[Any]], weights: Mapping[str, Tensor]) -> Tensor:
    """A model that was saved before a source existed gives it no weight."""
    return torch.stack([weights.get(source.name, torch.tensor(0.0)) for source in sources])


def content_evidence(outputs: Outputs) -> Tensor:
    """[CONTENT, items, classes]."""
    return torch.stack([source.compute(outputs) for source in CONTENT])


def combined_evidence(
    content: Tensor, log_distribution: Tensor, labels: Labels, fold: Fold, own: Tensor | float = 0.0
) -> Tensor:
    """[COMBINED, items, classes]. `own` is each vote's part in its annotator's record."""
    voted = Voted(log_distribution, labels, fold.vote_noise.likelihood(labels.votes, own).log())
    return torch.stack([*(source.compute(voted) for source in VOTES), *content])


def pooled(
    content: Tensor, labels: Labels, fold: Fold, content_weights: Tensor, combined_weights: Tensor
) -> Estimate:
    """The estimate for items that the fold never learned from."""
    log_distribution = pool(content, content_weights)
    combined = pool(combined_evidence(content, log_distribution, labels, fold), combined_weights)
    posterior = torch.where(labels.voted[:, None], combined, log_distribution)
    return Estimate(log_distribution.exp(), posterior.exp())
