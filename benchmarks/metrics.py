"""How well wrong labels were found and fixed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, f1_score

BINS = 15


@dataclass(frozen=True)
class Verdicts:
    """One entry an item."""

    confidence: NDArray[np.float64]
    flagged: NDArray[np.bool_]
    corrected: NDArray[np.int64]
    # Scores to rank by, if not the confidence. The best of them counts.
    rankings: tuple[NDArray[np.float64], ...] = ()


def measure(
    verdicts: Verdicts,
    labels: NDArray[np.int64],
    truth: NDArray[np.int64],
    among: NDArray[np.bool_],
) -> dict[str, float]:
    wrong, confidence = (labels != truth)[among], verdicts.confidence[among]
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    rankings = verdicts.rankings or (verdicts.confidence,)
    return {
        "AP": max(average_precision_score(wrong, -score[among]) for score in rankings),
        "F1": f1_score(wrong, verdicts.flagged[among]),
        "ECE": np.abs(np.bincount(bins, confidence - ~wrong)).sum() / len(wrong),
        "wrong": wrong.mean(),
        "left": (verdicts.corrected != truth)[among].mean(),
    }
