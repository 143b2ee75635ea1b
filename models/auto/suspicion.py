"""How far to doubt the labels when there is no audit to say.

A head has learned the systematic errors and vouches for them, so Bayes' rule finds too few. The
content's evidence is therefore raised to a power. The class prior is not, or the labels of rare
classes would be corrected away.
"""

import torch
from torch import Tensor

from labelsure.models.auto.evidence import COMBINED
from labelsure.models.labels import Labels

HIGHEST_POWER = 2.0
# The power may multiply the corrections by this much, so a clean dataset is left nearly alone.
MOST_GROWTH = 3.0
_STEPS = 8


def suspicious(bayes: Tensor, evidence: Tensor, labels: Labels) -> Tensor:
    """The weights of Bayes' rule, with as high a power as these items allow."""
    direction = torch.zeros(len(COMBINED))
    direction[COMBINED.index("distribution")], direction[COMBINED.index("class_prior")] = 1, -1
    scores, push = torch.tensordot(torch.stack([bayes, direction]), evidence, 1)[:, labels.voted]
    observed = labels.observed[labels.voted]

    def corrections(extra: float) -> int:
        return int(((scores + extra * push).argmax(1) != observed).sum())

    most = MOST_GROWTH * corrections(0)
    extras: list[float] = torch.linspace(
        0, (HIGHEST_POWER - 1) * _room(labels), _STEPS + 1
    ).tolist()
    return bayes + direction * max(extra for extra in extras if corrections(extra) <= most)


def _room(labels: Labels) -> float:
    """The share of the highest power that is safe."""
    # Several votes on an item check each other, and need no suspicion.
    single = float((labels.vote_count == 1).float().mean())
    if labels.classes > 2:
        return single
    # With two classes, every slip of the head looks like a wrong label. Supplied confidences
    # already leave the doubtful labels to the head, and more doubt there adds errors.
    return 0.0 if labels.votes.confidence.any() else single / 2
