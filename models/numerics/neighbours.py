"""Nearest neighbours. A query searches only the cells nearest to it, so the work per item is
bounded however many items there are."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from labelsure.models.numerics.indexing import sum_by

CELL_ITEMS = 600
PROBES = 10
# In this many dimensions or more, angles rank neighbours better than distances do.
ANGULAR_WIDTH = 64
FAR = 1e9
_QUERIES = 16_384
# The most candidates that a search holds at once.
_CANDIDATES = 2**23


@dataclass(frozen=True)
class Neighbours:
    """For each query, nearest first. Where there are too few, the rest lie at `FAR`."""

    rows: Tensor  # [queries, count]
    distances: Tensor  # [queries, count]

    def of(self, queries: Tensor) -> "Neighbours":
        return Neighbours(self.rows[queries], self.distances[queries])


@dataclass(frozen=True)
class Index:
    points: Tensor  # [items, width], cell after cell
    keys: Tensor  # [items]
    rows: Tensor  # [items] each point's place in the input
    centres: Tensor  # [cells, width]
    starts: Tensor  # [cells + 1]

    @classmethod
    def build(cls, points: Tensor, keys: Tensor) -> "Index":
        points = _precise(points)
        count = len(points) // CELL_ITEMS if len(points) > CELL_ITEMS * PROBES else 1
        sample = points[:: max(len(points) // (64 * count), 1)]
        centres = sample[:: len(sample) // count][:count]
        for _ in range(8):
            nearest = _nearest(sample, centres, 1)[:, 0]
            sizes = nearest.bincount(minlength=count)
            centres = (sum_by(nearest, sample, count) / sizes[:, None])[sizes > 0]
        cells = _nearest(points, centres, 1)[:, 0]
        order = cells.argsort(stable=True)
        starts = torch.searchsorted(cells[order], torch.arange(len(centres) + 1))
        return cls(points[order], keys[order], order, centres, starts)

    @cached_property
    def _lengths(self) -> Tensor:
        return self.points.square().sum(1)

    def search(self, queries: Tensor, keys: Tensor, count: int, probes: int = PROBES) -> Neighbours:
        """An item's copies, which share its key, are not its neighbours."""
        size = _CANDIDATES // (count * probes)
        chunks = zip(queries.split(size), keys.split(size), strict=True)
        found = [self._search(_precise(points), keys, count, probes) for points, keys in chunks]
        return Neighbours(
            torch.cat([f.rows for f in found]), torch.cat([f.distances for f in found])
        )

    def _search(self, points: Tensor, keys: Tensor, count: int, probes: int) -> Neighbours:
        probes = min(probes, len(self.centres))
        probed = _nearest(points, self.centres, probes).flatten()
        rows = torch.zeros(len(probed), count, dtype=torch.long)
        # Squared distances, less the query's own squared length.
        gaps = torch.full((len(probed), count), torch.inf, dtype=points.dtype)
        cells, sizes = probed.unique(return_counts=True)
        for cell, all_slots in zip(cells, probed.argsort().split(sizes.tolist()), strict=True):
            inside = slice(*self.starts[cell : cell + 2].tolist())
            members, lengths = self.points[inside], self._lengths[inside]
            for slots in all_slots.split(1024):
                between = lengths.addmm(points[slots // probes], members.T, alpha=-2)
                between.masked_fill_(keys[slots // probes, None] == self.keys[inside], torch.inf)
                best = between.topk(min(count, len(members)), largest=False, sorted=False)
                rows[slots, : best.indices.shape[1]] = self.rows[inside][best.indices]
                gaps[slots, : best.indices.shape[1]] = best.values
        best = gaps.view(len(points), -1).topk(count, largest=False)
        distances = (best.values + points.square().sum(1, keepdim=True)).clamp_min(0).sqrt()
        found = rows.view(len(points), -1).gather(1, best.indices)
        return Neighbours(found, distances.clamp_max(FAR).float())


def nearest_among(features: Tensor, keys: Tensor, rows: Tensor, count: int) -> Neighbours:
    """Each item's nearest among `rows`, by a quick search that is good enough to show."""
    if not len(rows):
        return Neighbours(torch.zeros(len(keys), 0, dtype=torch.long), torch.zeros(len(keys), 0))
    centre = features.mean(0)
    index = Index.build(comparable(features[rows] - centre), keys[rows])
    chunks = zip(features.split(_QUERIES), keys.split(_QUERIES), strict=True)
    found = [index.search(comparable(part - centre), own, count, probes=2) for part, own in chunks]
    return Neighbours(
        rows[torch.cat([f.rows for f in found])], torch.cat([f.distances for f in found])
    )


def comparable(centred: Tensor, radius: float = 1.0) -> Tensor:
    """Points whose distances rank neighbours well: an embedding's directions, or else the same."""
    if centred.shape[1] >= ANGULAR_WIDTH:
        return torch.nn.functional.normalize(centred, dim=1).mul_(radius)
    return centred


def _precise(points: Tensor) -> Tensor:
    # In few dimensions neighbours lie so close that rounding would depend on the batch.
    return points if points.shape[1] >= ANGULAR_WIDTH else points.double()


def _nearest(points: Tensor, centres: Tensor, count: int) -> Tensor:
    lengths = centres.square().sum(1)
    gaps = (lengths.addmm(part, centres.T, alpha=-2) for part in points.split(1024))
    return torch.cat([part.topk(count, largest=False).indices for part in gaps])
