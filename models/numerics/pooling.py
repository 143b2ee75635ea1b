"""Pools evidence into a distribution: one weight for each kind, shared by all classes."""

from dataclasses import dataclass

import torch
from torch import Tensor

_NEWTON_STEPS = 25


@dataclass(frozen=True)
class Prior:
    """A normal distribution for each weight."""

    mean: Tensor
    spread: Tensor

    @classmethod
    def of(cls, kinds: tuple[str, ...], table: dict[str, tuple[float, float]]) -> "Prior":
        """From a mean and a standard deviation for each kind of evidence."""
        return cls(*torch.tensor([table[kind] for kind in kinds]).T)


def pool(evidence: Tensor, weights: Tensor) -> Tensor:
    """Log probabilities [items, classes] from evidence [kinds, items, classes]."""
    return torch.log_softmax(torch.tensordot(weights, evidence, 1), 1)


def log_odds(log_probabilities: Tensor, label: Tensor) -> Tensor:
    """[items]: of each item's `label` against all the other classes."""
    others = log_probabilities.scatter(1, label[:, None], -torch.inf).logsumexp(1)
    return log_probabilities.gather(1, label[:, None])[:, 0] - others


def fit_weights(
    evidence: Tensor, truth: Tensor, prior: Prior, start: Tensor | None = None
) -> Tensor:
    """The conditional logit's most probable weights, by Newton's method."""
    precision = prior.spread**-2
    rows = torch.arange(len(truth))
    evidence = evidence - evidence[:, rows, truth][:, :, None]

    def loss(weights: Tensor) -> Tensor:
        misfit = -pool(evidence, weights)[rows, truth].sum()
        return misfit + (precision * (weights - prior.mean).square()).sum() / 2

    weights = prior.mean if start is None else start
    current = loss(weights)
    for _ in range(_NEWTON_STEPS):
        weighted = evidence * pool(evidence, weights).exp()
        means = weighted.sum(2)
        gradient = means.sum(1) + precision * (weights - prior.mean)
        hessian = weighted.flatten(1) @ evidence.flatten(1).T - means @ means.T + precision.diag()
        step = (
            torch.linalg.lstsq(hessian.double(), gradient.double()[:, None]).solution[:, 0].float()
        )
        if gradient @ step < 1e-2:
            break
        for size in (1.0, 0.3, 0.1, 0.01, 0.0):
            if (trial := loss(weights - size * step)) <= current:
                weights, current = weights - size * step, trial
                break
    return weights


def fit_nonnegative(evidence: Tensor, truth: Tensor, prior: Prior) -> Tensor:
    """As `fit_weights`, but evidence whose weight comes out negative is dropped."""
    weights, kept = torch.zeros_like(prior.mean), torch.ones(len(evidence), dtype=torch.bool)
    while kept.any():
        weights[kept] = fit_weights(
            evidence[kept], truth, Prior(prior.mean[kept], prior.spread[kept])
        )
        if (weights >= 0).all():
            break
        kept &= weights >= 0
        weights.clamp_min_(0)
    return weights


def held_out_pool(
    evidence: Tensor, truth: Tensor, folds: Tensor, prior: Prior, start: Tensor
) -> Tensor:
    """Probabilities [items, classes], each under weights that were fitted outside its fold."""
    pooled = torch.empty(evidence.shape[1:])
    for fold in folds.unique():
        others = folds != fold
        weights = fit_weights(evidence[:, others], truth[others], prior, start)
        pooled[~others] = pool(evidence[:, ~others], weights).exp()
    return pooled
