"""The weighted vote of an item's nearest neighbours."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.numerics.neighbours import FAR, Neighbours

NEIGHBOURS = 48
# The share of the class prior that keeps a vote's logarithm finite.
_FLOOR = 0.01


def closeness(near: Neighbours) -> Tensor:
    """Weights fall to zero at the last neighbour, so it hardly matters who just misses the list."""
    distances = near.distances
    last = torch.where(distances < FAR, distances, 0).amax(1, keepdim=True)
    reach = (last - distances[:, :1]).abs() + 1e-3
    return ((last - distances).clamp_min(0) / reach).square()


@dataclass(frozen=True)
class TopClasses:
    """Each training item's few likeliest classes, which it votes for as a neighbour."""

    classes: Tensor  # [items, 3 or fewer]
    shares: Tensor

    @classmethod
    def of(cls, distribution: Tensor, usable: Tensor) -> "TopClasses":
        best = distribution.topk(min(3, distribution.shape[1]))
        return cls(best.indices.short(), best.values * usable[:, None])

    def vote(self, near: Tensor, weights: Tensor, prior: Tensor) -> Tensor:
        """[items, classes]: the log of the weighted vote of each item's neighbours `near`."""
        rows, shape = near.flatten(), (*near.shape, self.shares.shape[1])
        shares = self.shares.index_select(0, rows).view(shape).mul_(weights[:, :, None]).flatten(1)
        classes = self.classes.index_select(0, rows).view_as(shares).long()
        totals = torch.zeros(len(shares), len(prior))
        totals.scatter_add_(1, classes, shares)
        return (totals / (totals.sum(1, keepdim=True) + 0.01) + _FLOOR * prior).log()
