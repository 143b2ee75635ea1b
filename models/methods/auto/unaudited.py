"""How many labels to flag and to correct, until an audit says.

Labels alone cannot show how many of them are wrong, because a hard item looks like a mislabelled
one. But hard items thin out as the content grows surer, and slips do not. So the rate of
disagreement between content and label is fitted as

    noise + (chance - noise) * 2 * sigmoid(-slope * sureness),

where sureness is the half-normal quantile of an item's rank by its margin. The fit gives a range
for the noise that the content can see. It is no estimate of all the noise, and is never reported.

Bayes' rule ranks the labels, and these counts draw the lines:

- Flag the confident disagreements, as confident learning counts them (Northcutt, Jiang and
  Chuang), up to twice the top of the range. Weak content flags few: beyond the bottom of the
  range, no more than it predicts right beyond chance.
- Correct the disagreements of which most are slips, even at the bottom of the range.
"""

from dataclasses import dataclass

import torch
from scipy.stats import rankdata
from torch import Tensor

from labelsure.models.numerics.indexing import rows_of, sum_by

# This many audited items halve the part that these counts play.
HALF_LIFE = 15
FLAGS_PER_SLIP = 2
# The range ends where the log likelihood is this far below the best. Corrections need more proof.
TOP_DROP, BOTTOM_DROP = 3.0, 5.0
_BINS = 60
_NOISES = torch.linspace(-9, 1.5, 85).sigmoid()
_SLOPES = torch.logspace(-1, 1.8, 25)
_CHANCES = torch.tensor([0.5, 0.65, 0.8, 0.95])
_FARTHEST = 30.0


@dataclass(frozen=True)
class Counts:
    flagged: int
    corrected: int


def fading(audited: int) -> float:
    return float(0.5 ** (audited / HALF_LIFE))


def count(distribution: Tensor, label: Tensor) -> Counts:
    """`distribution` [items, classes] is out of fold, and each item has one vote, its `label`."""
    first, second = distribution.clamp_min(1e-12).log().topk(2).values.T
    ranks = torch.tensor(rankdata((first - second).numpy()), dtype=torch.float32)
    share = ranks / (len(label) + 1)
    bins = (share * _BINS).long()
    items = bins.bincount(minlength=_BINS)
    sureness = sum_by(bins, torch.special.ndtri(0.5 + share / 2), _BINS) / items.clamp_min(1)
    disagreeing = bins[distribution.argmax(1) != label].bincount(minlength=_BINS)

    guessing = 1 - float((label.bincount() / len(label)).square().sum())
    # Where the content is least sure, two classes are in play at the least.
    chances = _CHANCES[_CHANCES.le(max(guessing + 0.05, 0.5))]
    noise, chance = _NOISES[:, None, None, None], chances[:, None, None]
    hard = (chance - noise).clamp_min(0) * 2 * (-_SLOPES[:, None] * sureness).sigmoid()
    rates = (noise + hard).flatten(1, 2)  # [noises, fits, bins]
    fits = (disagreeing * rates.log() + (items - disagreeing) * (-rates).log1p()).sum(2)
    best, best_fit = fits.max(1)
    least = rows_of(best >= best.max() - BOTTOM_DROP)[0]
    most = rows_of(best >= best.max() - TOP_DROP)[-1]

    gain = max(guessing - float(disagreeing.sum()) / len(label), 0)
    limit = min(FLAGS_PER_SLIP * float(_NOISES[most]), float(_NOISES[least]) + gain)
    flagged = min(confident_disagreements(distribution, label), round(limit * len(label)))
    mostly_slips = rates[least, best_fit[least]] < 2 * _NOISES[least]
    return Counts(flagged, min(int(disagreeing[mostly_slips].sum()), flagged))


def confident_disagreements(distribution: Tensor, label: Tensor) -> int:
    """A prediction is confident if it is at least as likely as its class is, on average, on the
    items with that label. Each class's share of confident ones that differ counts for all of it."""
    classes, own = distribution.shape[1], distribution.gather(1, label[:, None])[:, 0]
    sizes = label.bincount(minlength=classes)
    top, prediction = distribution.max(1)
    confident = top >= (sum_by(label, own, classes) / sizes.clamp_min(1))[prediction] - 1e-6
    judged = label[confident].bincount(minlength=classes)
    differing = label[confident & (prediction != label)].bincount(minlength=classes)
    spread = round(float((sizes * differing / judged.clamp_min(1)).sum()))
    return min(spread, int((prediction != label).sum()))


def line(log_odds: Tensor, count: int) -> float:
    """The log odds of being right that at most `count` of the labels lie below.

    Equal items have equal odds, so they all fall on one side.
    """
    ordered = log_odds.clamp(-_FARTHEST, _FARTHEST).sort().values
    above = float(ordered[count]) if count < len(ordered) else _FARTHEST
    below = ordered[ordered < above - 1e-3]
    last = float(below[-1]) if len(below) else -_FARTHEST
    # Of the lines between those two, the one that is nearest to Bayes' rule.
    gap = min((above - last) / 2, 1.0)
    return min(max(0.0, last + gap), above - gap)
