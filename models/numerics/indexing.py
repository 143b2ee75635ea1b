"""Small operations on rows."""

from torch import Tensor


def rows_of(mask: Tensor) -> Tensor:
    return mask.nonzero()[:, 0]


def sum_by(groups: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, groups, values)
