"""Linear discriminant analysis on soft labels. Its errors differ from a least-squares head's."""

from dataclasses import dataclass

import torch
from torch import Tensor

SHRINKAGE = 0.3
MOST_FEATURES = 2048


@dataclass(frozen=True)
class Discriminant:
    weights: Tensor  # [features, classes]
    bias: Tensor  # [classes]

    @classmethod
    def fit(cls, points: Tensor, shares: Tensor) -> "Discriminant":
        """Gaussian classes with one covariance. `shares` [items, classes] is 0 for unused items."""
        used = shares.sum(1) > 0
        points, shares = points[used, :MOST_FEATURES], shares[used]
        sizes = shares.sum(0)
        means = points.T @ shares / (sizes + 1)
        within = (points.T @ points - means * sizes @ means.T) / max(len(points), 1)
        within.diagonal().add_(SHRINKAGE * within.diagonal().mean() + 1e-6)
        weights = torch.linalg.solve(within, means)
        return cls(weights, ((sizes + 0.01).log() - (means * weights).sum(0) / 2))

    def __call__(self, points: Tensor) -> Tensor:
        """[items, classes]: log probabilities, compressed because real tails are not Gaussian."""
        scores = points[:, :MOST_FEATURES] @ self.weights + self.bias
        return -2 * (-scores.log_softmax(1)).log1p()
