"""The papers' label noise, for benchmarks and tests."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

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
