"""Tells copied items from rows that coincide by nature, such as the answers to a short survey.

A copy must not vouch for its original, so copies share a fold. But rows that coincide by nature
were labelled separately, and are each other's best evidence.
"""

import numpy as np
import torch
from torch import Tensor

from labelsure.models.labels import Labels

# A row recurs by nature if independent columns would give it at least this expected count.
CHANCE_COUNT = 0.05
# So do all rows, whatever their columns, if there are this few and they recur this often.
FEW_DISTINCT, OFTEN = 100, 4


def recurs_by_nature(inputs: Tensor, rows: Tensor, keys: Tensor) -> Tensor:
    """[rows]: whether the item has equals that are not copies of it. `keys` are the rows' own."""
    _, content, sizes = keys.unique(return_inverse=True, return_counts=True)
    equals: Tensor = sizes[content] - 1
    if len(sizes) <= min(FEW_DISTINCT, len(keys) / OFTEN):
        return equals > 0
    expected = torch.where((equals > 0) & (inputs.ndim == 2), float(len(keys)), 0.0)
    for column in range(inputs.shape[1]):
        if not (expected >= CHANCE_COUNT).any():
            break
        _, value, counts = inputs[rows, column].unique(return_inverse=True, return_counts=True)
        # Copying a row makes its values common, so its equals are not counted.
        expected *= (counts[value] - equals).clamp_min(1) / len(keys)
    return expected >= CHANCE_COUNT


def training_keys(labels: Labels, natural: Tensor) -> Tensor:
    """Keys that spread the `natural` [items] equals over the folds.

    One item of each content and label keeps its key. So the fold that the key names has left out
    one such label, and can score them all.
    """
    kind = torch.stack([labels.keys, labels.targets()], 1).numpy()
    order = torch.tensor(np.lexsort(kind.T))
    ordered = torch.tensor(kind)[order]
    starts = torch.cat([torch.ones(1, dtype=torch.bool), (ordered[1:] != ordered[:-1]).any(1)])
    places = torch.arange(len(order))
    rank = torch.empty_like(order)
    rank[order] = places - torch.where(starts, places, 0).cummax(0).values
    # Successive ranks take the folds in turn. The label's part keeps the new keys distinct.
    return labels.keys + natural * (rank + (rank > 0) * labels.targets() * len(order))
