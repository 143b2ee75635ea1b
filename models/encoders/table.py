"""Features of table rows: scaled numbers, marks for missing ones, and one-hot categories."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from torch import Tensor

MOST_CATEGORIES = 100
_SAMPLE = 20_000
# Values beyond about this many standard deviations are drawn in, so one cannot swamp the rest.
_TAIL = 3.0


class TableEncoder(BaseModel):
    centres: list[float]
    scales: list[float]
    sometimes_missing: list[int]
    categories: list[list[str | None]]
    # The places of the numbers whose rounding remainders end each row.
    precise: list[int] = []

    @classmethod
    def fit(
        cls,
        numbers: NDArray[np.float32],
        categories: NDArray[np.object_],
        precise: Sequence[int] = (),
    ) -> Self:
        width = numbers.shape[1] - len(precise)
        rows = torch.tensor(numbers[:: len(numbers) // _SAMPLE + 1], dtype=torch.float64)
        sample = rows[:, :width]
        sample[:, list(precise)] += rows[:, width:]
        # The spread of the middle 98%, unless the column varies only outside it.
        ends = (
            sample.nanquantile(torch.tensor([0.01, 0.99]).double(), dim=0)
            if sample.numel()
            else sample[:1].expand(2, -1)
        )
        sample = torch.where(ends[0] < ends[1], sample.clamp(ends[0], ends[1]), sample)
        centres = sample.nanmean(0)
        scales = (sample - centres).square().nanmean(0).sqrt().nan_to_num(0)
        return cls(
            centres=centres.nan_to_num(0).tolist(),
            scales=torch.where(scales > 0, 1 / scales, 0).tolist(),
            sometimes_missing=np.flatnonzero(np.isnan(numbers[:, :width]).any(0)).tolist(),
            precise=list(precise),
            categories=[
                [name for name, _ in Counter(column.tolist()).most_common(MOST_CATEGORIES)]
                for column in categories.T
            ],
        )

    def encode(self, numbers: NDArray[np.float32], categories: NDArray[np.object_]) -> Tensor:
        width, centres = len(self.centres), torch.tensor(self.centres, dtype=torch.float64)
        values = torch.tensor(numbers[:, :width])
        missing = values[:, self.sometimes_missing].isnan().float()
        exact = values[:, self.precise].double() + torch.tensor(numbers[:, width:])
        values.sub_(centres.float())
        values[:, self.precise] = (exact - centres[self.precise]).float()
        values.mul_(torch.tensor(self.scales)).nan_to_num_(0)
        parts = [values.clamp_(-1e3, 1e3).div_(_TAIL).asinh_().mul_(_TAIL), missing]
        for names, column in zip(self.categories, categories.T, strict=True):
            places = {name: place for place, name in enumerate(names)}
            codes = torch.tensor([places.get(name, -1) for name in column])
            parts.append((codes[:, None] == torch.arange(len(names))).float())
        return torch.cat(parts, 1) if any(part.numel() for part in parts[1:]) else parts[0]
