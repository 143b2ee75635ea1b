"""Fits heads on the kernel basis, once for each fold."""

import torch
from torch import Tensor

from labelsure.models.auto.basis import SEARCH_ITEMS, Basis, best_penalty
from labelsure.models.ridge import FoldedRidge, leave_one_out

_CHUNK = 8192
# Weights [basis, classes], bias [1, classes], and the outputs for every training item.
Head = tuple[Tensor, Tensor, Tensor]


class Heads:
    def __init__(
        self, points: Tensor, basis: Basis, penalty: float, folds: Tensor, count: int
    ) -> None:
        self._folds, self._count = folds, count
        self._whitener = basis.whitener().T
        self._design = torch.empty(len(points), len(self._whitener))
        for rows, out in zip(points.split(_CHUNK), self._design.split(_CHUNK), strict=True):
            out[:] = torch.linalg.solve_triangular(
                self._whitener, basis(rows), upper=True, left=False
            )
        self._ridge = FoldedRidge(self._design, folds, count, penalty)
        self._leverage = self._ridge.leverage()

    def fit(self, fold: int, targets: Tensor) -> Head:
        """A head on all items outside the fold. No item's output has seen its own target."""
        weights, bias, outputs = self._head(*self._ridge.fit(fold, targets))
        return (
            weights,
            bias,
            leave_one_out(outputs, targets, self._leverage * (self._folds != fold)),
        )

    def fit_on(self, rows: Tensor, targets: Tensor) -> list[Head]:
        """For each fold, a head on those of `rows` that are outside it."""
        design, width = self._design[rows], self._design.shape[1]
        if len(rows) < 2:
            nothing = torch.zeros(width, targets.shape[1])
            return [self._head(nothing, nothing[:1])] * self._count
        sample = design[:SEARCH_ITEMS]
        _, penalty = best_penalty(sample @ sample.T, targets[:SEARCH_ITEMS])
        # The weights lie in the span of these rows, which is usually far smaller than the basis.
        span = torch.linalg.qr(design.T).Q if len(rows) < width else torch.eye(width)
        ridge = FoldedRidge(design @ span, self._folds[rows], self._count, penalty)
        fitted = (ridge.fit(fold, targets) for fold in range(self._count))
        return [self._head(span @ weights, bias) for weights, bias in fitted]

    def _head(self, whitened: Tensor, bias: Tensor) -> Head:
        weights = torch.linalg.solve_triangular(self._whitener, whitened, upper=True)
        return weights, bias, self._design @ whitened + bias
