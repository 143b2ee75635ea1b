"""Linear discriminant analysis on soft labels. Its errors differ from a least-squares head's."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.numerics.ridge import fold_grams

SHRINKAGE = 0.25
MOST_FEATURES = 2048


def scatter_factors(points: Tensor, folds: Tensor, count: int) -> list[Tensor]:
    """For each fold, the Cholesky factor of the shrunken scatter of the points outside it."""
    grams = fold_grams(points[:, :MOST_FEATURES], folds, count)
    total = sum(grams[1:], grams[0])
    total = total + (SHRINKAGE * total.diagonal().mean() + 1e-3) * torch.eye(len(total))
    return [torch.linalg.cholesky(total - gram) for gram in grams]


@dataclass(frozen=True)
class Discriminant:
    weights: Tensor  # [features, classes]
    bias: Tensor  # [classes]

    @classmethod
    def fit(cls, points: Tensor, factor: Tensor, shares: Tensor) -> "Discriminant":
        """Gaussian classes with one covariance. `shares` [items, classes] is 0 for unused items,
        and `factor` is that of the rest."""
        sizes = shares.sum(0)
        means = (shares.T @ points[:, :MOST_FEATURES]).T / (sizes + 1)
        # Woodbury's identity takes the scatter between the classes out of the whole.
        solved = torch.cholesky_solve(means, factor)
        between = torch.eye(len(sizes)) - sizes[:, None] * (means.T @ solved)
        weights = torch.linalg.solve(between, solved, left=False) * sizes.sum()
        return cls(weights, ((sizes + 0.01).log() - (means * weights).sum(0) / 2))

    def __call__(self, points: Tensor) -> Tensor:
        """[items, classes]: log probabilities, compressed because real tails are not Gaussian."""
        scores = points[:, :MOST_FEATURES] @ self.weights + self.bias
        return -2 * (-scores.log_softmax(1)).log1p()
