"""The trusted items that weights are fitted to, and the lines that stand in while there are few."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.methods.auto import unaudited
from labelsure.models.numerics.pooling import log_odds

# At most, supplied confidences spread the labels' log odds this much, against the rest's 1.
CONFIDENCE_SHARE = 0.75


@dataclass(frozen=True)
class Audit:
    # The rows that fit a distribution's weights.
    representative: Tensor
    # The rows that fit a posterior's, their folds, and posteriors that were fitted without them.
    rows: Tensor
    folds: Tensor
    posterior: Tensor


def counts_by(distribution: Tensor, labels: Labels) -> unaudited.Counts:
    """Of the items with one vote. Several votes on an item check each other."""
    single = labels.vote_count == 1
    if not single.any():
        return unaudited.Counts(0, 0)
    return unaudited.count(distribution[single], labels.observed[single], labels.keys[single])


def confidence_weight(posterior: Tensor, labels: Labels, counts: unaudited.Counts) -> float:
    """The log odds that a standard deviation of supplied confidence adds to its label.

    EM weighs confidences only by the errors that the content sees. So they get more weight, unless
    the flagged labels are plain slips, which leaves them little to add.
    """
    single = labels.vote_count == 1
    odds = log_odds(posterior[single].clamp_min(1e-20).log(), labels.observed[single])
    unexplained = 1 - counts.corrected / max(counts.flagged, 1)
    share = float(single.sum() / labels.voted.sum())
    return CONFIDENCE_SHARE * share * unexplained**4 * float(odds.std(correction=0))


def draw_lines(
    posterior: Tensor, labels: Labels, counts: unaudited.Counts, part: float
) -> tuple[float, float]:
    """How far to lower a label's log odds so that as many are flagged as counted, and the
    confidence below which an item's only vote is then corrected. `part` is how much counts matter.
    """
    single = labels.vote_count == 1
    odds = log_odds(posterior[single].log(), labels.observed[single])
    flag_line = unaudited.line(odds, counts.flagged)
    correct_line = min(unaudited.line(odds, counts.corrected), flag_line)
    shift = part * float(single.sum() / labels.voted.sum()) * flag_line
    return shift, float(torch.tensor(min(part * correct_line - shift, 0.0)).sigmoid())
