"""The noise in the labels that the content can see, with no audit.

Hard items thin out as the content grows surer, and slips do not. So the rate of disagreement
between content and label is fitted as

    floor + (chance - floor) * 2 * sigmoid(-slope * sureness),

where sureness is the half-normal quantile of an item's rank by its margin. Consistent errors escape
the floor, so it is never reported.
"""

from dataclasses import dataclass

import torch
from scipy.stats import rankdata
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.numerics.indexing import rows_of, sum_by

# The fit allows a floor until its log likelihood is this far below the best. The least floor
# decides the corrections, so it takes more proof.
MOST_DROP, LEAST_DROP = 3.0, 5.0
# Agreeing votes are taken as copies if their floor is this far above twice what chance explains.
UNEXPLAINED = 0.01
_BINS = 60
_FLOORS = torch.linspace(-9, 1.5, 85).sigmoid()
_SLOPES = torch.logspace(-1, 1.8, 25)
_CHANCES = torch.tensor([0.5, 0.65, 0.8, 0.95])


@dataclass(frozen=True)
class Floor:
    least: float
    best: float
    most: float
    # The disagreements among which even the least floor is the greater part.
    sure_slips: int


def margins_of(distribution: Tensor) -> Tensor:
    """[items]: the log odds of the likeliest class against the next."""
    first, second = distribution.topk(2).values.clamp_min(1e-12).log().T
    margins: Tensor = first - second
    return margins


def guessing(label: Tensor) -> float:
    """How often a guess disagrees with the label, if classes are guessed at their base rates."""
    return 1 - float((label.bincount() / len(label)).square().sum())


def fit_floor(distribution: Tensor, label: Tensor) -> Floor:
    """By maximum likelihood on a grid. `distribution` [items, classes] is out of fold."""
    ranks = torch.tensor(rankdata(margins_of(distribution).numpy()), dtype=torch.float32)
    share = ranks / (len(label) + 1)
    bins = (share * _BINS).long()
    items = bins.bincount(minlength=_BINS)
    sureness = sum_by(bins, torch.special.ndtri(0.5 + share / 2), _BINS) / items.clamp_min(1)
    disagreeing = bins[distribution.argmax(1) != label].bincount(minlength=_BINS)

    # Where the content is least sure, two classes are in play at the least.
    chance = _CHANCES[_CHANCES.le(max(guessing(label) + 0.05, 0.5)), None, None]
    floor = _FLOORS[:, None, None, None]
    hard = (chance - floor).clamp_min(0) * 2 * (-_SLOPES[:, None] * sureness).sigmoid()
    rates = (floor + hard).flatten(1, 2)  # [floors, curves, bins]
    fits = (disagreeing * rates.log() + (items - disagreeing) * (-rates).log1p()).sum(2)
    best, curve = fits.max(1)
    least = rows_of(best >= best.max() - LEAST_DROP)[0]
    most = rows_of(best >= best.max() - MOST_DROP)[-1]
    sure = rates[least, curve[least]] < 2 * _FLOORS[least]
    low, likeliest, high = _FLOORS[torch.stack([least, best.argmax(), most])].tolist()
    return Floor(low, likeliest, high, int(disagreeing[sure].sum()))


def votes_are_copied(distribution: Tensor, labels: Labels) -> bool:
    """Whether unanimous votes are wrong more often than independent annotators' could be.

    That happens if one annotator accepts another's label, or both start from one suggestion.
    """
    several = labels.vote_count > 1
    agreed = several & labels.unanimous
    if len(labels.observed[agreed].unique()) < 2:
        return False
    counts, total = labels.counts()[several], labels.vote_count[several]
    agreement = ((counts * (counts - 1)).sum(1) / (total * (total - 1))).mean()
    # Two independent votes that each err at this rate would agree that often.
    error = float(1 - (2 * agreement - 1).clamp_min(0).sqrt()) / 2
    both_wrong = error**2 / (error**2 + (1 - error) ** 2)
    floor = fit_floor(distribution[agreed], labels.observed[agreed])
    return floor.best > 2 * both_wrong + UNEXPLAINED
