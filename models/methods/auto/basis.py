"""A non-linear basis for the views: similarity to landmark items under a Matern kernel.

A linear head on it is a kernel machine (the Nystrom method). The squared distance between two items
is a weighted sum over the views, so the kernel also sees what only two views together can say.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from labelsure.models.numerics.neighbours import comparable

_JITTER = 1e-3


@dataclass(frozen=True)
class Placement:
    """How one view becomes coordinates. An item that lacks the view lies at its centre."""

    view: Tensor  # its place among the model's views
    centre: Tensor  # [features]
    metric: Tensor  # [features] to scale them, or [features, coordinates] to mix them
    # An embedding's distance from the centre when neighbours are compared by direction.
    radius: Tensor

    def __call__(self, views: Sequence[Tensor]) -> Tensor:
        centred = (views[int(self.view)] - self.centre).nan_to_num_(0)
        return centred @ self.metric if self.metric.ndim == 2 else centred.mul_(self.metric)


@dataclass(frozen=True)
class Basis:
    placements: list[Placement]
    landmarks: Tensor  # [landmarks, coordinates]
    sharpness: Tensor

    def place(self, views: Sequence[Tensor]) -> Tensor:
        """[items, coordinates], at a typical distance of 1 from each other."""
        return _side_by_side([placement(views) for placement in self.placements])

    def for_neighbours(self, points: Tensor) -> Tensor:
        parts = points.split([placement.metric.shape[-1] for placement in self.placements], 1)
        pairs = zip(parts, self.placements, strict=True)
        return _side_by_side([comparable(part, float(own.radius)) for part, own in pairs])

    def __call__(self, points: Tensor) -> Tensor:
        """[items, landmarks], for points that `place` returned."""
        squares = self._lengths.addmm(points, self.landmarks.T, alpha=-2)
        squares.add_(points.square().sum(1, keepdim=True))
        return similarity(squares.clamp_min_(0).sqrt_(), float(self.sharpness))

    @cached_property
    def _lengths(self) -> Tensor:
        return self.landmarks.square().sum(1)

    def whitener(self) -> Tensor:
        """The Cholesky factor under which a plain ridge penalty is the kernel's own."""
        gram = self(self.landmarks)
        gram.diagonal().add_(_JITTER)
        factor: Tensor = torch.linalg.cholesky(gram.double()).float()
        return factor


def similarity(distance: Tensor, sharpness: float) -> Tensor:
    """The Matern 3/2 kernel: (1 + r) exp(-r), where r = sqrt(3 * sharpness) * distance."""
    reach = distance * -math.sqrt(3 * sharpness)
    decay = reach.exp()
    return decay.addcmul_(decay, reach, value=-1)


def _side_by_side(parts: list[Tensor]) -> Tensor:
    # Joining would copy a lone view, which may be large.
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)
