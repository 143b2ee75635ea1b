"""Checks on what the user supplied, before it is believed."""

from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor

from labelsure.models.labels import Labels, with_trusted
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.transition import estimate_transition, item_weights, vote_likelihood

_CONVINCING_Z = 3.0
_SUSPICIOUS_Z = 2.5


@dataclass(frozen=True)
class ConfidenceScale:
    """Turns supplied confidences into standard scores. A scale of 0 ignores them."""

    centre: Tensor
    scale: Tensor

    def __call__(self, labels: Labels) -> Labels:
        scores = (labels.votes.confidence.logit(0.02) - self.centre) * self.scale
        return replace(labels, votes=replace(labels.votes, confidence=scores.nan_to_num(0)))


def correlation_z(first: Tensor, second: Tensor) -> float:
    """The z score of the correlation; 0 if either is constant."""
    if len(first) < 3 or first.std() < 1e-6 or second.std() < 1e-6:
        return 0.0
    return float(torch.corrcoef(torch.stack([first, second]))[0, 1] * len(first) ** 0.5)


def _support(head: Tensor, items: Tensor, classes: Tensor) -> Tensor:
    """How far the head favours each class over its favourite, which is 0 at best."""
    return head[items, classes] - head.amax(1)[items]


def _lead(head: Tensor, items: Tensor, classes: Tensor) -> Tensor:
    """How far the head favours each class over the best of the others. Unlike `_support`, it also
    varies among the consistent errors, which the head has learned but is less sure of."""
    top = head.topk(2).values[items]
    own = head[items, classes]
    return own - torch.where(own < top[:, 0], top[:, 0], top[:, 1])


def confidence_scale(head: Tensor, labels: Labels) -> ConfidenceScale:
    """Believe confidences only if they are higher where the head or the audit backs the vote."""
    votes = labels.votes.where(~labels.votes.confidence.isnan())
    scores = votes.confidence.logit(0.02)
    truth = labels.trusted[votes.item]
    by_head = correlation_z(scores, _support(head, votes.item, votes.label))
    by_audit = correlation_z(scores[truth >= 0], (truth == votes.label)[truth >= 0].float())
    by_content = correlation_z(votes.confidence, _lead(head, votes.item, votes.label))
    if max(by_head, by_audit, by_content) < _CONVINCING_Z or by_audit < -_SUSPICIOUS_Z:
        return ConfidenceScale(torch.tensor(0.0), torch.tensor(0.0))
    return ConfidenceScale(scores.mean(), 1 / scores.std())


def weighted_shares(labels: Labels) -> Tensor:
    """Training targets in which a vote counts as much as its confidence."""
    confidence = labels.votes.confidence
    counts = labels.counts(confidence.nan_to_num(float(confidence.nanmean())))
    shares = counts / labels.vote_count.clamp_min(1)[:, None]
    return with_trusted(shares + (1 - shares.sum(1, keepdim=True)) / labels.classes, labels.trusted)


def fair_sample(head: Tensor, labels: Labels) -> Tensor:
    """The audited items that were drawn at random, or could have been though nobody said so.

    Confirmed labels alone, or flagged items alone, differ from the rest in how often the head
    agrees with them, and would teach that no label is wrong or that most are.
    """
    declared = labels.uniform_audit | (labels.verified & labels.drawn)
    unknown = labels.verified & ~(declared | labels.queued)
    right = (labels.observed == labels.trusted)[unknown]
    if right.all() or not right.any():
        return declared
    rows = rows_of(labels.voted)
    lean = correlation_z(unknown[rows].float(), _support(head, rows, labels.observed[rows]))
    return declared | unknown if abs(lean) < _SUSPICIOUS_Z else declared


def fairly_queued(labels: Labels) -> Tensor:
    """The items that the queue asked for, unless the reviewer answered only to correct."""
    queued = labels.verified & labels.queued
    return queued & (labels.observed == labels.trusted)[queued].any()


def best_scale(scores: Tensor, labels: Labels) -> float:
    """The multiple of `scores` that, with a transition matrix, best explains the votes."""
    typical = float((scores.amax(1) - scores.mean(1)).mean().clamp_min(0.2))

    @cache
    def fit(power: int) -> float:
        log_distribution = (1.3**power / typical * scores).log_softmax(1)
        likelihood = vote_likelihood(estimate_transition(log_distribution, labels, 6), labels)
        likelihood *= item_weights(labels.vote_count)[:, None]
        return float((log_distribution + likelihood).logsumexp(1).sum())

    coarse = max(range(-2, 12, 3), key=fit)
    return 1.3 ** max((coarse - 1, coarse, coarse + 1), key=fit) / typical
