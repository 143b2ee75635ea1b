"""Tells copied items from rows that coincide by nature, such as the answers to a short survey.

A copy must not vouch for its original, so copies share a fold. But rows that coincide by nature
were labelled separately, and are each other's best evidence.
"""

import numpy as np
import torch
from torch import Tensor

from labelsure.models.examples import Examples
from labelsure.models.labels import Labels

# A row recurs by nature if independent columns would give it at least this expected count.
CHANCE_COUNT = 0.05
# So do all rows, whatever their columns, if there are this few and they recur this often.
FEW_DISTINCT, OFTEN = 100, 4


def recurs_often(keys: Tensor) -> bool:
    return len(keys.unique()) <= len(keys) / OFTEN


def recurs_by_nature(examples: Examples, rows: Tensor, keys: Tensor) -> Tensor:
    """[rows]: whether the item has equals that are not copies of it. `keys` are the rows' own."""
    _, content, sizes = keys.unique(return_inverse=True, return_counts=True)
    equals: Tensor = sizes[content] - 1
    if len(sizes) <= FEW_DISTINCT and recurs_often(keys):
        return equals > 0
    expected = (equals > 0) * float(len(keys))
    for view in examples.views.values():
        if view.ndim != 2:
            return torch.zeros(len(keys), dtype=torch.bool)
        for column in view.T:
            if not (expected >= CHANCE_COUNT).any():
                break
            values = column[rows].nan_to_num(0)
            _, value, counts = values.unique(return_inverse=True, return_counts=True)
            # Copying a row makes its values common, so its equals are not counted.
            expected *= (counts[value] - equals).clamp_min(1) / len(keys)
    return expected >= CHANCE_COUNT


def training_groups(examples: Examples, rows: Tensor, labels: Labels) -> Tensor:
    """The rows' groups, with those that recur by nature spread over the folds.

    One item of each content and label keeps its group. So that group's fold has left out one such
    label, and can score them all.
    """
    group, natural = examples.group[rows], recurs_by_nature(examples, rows, labels.keys)
    if not natural.any():
        return group
    kind = torch.stack([labels.keys, labels.targets()], 1)
    order = torch.tensor(np.lexsort(kind.numpy().T))
    starts = torch.cat([torch.ones(1, dtype=torch.bool), kind[order].diff(dim=0).any(1)])
    places = torch.arange(len(order))
    rank = torch.empty_like(order)
    rank[order] = places - torch.where(starts, places, 0).cummax(0).values
    # Successive ranks take the folds in turn. The label's part keeps the new groups distinct.
    return group + natural * (rank + (rank > 0) * labels.targets() * len(order))
