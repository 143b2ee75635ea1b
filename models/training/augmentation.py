"""Random shifts and flips, for a whole batch in one gather."""

import torch
from torch import Tensor

# Four pixels of CIFAR's 32.
SHIFT_SHARE = 1 / 8


def augment(pixels: Tensor, *, flip: bool) -> Tensor:
    """[items, side, side, 3], each shifted on its own. The edge is repeated into the gap."""
    items, side, device = len(pixels), pixels.shape[1], pixels.device
    reach = round(side * SHIFT_SHARE)
    shifts = torch.randint(-reach, reach + 1, (2, items, 1), device=device)
    rows, columns = (torch.arange(side, device=device) + shifts).clamp(0, side - 1)
    if flip:
        columns = torch.where(torch.rand(items, 1, device=device) < 0.5, columns.flip(1), columns)
    rows = rows + side * torch.arange(items, device=device)[:, None]
    places = (side * rows[:, :, None] + columns[:, None, :]).flatten()
    return pixels.flatten(0, 2).index_select(0, places).view_as(pixels)
