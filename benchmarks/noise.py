"""The papers' label noise, for benchmarks and tests."""

from bisect import bisect
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

Classes = NDArray[np.int64]


def symmetric(truth: Classes, rate: float | NDArray[np.float64], random: Generator) -> Classes:
    """With probability `rate`, any class but the true one."""
    classes = truth.max() + 1
    slips = random.integers(1, classes, len(truth)) * (random.random(len(truth)) < rate)
    return (truth + slips) % classes


def cyclic(truth: Classes, rate: float, random: Generator) -> Classes:
    """With probability `rate`, the next class."""
    return (truth + (random.random(len(truth)) < rate)) % (truth.max() + 1)


def circles(
    items: int, mean_rate: float, random: Generator
) -> tuple[NDArray[np.float64], Classes, Classes, NDArray[np.float64]]:
    """The ILFC paper's three rings, noisier towards the top: points, truth, labels, Eq. 2's r."""
    truth, spread = random.integers(0, 3, items), 0.4
    direction = random.uniform(-1, 1, (items, 2))
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    radius = np.abs(truth + 1 + random.normal(0, spread, items))
    flips = mean_rate * (direction[:, 1] + 1)
    labels = symmetric(truth, flips, random)
    density = np.exp(-(((radius[:, None] - np.arange(1, 4)) / spread) ** 2) / 2)
    is_label = np.eye(3, dtype=bool)[labels]
    joint = density * np.where(is_label, 1 - flips[:, None], flips[:, None] / 2)
    return direction * radius[:, None], truth, labels, joint[is_label] / joint.sum(1)


def weak_classifier(
    features: NDArray[np.float32], truth: Classes, rate: float, known: int = 2000
) -> NDArray[np.float64]:
    """The ILFC paper's labeller: class probabilities for all but the last `known` items.

    It learns from half of those. The other half sets its temperature, and how many of the
    features it may see so that it errs at about `rate`.
    """
    learning, checking = slice(-known, -known // 2), slice(-known // 2, None)

    @cache
    def logits(width: int) -> NDArray[np.float64]:
        seen = scale(features[:, :width].astype(float))
        model = LogisticRegression(max_iter=1000).fit(seen[learning], truth[learning])
        return model.predict_log_proba(seen)

    def accuracy(width: int) -> float:
        return (logits(width)[checking].argmax(1) == truth[checking]).mean()

    width = bisect(range(features.shape[1]), 1 - rate, lo=1, key=accuracy)
    weak = logits(min(width, max(width - 1, 1), key=lambda w: abs(1 - rate - accuracy(w))))
    temperature = minimize_scalar(
        lambda t: log_loss(truth[checking], softmax(weak[checking] / t, 1)), bounds=(0.1, 10)
    ).x
    return softmax(weak[:-known] / temperature, 1)
