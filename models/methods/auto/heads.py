"""Fits heads on the kernel basis, once for each fold."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from labelsure.models.methods.auto.basis import Basis
from labelsure.models.methods.auto.kernel_search import FEWEST_SEARCH_ITEMS, best_penalty
from labelsure.models.numerics.ridge import FoldedKernelRidge, FoldedRidge, leave_one_out

_CHUNK = 2048
# Weights [basis, classes], bias [1, classes], and the outputs for every training item.
Head = tuple[Tensor, Tensor, Tensor]


class Heads(ABC):
    def __init__(self, width: int, folds: Tensor, count: int, leverage: Tensor) -> None:
        self._width, self._folds, self.count, self._leverage = width, folds, count, leverage

    def fit(self, fold: int, targets: Tensor) -> Head:
        """A head on all items outside the fold. No item's output has seen its own target."""
        weights, bias, outputs = self._fit(fold, targets)
        leverage = self._leverage * (self._folds != fold)
        return weights, bias, leave_one_out(outputs, targets, leverage)

    def fit_on(self, rows: Tensor, targets: Tensor) -> list[Head]:
        """For each fold, a head on those of `rows` that are outside it."""
        if len(rows) < 2:
            nothing = torch.zeros(self._width + len(self._folds), targets.shape[1])
            return [(nothing[: self._width], nothing[:1], nothing[self._width :])] * self.count
        step = (len(rows) - 1) // FEWEST_SEARCH_ITEMS + 1
        _, penalty = best_penalty(self._gram(rows[::step]), targets[::step])
        return self._fit_on(rows, targets, penalty)

    @abstractmethod
    def _fit(self, fold: int, targets: Tensor) -> Head: ...

    @abstractmethod
    def _fit_on(self, rows: Tensor, targets: Tensor, penalty: float) -> list[Head]: ...

    @abstractmethod
    def _gram(self, rows: Tensor) -> Tensor: ...


def heads_for(points: Tensor, basis: Basis, penalty: float, folds: Tensor, count: int) -> Heads:
    kind = _Exact if len(basis.landmarks) == len(points) else _Approximate
    return kind(points, basis, penalty, folds, count)


class _Exact(Heads):
    """Every item is a landmark."""

    def __init__(
        self, points: Tensor, basis: Basis, penalty: float, folds: Tensor, count: int
    ) -> None:
        self._kernel = basis(points)
        self._ridge = FoldedKernelRidge(self._kernel, folds, count, penalty)
        super().__init__(len(points), folds, count, self._ridge.leverage())

    def _fit(self, fold: int, targets: Tensor) -> Head:
        return self._ridge.fit(fold, targets)

    def _fit_on(self, rows: Tensor, targets: Tensor, penalty: float) -> list[Head]:
        ridge = FoldedKernelRidge(self._gram(rows), self._folds[rows], self.count, penalty)
        columns, zeros = self._kernel[rows].T, torch.zeros(self._width, targets.shape[1])
        fitted = (ridge.fit(fold, targets) for fold in range(self.count))
        return [(zeros.index_copy(0, rows, w), bias, columns @ w + bias) for w, bias, _ in fitted]

    def _gram(self, rows: Tensor) -> Tensor:
        return self._kernel[rows][:, rows]


class _Approximate(Heads):
    """A sample of the items are landmarks (the Nystrom method)."""

    def __init__(
        self, points: Tensor, basis: Basis, penalty: float, folds: Tensor, count: int
    ) -> None:
        self._whitener = basis.whitener().T
        self._design = torch.empty(len(points), len(self._whitener))
        for rows, out in zip(points.split(_CHUNK), self._design.split(_CHUNK), strict=True):
            out[:] = torch.linalg.solve_triangular(
                self._whitener, basis(rows), upper=True, left=False
            )
        self._ridge = FoldedRidge(self._design, folds, count, penalty)
        super().__init__(len(self._whitener), folds, count, self._ridge.leverage())

    def _fit(self, fold: int, targets: Tensor) -> Head:
        return self._head(*self._ridge.fit(fold, targets))

    def _fit_on(self, rows: Tensor, targets: Tensor, penalty: float) -> list[Head]:
        design, folds = self._design[rows], self._folds[rows]
        if len(rows) > self._width:
            ridge = FoldedRidge(design, folds, self.count, penalty)
            return [self._head(*ridge.fit(fold, targets)) for fold in range(self.count)]
        dual = FoldedKernelRidge(self._gram(rows), folds, self.count, penalty)
        fitted = (dual.fit(fold, targets) for fold in range(self.count))
        return [self._head(design.T @ weights, bias) for weights, bias, _ in fitted]

    def _gram(self, rows: Tensor) -> Tensor:
        design = self._design[rows]
        return design @ design.T

    def _head(self, whitened: Tensor, bias: Tensor) -> Head:
        weights = torch.linalg.solve_triangular(self._whitener, whitened, upper=True)
        return weights, bias, self._design @ whitened + bias
