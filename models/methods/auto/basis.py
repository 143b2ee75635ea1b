"""A non-linear basis for the features: similarity to landmark items, under a kernel that is
chosen from the data. A linear head on it is a kernel machine (the Nystrom method)."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor

SHARPNESSES = (0.25, 1.0, 4.0, 16.0)
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
SEARCH_ITEMS = 1500
# The search's cost is cubic, so a small dataset searches on fewer.
FEWEST_SEARCH_ITEMS = 700
MOST_LANDMARKS = 2048
# Up to this many items, it is cheaper to make every one a landmark and solve exactly.
EXACT_ITEMS = 4096
FEWEST_WHITENED = 32
# An exponent of 0.5 would whiten fully.
WHITENING = 0.22
_JITTER = 1e-3
_PRIME = 2**31 - 1


@dataclass(frozen=True)
class Basis:
    centre: Tensor  # [features]
    metric: Tensor  # [features] to scale them, or [features, features] to mix them
    landmarks: Tensor  # [landmarks, features], already placed
    sharpness: Tensor

    def place(self, features: Tensor) -> Tensor:
        return _measured(features - self.centre, self.metric)

    def __call__(self, points: Tensor) -> Tensor:
        """[items, landmarks], for points that `place` returned."""
        squares = self._lengths.addmm(points, self.landmarks.T, alpha=-2)
        squares.add_(points.square().sum(1, keepdim=True))
        return similarity(squares.clamp_min_(0).sqrt_(), float(self.sharpness))

    @cached_property
    def _lengths(self) -> Tensor:
        return self.landmarks.square().sum(1)

    def whitener(self) -> Tensor:
        """The Cholesky factor under which a plain ridge penalty is the kernel's own."""
        gram = self(self.landmarks)
        gram.diagonal().add_(_JITTER)
        factor: Tensor = torch.linalg.cholesky(gram.double()).float()
        return factor


def similarity(distance: Tensor, sharpness: float) -> Tensor:
    """The Matern 3/2 kernel. Distances are scaled so that a typical one is 1."""
    reach = distance * -math.sqrt(3 * sharpness)
    decay = reach.exp()
    return decay.addcmul_(decay, reach, value=-1)


def choose_basis(features: Tensor, targets: Tensor, keys: Tensor, seed: int) -> tuple[Basis, float]:
    """The basis and ridge penalty with the least leave-one-out error on a sample of the items."""
    # Shuffled by key, so that one item more or less leaves the others' order as it was.
    order = ((keys % _PRIME) * (2 * seed % _PRIME + 48_271) % _PRIME).argsort(stable=True)
    searched = order[: min(max(len(order) // 4, FEWEST_SEARCH_ITEMS), SEARCH_ITEMS)]
    sample, wanted = features[searched], targets[searched]
    centre = features.mean(0)
    # Copies would predict each other, and so favour a kernel that only memorises.
    _, copies = keys[searched].unique(return_inverse=True)
    first = torch.zeros(int(copies.max()) + 1, dtype=torch.long)
    first[copies] = torch.arange(len(sample))
    sample, wanted = sample[first] - centre, wanted[first]

    candidates = []
    weighed = order[:SEARCH_ITEMS]
    relevance = _relevance_metrics(features[weighed], targets[weighed])
    for metric in [_label_free_metric(features, centre), *relevance]:
        points = _measured(sample, metric)
        typical = (2 * points.square().sum(1).mean()).sqrt().clamp_min(1e-6)
        distances = torch.cdist(points, points) / typical
        for sharpness in SHARPNESSES:
            error, penalty = best_penalty(similarity(distances, sharpness), wanted)
            candidates.append((error, penalty, sharpness, metric / typical))
    _, penalty, sharpness, metric = min(candidates, key=lambda candidate: candidate[0])
    chosen = features if len(features) <= EXACT_ITEMS else features[order[:MOST_LANDMARKS]]
    landmarks = _measured(chosen - centre, metric)
    return Basis(centre, metric, landmarks, torch.tensor(sharpness)), penalty


def best_penalty(gram: Tensor, targets: Tensor) -> tuple[float, float]:
    """The least leave-one-out squared error of kernel ridge regression, and its penalty."""
    values, vectors = torch.linalg.eigh(gram)
    rotated, squares = vectors.T @ (targets - targets.mean(0)), vectors.square()

    def error(penalty: float) -> float:
        inverse = 1 / (values.clamp_min(0) + penalty)
        residuals = vectors @ (inverse[:, None] * rotated) / (squares @ inverse)[:, None]
        return float(residuals.square().mean())

    return min((error(penalty), penalty) for penalty in PENALTIES)


def _measured(centred: Tensor, metric: Tensor) -> Tensor:
    return centred @ metric if metric.ndim == 2 else centred * metric


def _label_free_metric(features: Tensor, centre: Tensor) -> Tensor:
    """Partly whitens an embedding, whose few strongest directions would drown the rest."""
    items, width = features.shape
    if not FEWEST_WHITENED <= width <= min(items / 2, MOST_LANDMARKS):
        return torch.ones(width)
    sample = features[:: items // 20_000 + 1] - centre
    variances, directions = torch.linalg.eigh(sample.T @ sample / len(sample))
    mixing: Tensor = directions * (variances + 0.1 * variances.mean() + 1e-9) ** -WHITENING
    return mixing


def _relevance_metrics(sample: Tensor, targets: Tensor) -> list[Tensor]:
    """For a narrow table, weights that mute its irrelevant columns. A wide one would overfit."""
    items, width = sample.shape
    if not 1 < width <= items / 10:
        return []
    forest = ExtraTreesClassifier(48, min_samples_leaf=8, max_features=0.4, random_state=0)
    importance = torch.tensor(forest.fit(sample, targets.argmax(1)).feature_importances_).float()
    return [(importance + 1e-6).sqrt() / sample.std(0).clamp_min(0.3)]
