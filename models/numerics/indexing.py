"""Small operations on rows."""

import numpy as np
import torch
from torch import Tensor

_SAMPLE = 5000


def rows_of(mask: Tensor) -> Tensor:
    return mask.nonzero()[:, 0]


def thinned(rows: Tensor) -> Tensor:
    """Enough of the rows to fit a dozen weights."""
    return rows[:: len(rows) // _SAMPLE + 1]


def sum_by(groups: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, groups, values)


def firsts(values: Tensor) -> Tensor:
    """[rows]: whether no earlier row has this value."""
    mask = torch.zeros(len(values), dtype=torch.bool)
    mask[np.unique(values.numpy(), return_index=True)[1]] = True
    return mask
