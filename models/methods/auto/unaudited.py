"""How many labels to flag and to correct, until an audit says.

Labels alone cannot show how many of them are wrong, because a hard item looks like a mislabelled
one. `noise_floor` fits a range for the part that the content can see.

Bayes' rule ranks the labels, and two counts draw the lines:

- Count the labels that the content confidently contradicts, as confident learning does (Northcutt,
  Jiang and Chuang). Flag about halfway between that and the most noise that the fit allows. Weak
  content flags few: beyond the least noise, no more than it gets right beyond chance.
- Correct the disagreements of which most are slips, even at the least noise that the fit allows.
  Where the classes lie well apart, no item is hard, so correct all that are flagged.
"""

from dataclasses import dataclass

from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.noise_floor import fit_floor, guessing, margins_of
from labelsure.models.numerics.indexing import sum_by

# This many audited items halve the part that these counts play.
HALF_LIFE = 15
# The flags lie this far along the way from the most noise allowed to the contradicted labels...
CONTRADICTED_WEIGHT = 0.55
# ...less this share of all labels, which are that hard even in a clean dataset.
ALWAYS_HARD = 0.0015
# The fit misses the errors on hard items, so each that it is sure of earns this many flags.
FLAGS_PER_SLIP = 2
# Between these values of `separation`, classes go from touching to well apart.
TOUCHING, APART = 0.4, 0.5
# Content is weak if it disagrees with the labels this share as often as a guess would.
WEAK_CONTENT = 0.45
_FARTHEST = 30.0


@dataclass(frozen=True)
class Counts:
    flagged: int
    corrected: int


def fading(audited: int) -> float:
    return float(0.5 ** (audited / HALF_LIFE))


def shrinkage(log_distribution: Tensor, labels: Labels) -> float:
    """Pseudo-counts for each vote that draw the transition matrix towards uniform noise.

    Where the content often disagrees with lone votes, the matrix would mostly learn which classes
    the content confuses.
    """
    single = labels.vote_count == 1
    label = labels.observed[single]
    if len(label.unique()) < 2:
        return 0.0
    disagreeing = float((log_distribution[single].argmax(1) != label).float().mean())
    return float(single.float().mean()) * (disagreeing / guessing(label) / WEAK_CONTENT) ** 6


def count(distribution: Tensor, label: Tensor, keys: Tensor) -> Counts:
    """`distribution` [items, classes] is out of fold, and each item has one vote, its `label`."""
    floor, prediction = fit_floor(distribution, label), distribution.argmax(1)
    gain = max(guessing(label) - float((prediction != label).float().mean()), 0)
    contradicted = contradicted_share(distribution, label)
    halfway = floor.most + CONTRADICTED_WEIGHT * (contradicted - floor.most) - ALWAYS_HARD
    wanted = max(halfway, FLAGS_PER_SLIP * floor.least)
    flagged = round(len(label) * min(wanted, contradicted, floor.least + gain))

    slips = min(floor.sure_slips, flagged)
    # Where most rows recur, gaps lie between them whether or not the classes are apart.
    distinct = len(keys.unique()) > len(keys) / 2
    gap = separation(margins_of(distribution), prediction) if distinct else 0.0
    apart = (gap - TOUCHING) / (APART - TOUCHING)
    return Counts(flagged, slips + round((flagged - slips) * min(max(apart, 0), 1)))


def separation(margins: Tensor, prediction: Tensor) -> float:
    """The margins' first decile over their median: 0.2 if classes overlap, and near 1 if a gap
    lies between them. A large class must not hide a small one, so it is also taken by class."""

    def ratio(own: Tensor) -> float:
        return float(own.quantile(0.1) / own.median().clamp_min(1e-6))

    by_class = [ratio(margins[prediction == one]) for one in prediction.unique()]
    return min(ratio(margins), sum(by_class) / len(by_class))


def contradicted_share(distribution: Tensor, label: Tensor) -> float:
    """A prediction is confident if it is at least as likely as its class is, on average, on the
    items with that label. It contradicts a label that it makes less likely than its base rate.
    The share among a class's confident items counts for all of its items."""
    classes, own = distribution.shape[1], distribution.gather(1, label[:, None])[:, 0]
    sizes = label.bincount(minlength=classes)
    top, prediction = distribution.max(1)
    confident = top >= (sum_by(label, own, classes) / sizes.clamp_min(1))[prediction] - 1e-6
    judged = label[confident].bincount(minlength=classes)
    against = (prediction != label) & (own < sizes[label] / len(label))
    differing = label[confident & against].bincount(minlength=classes)
    return min(float((sizes * differing / judged.clamp_min(1)).sum()), int(against.sum())) / len(
        label
    )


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
