"""Least-squares heads for every fold at once. After one factorisation, new targets are cheap."""

import torch
from torch import Tensor

from labelsure.models.labels import rows_of

_CHUNK = 8192


class FoldedRidge:
    """For each fold, ridge regression on the rows of `design` that are outside it."""

    def __init__(self, design: Tensor, folds: Tensor, fold_count: int, penalty: float) -> None:
        self.design, self.folds = design, folds
        parts = (design[rows_of(folds == fold)] for fold in range(fold_count))
        grams = [part.T @ part for part in parts]
        total = sum(grams, penalty * torch.eye(design.shape[1]))
        self._whole = torch.linalg.cholesky(total)
        self._factors = [torch.linalg.cholesky(total - grams.pop(0)) for _ in range(fold_count)]

    def fit(self, fold: int, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The weights [basis, classes] and the bias [1, classes]."""
        outside = (self.folds != fold)[:, None]
        bias = (targets * outside).sum(0, keepdim=True) / outside.sum().clamp_min(1)
        moments = (((targets - bias) * outside).T @ self.design).T
        return torch.cholesky_solve(moments, self._factors[fold]), bias

    def leverage(self) -> Tensor:
        """How much of each row's fitted value is its own target."""
        solved = (
            torch.linalg.solve_triangular(self._whole.T, rows, upper=True, left=False)
            for rows in self.design.split(_CHUNK)
        )
        return torch.cat([rows.square().sum(1) for rows in solved]).clamp_max(0.95)


def leave_one_out(fitted: Tensor, targets: Tensor, leverage: Tensor) -> Tensor:
    """What each row's fitted value would be, had the row been left out."""
    return (fitted - leverage[:, None] * targets) / (1 - leverage[:, None])
