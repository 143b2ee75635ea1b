"""Whether a random audit supports reading `confidence` as a probability."""

import torch
from torch import Tensor

from labelsure.models.report.schema import Calibration, CalibrationBin
from labelsure.models.transition import sum_by

FEWEST_AUDITED = 100
BINS = 10
# How far the error may exceed a perfectly calibrated model's 99th percentile.
TOLERANCE = 0.01
_SIMULATIONS = 300


def assess(confidence: Tensor, right: Tensor, labelled: int) -> Calibration:
    """`confidence` and `right` are those of the random audit, which may be empty."""
    count = len(right)
    bins = (confidence * BINS).long().clamp_max(BINS - 1)

    def error(outcomes: Tensor) -> float:
        return float(sum_by(bins, confidence - outcomes.float(), BINS).abs().sum()) / count

    if count < FEWEST_AUDITED:
        needed = min(FEWEST_AUDITED, labelled) - count
        reason = (
            f"It takes {FEWEST_AUDITED} randomly drawn items, and there are {count}. Review the "
            "queue's audit items, or upload a `trusted_label` for each with trusted_sample=random."
        )
    else:
        generator = torch.Generator().manual_seed(0)
        draws = (torch.bernoulli(confidence, generator=generator) for _ in range(_SIMULATIONS))
        by_chance = float(torch.tensor([error(draw) for draw in draws]).quantile(0.99))
        agrees = error(right) <= by_chance + TOLERANCE
        needed = 0 if agrees else max(min(count, labelled - count), 1)
        reason = (
            "The audit agrees with the confidences."
            if agrees
            else "The audit disagrees with the confidences. `auto` learns from a larger one."
        )
    return Calibration(
        audited=count,
        error=error(right) if count else None,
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
