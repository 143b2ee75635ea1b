"""The one type between a dataset's content and the learning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

_SAMPLE = 20_000


@dataclass(frozen=True)
class Examples:
    # [items] Items of one group share a fold, so that a copy never vouches for its original.
    group: Tensor
    # By name, [items, width] or an image's pixels. Where an item lacks the content, its row is NaN.
    views: dict[str, Tensor]
    # Second opinions by name, [items, classes] probabilities. An item without one has zeros.
    hints: dict[str, Tensor] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.group)

    def take(self, rows: Tensor) -> "Examples":
        views = {name: view[rows] for name, view in self.views.items()}
        hints = {name: hint[rows] for name, hint in self.hints.items()}
        return Examples(self.group[rows], views, hints)

    def lacks(self, names: Iterable[str]) -> Tensor:
        """[items]: whether any of these views is missing."""
        lacking = torch.zeros(len(self), dtype=torch.bool)
        for name in names:
            lacking |= self.views[name][:, 0].isnan()
        return lacking

    def scaled(self, scales: Mapping[str, float]) -> "Examples":
        """The views that `scales` names, in its order, each times its scale."""
        views = {
            name: self.views[name] if scale == 1 else self.views[name] * scale
            for name, scale in scales.items()
        }
        return replace(self, views=views)

    def balancing_scales(self) -> dict[str, float]:
        """Scales that give all views one spread, so that no column outweighs an embedding."""
        if len(self.views) == 1:
            return dict.fromkeys(self.views, 1.0)
        scales = {}
        for name, view in self.views.items():
            sample = view[:: len(view) // _SAMPLE + 1]
            spread = float((sample - sample.nanmean(0)).square().nanmean(0).nansum().sqrt())
            scales[name] = 1 / spread if spread > 1e-6 else 1.0
        return scales

    @cached_property
    def matrix(self) -> Tensor:
        """All the views side by side, with zeros for what is missing."""
        views = list(self.views.values())
        return views[0] if len(views) == 1 else torch.cat(views, 1).nan_to_num_(0)


def folds_of(group: Tensor, count: int) -> Tensor:
    """Each item's fold. A group is a hash, so its remainder is as good as a random draw."""
    return group % count
