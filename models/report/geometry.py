"""Items that lie too close together or too far apart: conflicting duplicates, and outliers."""

import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from labelsure.models.numerics.indexing import rows_of
from labelsure.models.numerics.neighbours import ANGULAR_WIDTH, FAR, Index, comparable
from labelsure.models.report.schema import Duplicates, Outlier

MOST_LISTED = 200
# A near duplicate lies this close, as a share of the median distance to a nearest neighbour.
NEAR = 0.3
# In a space with few dimensions, distinct items lie that close by chance.
FEWEST_DIMENSIONS = 16
# An outlier lies this many interquartile ranges beyond the upper quartile.
FENCE = 3.0
_NEIGHBOURS = 5
_LARGE = 2**25


def survey(
    inputs: Tensor, keys: Tensor, label: Tensor, ids: list[str], classes: list[str]
) -> tuple[list[Duplicates], list[Outlier]]:
    points = comparable(_sketch(inputs))
    near = Index.build(points, keys).search(points, keys, _NEIGHBOURS, probes=2)
    # Raw distances, because the index may compare only directions.
    chunks = zip(inputs.split(512), near.rows.split(512), strict=True)
    distances = torch.cat([(inputs[rows] - part[:, None]).norm(dim=2) for part, rows in chunks])
    distances = distances.masked_fill(near.distances >= FAR, torch.nan)
    close = distances < NEAR * distances[:, 0].nanmedian() * (inputs.shape[1] >= FEWEST_DIMENSIONS)
    groups = _groups(keys, close.nonzero()[:, 0], near.rows[close])
    duplicates = [
        Duplicates(
            ids=[ids[row] for row in rows.tolist()],
            labels=[classes[own] for own in label[rows].tolist()],
            exact=len(keys[rows].unique()) == 1,
        )
        for rows in _conflicting(groups, label)
    ]
    return duplicates, _outliers(distances.nanmean(1), ids)


def _sketch(inputs: Tensor) -> Tensor:
    """The centred inputs or, if they are large, a random projection of them."""
    centre = inputs.mean(0)
    if inputs.numel() <= _LARGE or inputs.shape[1] <= ANGULAR_WIDTH:
        return inputs - centre
    generator = torch.Generator().manual_seed(0)
    directions = torch.randn(inputs.shape[1], ANGULAR_WIDTH, generator=generator)
    return (inputs @ directions).sub_(centre @ directions)


def _groups(keys: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Each item's group, where copies and the given pairs belong together."""
    distinct, content = keys.unique(return_inverse=True)
    pairs = (content[first].numpy(), content[second].numpy())
    links = coo_array((torch.ones(len(first)).numpy(), pairs), shape=(len(distinct),) * 2)
    return torch.tensor(connected_components(links, directed=False)[1]).long()[content]


def _conflicting(groups: Tensor, label: Tensor) -> list[Tensor]:
    labelled, span = label >= 0, int(label.max()) + 2
    labels_per_group = ((groups * span + label)[labelled].unique() // span).bincount()
    conflicting = rows_of(labels_per_group > 1)[:MOST_LISTED]
    return [rows_of(labelled & (groups == group))[:MOST_LISTED] for group in conflicting]


def _outliers(remoteness: Tensor, ids: list[str]) -> list[Outlier]:
    lower, median, upper = remoteness.nanquantile(torch.tensor([0.25, 0.5, 0.75])).tolist()
    rows = rows_of((remoteness > upper + FENCE * (upper - lower)) & (median > 0))
    rows = rows[remoteness[rows].argsort(descending=True)][:MOST_LISTED]
    return [Outlier(id=ids[row], distance=float(remoteness[row]) / median) for row in rows.tolist()]
