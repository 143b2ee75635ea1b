"""Whether a random audit supports reading `confidence` as a probability."""

import torch
from torch import Tensor

from labelsure.models.numerics.indexing import sum_by
from labelsure.models.report.schema import Calibration, CalibrationBin

FEWEST_AUDITED = 100
BINS = 10
# An error this small does no harm, even if the audit is large enough to prove it.
HARMLESS_ERROR = 0.02
_SIMULATIONS = 1000


def errors(confidence: Tensor, right: Tensor) -> Tensor:
    """[2]: the overall gap between confidence and accuracy, and the mean gap within bins."""
    gaps = sum_by(_bins(confidence), confidence - right.float(), BINS) / len(right)
    return torch.stack([gaps.sum().abs(), gaps.abs().sum()])


def agrees(confidence: Tensor, right: Tensor) -> bool:
    """Whether neither error is larger than chance gives to perfectly calibrated confidences."""
    generator = torch.Generator().manual_seed(0)
    draws = (torch.bernoulli(confidence, generator=generator) for _ in range(_SIMULATIONS))
    overall, binned = torch.stack([errors(confidence, draw) for draw in draws]).T
    by_chance = torch.stack([overall.quantile(0.95), binned.quantile(0.99)]) + 1e-6
    return bool((errors(confidence, right) <= by_chance.clamp_min(HARMLESS_ERROR)).all())


def assess(confidence: Tensor, right: Tensor, waiting: int) -> tuple[bool, Calibration]:
    """Whether the model is calibrated, and why.

    `confidence` and `right` are those of the random audit, and `waiting` labels are outside it.
    """
    count, bins = len(right), _bins(confidence)
    if count and not waiting:
        calibrated, needed, reason = True, 0, "Every label has been verified."
    elif count < FEWEST_AUDITED:
        calibrated, needed = False, min(FEWEST_AUDITED - count, waiting)
        reason = (
            f"It takes {count + needed} randomly drawn items, and there are {count}. Review the "
            "queue's audit items, or upload a `trusted_label` for each with trusted_sample=random."
        )
    elif agrees(confidence, right):
        calibrated, needed, reason = True, 0, "The audit agrees with the confidences."
    else:
        calibrated, needed = False, min(count, waiting)
        reason = "The audit disagrees with the confidences. `auto` learns from a larger one."
    return calibrated, Calibration(
        audited=count,
        error=float(errors(confidence, right)[1]) if count else None,
        bins=[
            CalibrationBin(
                items=int((bins == at).sum()),
                confidence=float(confidence[bins == at].mean()),
                right=float(right[bins == at].float().mean()),
            )
            for at in bins.unique().tolist()
        ],
        reviews_needed=needed,
        reason=reason,
    )


def _bins(confidence: Tensor) -> Tensor:
    return (confidence * BINS).long().clamp_max(BINS - 1)
