"""Least-squares heads for every fold at once. After one factorisation, new targets are cheap."""

import torch
from torch import Tensor

from labelsure.models.numerics.indexing import rows_of

_BLOCK = 256
_PROBES = 256
_MOST_LEVERAGE = 0.95


class FoldedRidge:
    """For each fold, ridge regression on the rows of `design` that are outside it."""

    def __init__(self, design: Tensor, folds: Tensor, fold_count: int, penalty: float) -> None:
        self.design, self.folds = design, folds
        grams = fold_grams(design, folds, fold_count)
        total = sum(grams, penalty * torch.eye(design.shape[1]))
        self._whole = torch.linalg.cholesky(total)
        self._factors = [torch.linalg.cholesky(total - grams.pop(0)) for _ in range(fold_count)]

    def fit(self, fold: int, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The weights [basis, classes] and the bias [1, classes]."""
        centred, bias = _centred(targets, self.folds != fold)
        moments = (centred.T @ self.design).T
        return torch.cholesky_solve(moments, self._factors[fold]), bias

    def leverage(self) -> Tensor:
        """How much of each row's fitted value is its own target. For a wide design, random
        directions estimate it to within about a tenth."""
        width = self.design.shape[1]
        probes = torch.eye(width)
        if width > _PROBES:
            generator = torch.Generator().manual_seed(0)
            probes = torch.randn(width, _PROBES, generator=generator) / _PROBES**0.5
        directions: Tensor = torch.linalg.solve_triangular(self._whole.T, probes, upper=True)
        return (self.design @ directions).square_().sum(1).clamp_max(_MOST_LEVERAGE)


class FoldedKernelRidge:
    """The same from the rows' inner products, which is cheaper when there are few rows. One
    inverse serves all the folds."""

    def __init__(self, gram: Tensor, folds: Tensor, fold_count: int, penalty: float) -> None:
        self._folds, self._penalty = folds, penalty
        factor = torch.linalg.cholesky(gram.diagonal_scatter(gram.diagonal() + penalty))
        self._inverse = torch.cholesky_inverse(factor).contiguous()
        self._inside = [rows_of(folds == fold) for fold in range(fold_count)]
        self._factors = [torch.linalg.cholesky(self._inverse[r][:, r]) for r in self._inside]

    def fit(self, fold: int, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The weights [rows, classes], the bias [1, classes] and every row's output."""
        inside = self._inside[fold]
        centred, bias = _centred(targets, self._folds != fold)
        weights = self._inverse @ centred
        # To leave rows out is to give them the targets that make their weights zero.
        centred[inside] = -torch.cholesky_solve(weights[inside], self._factors[fold])
        weights.addmm_(self._inverse[inside].T, centred[inside]).index_fill_(0, inside, 0)
        return weights, bias, centred - self._penalty * weights + bias

    def leverage(self) -> Tensor:
        return (1 - self._penalty * self._inverse.diagonal()).clamp(0, _MOST_LEVERAGE)


def fold_grams(design: Tensor, folds: Tensor, fold_count: int) -> list[Tensor]:
    """`part.T @ part` for each fold's rows. Only one half of each is multiplied out."""
    width = design.shape[1]
    grams = [torch.zeros(width, width) for _ in range(fold_count)]
    for fold, gram in enumerate(grams):
        for rows in rows_of(folds == fold).split(16 * _BLOCK):
            part = design[rows]
            for start in range(0, width, _BLOCK):
                end = start + _BLOCK
                gram[start:end, :end].addmm_(part[:, start:end].T, part[:, :end])
    return [gram.tril() + gram.tril(-1).T for gram in grams]


def _centred(targets: Tensor, used: Tensor) -> tuple[Tensor, Tensor]:
    """The used rows' targets less their mean, with zeros for the rest, and that mean."""
    mean = (targets * used[:, None]).sum(0, keepdim=True) / used.sum().clamp_min(1)
    return (targets - mean) * used[:, None], mean


def leave_one_out(fitted: Tensor, targets: Tensor, leverage: Tensor) -> Tensor:
    """What each row's fitted value would be, had the row been left out."""
    return (fitted - leverage[:, None] * targets) / (1 - leverage[:, None])
