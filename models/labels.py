"""What is known about the items' classes, as tensors. -1 means none."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from labelsure.models.numerics.indexing import firsts, rows_of

FEW_ITEMS = 2


@dataclass(frozen=True)
class Votes:
    """One entry a vote."""

    item: Tensor
    label: Tensor
    annotator: Tensor
    confidence: Tensor  # NaN where none was supplied

    def __len__(self) -> int:
        return len(self.item)

    def where(self, kept: Tensor) -> "Votes":
        return Votes(self.item[kept], self.label[kept], self.annotator[kept], self.confidence[kept])


@dataclass(frozen=True)
class Labels:
    classes: int
    annotators: int
    keys: Tensor  # [items] hashes of all of an item's content
    votes: Votes
    trusted: Tensor  # [items]
    evaluation: Tensor  # [items] true for items that are never trained on
    # Each of these is a mask of the items, or one answer for them all.
    # Whether a trusted label belongs to a uniform random sample of the items.
    random_audit: Tensor | bool = False
    # Whether it was drawn at random, if only from a part of the dataset.
    drawn: Tensor | bool = False
    # Whether the queue asked for it. The queue cannot see the truth, so such items show fairly
    # how likely a label like theirs is to be wrong, though not how many labels are.
    queued: Tensor | bool = False
    # Whether it is a model's suggestion that was accepted in bulk, and so cannot test a model.
    bulk: Tensor | bool = False

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Tensor) -> "Labels":
        """The labels of these distinct items, numbered from 0 in that order."""
        place = torch.full((len(self),), -1)
        place[rows] = torch.arange(len(rows))
        votes = self.votes.where(place[self.votes.item] >= 0)
        return Labels(
            self.classes,
            self.annotators,
            self.keys[rows],
            Votes(place[votes.item], votes.label, votes.annotator, votes.confidence),
            self.trusted[rows],
            self.evaluation[rows],
            *(
                torch.as_tensor(mask).expand(len(self))[rows]
                for mask in (self.random_audit, self.drawn, self.queued, self.bulk)
            ),
        )

    def among(self, classes: Tensor) -> "Labels":
        """The labels of these classes alone, numbered from 0 in that order."""
        if len(classes) == self.classes:
            return self
        # The last place answers for -1.
        place = torch.full((self.classes + 1,), -1).index_put_(
            (classes,), torch.arange(len(classes))
        )
        votes = replace(self.votes, label=place[self.votes.label])
        kept = votes.where(votes.label >= 0)
        return replace(self, classes=len(classes), votes=kept, trusted=place[self.trusted])

    def without_repeats(self) -> "Labels":
        """With one vote, the first annotator's, on each item whose votes all agree."""
        votes = self.votes.where(self.votes.annotator.argsort(stable=True))
        return replace(self, votes=votes.where(firsts(votes.item) | ~self.unanimous[votes.item]))

    def scarce_classes(self) -> Tensor:
        """[classes]: whether it has too few items to check a label against."""
        return ((self.counts() + self.shares()) > 0).sum(0) <= FEW_ITEMS

    def counts(self, weights: Tensor | None = None) -> Tensor:
        """[items, classes]: the votes for each class, or the sum of their weights."""
        weights = torch.ones(len(self.votes)) if weights is None else weights
        cells = self.votes.item * self.classes + self.votes.label
        totals = torch.zeros(len(self) * self.classes).index_add_(0, cells, weights)
        return totals.view(len(self), self.classes)

    def vote_shares(self) -> Tensor:
        return self.counts() / self.vote_count.clamp_min(1)[:, None]

    def shares(self) -> Tensor:
        """[items, classes]: the trusted class if there is one, or else the share of the votes."""
        return with_trusted(self.vote_shares(), self.trusted)

    @cached_property
    def vote_count(self) -> Tensor:
        return self.votes.item.bincount(minlength=len(self))

    @cached_property
    def voted(self) -> Tensor:
        return self.vote_count > 0

    @cached_property
    def unanimous(self) -> Tensor:
        return (self.counts() > 0).sum(1) == 1

    @cached_property
    def audited(self) -> Tensor:
        return self.voted & (self.trusted >= 0)

    @cached_property
    def verified(self) -> Tensor:
        """The audited items that somebody judged one by one."""
        return self.audited & ~torch.as_tensor(self.bulk)

    @cached_property
    def uniform_audit(self) -> Tensor:
        """A uniform sample of the labels, all verified."""
        census = bool((self.verified == self.voted).all())
        return self.verified & (torch.as_tensor(self.random_audit) | census)

    @cached_property
    def observed(self) -> Tensor:
        """The plurality vote, for training. Ties follow the key, so that no class is favoured."""
        first = (self.keys // 1009 % self.classes).int()
        return self.plurality((first[:, None] + torch.arange(self.classes).int()) % self.classes)

    def targets(self) -> Tensor:
        return torch.where(self.trusted >= 0, self.trusted, self.observed)

    def plurality(self, preference: Tensor) -> Tensor:
        """The class with the most votes. `preference` [items, classes] breaks ties."""
        counts = self.counts()
        leading = counts == counts.amax(1, keepdim=True)
        return torch.where(self.voted, torch.where(leading, preference, -1).argmax(1), -1)

    def supplied_confidence(self) -> Tensor:
        """The mean confidence supplied with the observed label; NaN where there is none."""
        votes = self.votes
        backing = votes.where(
            (votes.label == self.observed[votes.item]) & ~votes.confidence.isnan()
        )
        totals = torch.zeros(len(self)).index_add_(0, backing.item, backing.confidence)
        return totals / backing.item.bincount(minlength=len(self))


def with_trusted(posterior: Tensor, trusted: Tensor) -> Tensor:
    """The posterior, made certain wherever the class is verified."""
    rows = rows_of(trusted >= 0)
    posterior = posterior.index_fill(0, rows, 0)
    posterior[rows, trusted[rows]] = 1
    return posterior
