"""How votes go wrong: a shared transition matrix, adjusted for who voted and how sure they were."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsure.models.labels import Labels, Votes
from labelsure.models.numerics.indexing import sum_by
from labelsure.models.transition import smoothed, vote_table

# How many votes the shared matrix is worth beside an annotator's own record.
SHARED_STRENGTHS = (2.0, 6.0, 20.0, 60.0, 1000.0)
_SEARCH_VOTES = 5000
# Pseudo-counts in each row of the shared matrix, for each class. With few, the matrix learns which
# classes the content confuses, and takes those items for mislabelled.
PRIOR_VOTES = 5


@dataclass(frozen=True)
class VoteNoise:
    transition: Tensor  # [true, observed]
    # Shifts in the log odds of a right vote. The last annotator stands for an unknown one.
    skill: Tensor  # [annotators + 1]
    skill_variance: Tensor
    confidence_weight: Tensor
    # Each annotator's own record. A pair is `annotator * classes + observed label`.
    pairs: Tensor  # [pairs + 1] sorted; the last matches nothing
    pair_counts: Tensor  # [pairs + 1, true]
    annotator_counts: Tensor  # [annotators + 1, true]
    shared_strength: Tensor

    @classmethod
    def unknown(cls, labels: Labels) -> "VoteNoise":
        classes, annotators = labels.classes, labels.annotators + 1
        return cls(
            transition=torch.full((classes, classes), 1 / classes),
            skill=torch.zeros(annotators),
            skill_variance=torch.tensor(1.0),
            confidence_weight=torch.tensor(0.0),
            pairs=torch.tensor([annotators * classes]),
            pair_counts=torch.zeros(1, classes),
            annotator_counts=torch.zeros(annotators, classes),
            shared_strength=torch.tensor(SHARED_STRENGTHS[-1]),
        )

    def _shift(self, votes: Votes) -> Tensor:
        return self.skill[votes.annotator] + self.confidence_weight * votes.confidence

    def _shared(self, votes: Votes) -> Tensor:
        """[votes, true]: P(vote | true class), from the shared matrix, skill and confidence."""
        odds = self._shift(votes).clamp(-8, 8).exp()
        likelihood = self.transition.T[votes.label]
        likelihood[torch.arange(len(votes)), votes.label] *= odds
        return likelihood.div_(torch.outer(odds - 1, self.transition.diagonal()).add_(1))

    def likelihood(self, votes: Votes, own: Tensor | float = 0.0) -> Tensor:
        """The same, refined by the annotator's own record, less `own`: this vote's part in it."""
        shared = self._shared(votes)
        if self.shared_strength == SHARED_STRENGTHS[-1]:
            return shared
        pairs = votes.annotator * len(self.transition) + votes.label
        at = torch.searchsorted(self.pairs, pairs)
        at = torch.where(self.pairs[at] == pairs, at, -1)
        agreeing = (self.pair_counts[at] - own).clamp_min(0)
        total = (self.annotator_counts[votes.annotator] - own).clamp_min(0)
        return (agreeing + self.shared_strength * shared) / (total + self.shared_strength)

    def refitted(self, votes: Votes, posterior: Tensor, shrinkage: float = 0.0) -> "VoteNoise":
        """One maximisation step of EM. `votes.confidence` is a centred score, 0 where absent.

        `shrinkage` adds that many pseudo-counts to the matrix for each vote.
        """
        classes = posterior.shape[1]
        prior_votes = PRIOR_VOTES * classes + shrinkage * len(votes) / classes
        beliefs = posterior[votes.item]
        right = beliefs[torch.arange(len(votes)), votes.label]
        fitted = replace(
            self,
            transition=smoothed(vote_table(posterior, votes), prior_votes),
        )
        base = (beliefs @ fitted.transition.diagonal()).logit(1e-4)
        named = votes.annotator >= 0
        if named.any() or votes.confidence.any():
            for _ in range(3):
                fitted = fitted._stepped(votes, base, right)
        if not named.any():
            return fitted
        votes, beliefs = votes.where(named), beliefs[named]
        pairs, at = (votes.annotator * len(self.transition) + votes.label).unique(
            return_inverse=True
        )
        return replace(
            fitted,
            pairs=torch.cat([pairs, self.pairs[-1:]]),
            pair_counts=sum_by(at, beliefs, len(pairs) + 1),
            annotator_counts=sum_by(votes.annotator, beliefs, len(self.skill)),
        )

    def _stepped(self, votes: Votes, base: Tensor, right: Tensor) -> "VoteNoise":
        """A Newton step of the logistic regression of `right` on annotator and confidence."""
        expected = (base + self._shift(votes)).sigmoid()
        residual, curvature = right - expected, expected * (1 - expected)
        who, count = votes.annotator % len(self.skill), len(self.skill)
        precision = sum_by(who, curvature, count) + 1 / self.skill_variance
        step = (sum_by(who, residual, count) - self.skill / self.skill_variance) / precision
        skill = self.skill + step.clamp(-1, 1)
        skill[-1] = 0
        residual = residual - curvature * (skill - self.skill)[who]
        slope = residual @ votes.confidence / (curvature @ votes.confidence.square() + 1)
        variance = (
            (skill.square() + 1 / precision)[:-1].mean() if count > 1 else self.skill_variance
        )
        return replace(
            self,
            skill=skill,
            skill_variance=variance.clamp(0.01, 4),
            confidence_weight=(self.confidence_weight + slope.clamp(-1, 1)).clamp(0, 4),
        )

    def with_best_strength(self, votes: Votes, posterior: Tensor, others: Tensor) -> "VoteNoise":
        """Trust annotators' own records as far as they predict a vote that is left out of them.

        `others` [votes, true] is the distribution given all but that vote.
        """
        rows = (votes.annotator >= 0).nonzero()[:, 0]
        rows = rows[:: len(rows) // _SEARCH_VOTES + 1]
        sample = votes.where(rows)
        own = posterior[sample.item]

        def fit(noise: VoteNoise) -> float:
            return float((noise.likelihood(sample, own) * others[rows]).sum(1).log().sum())

        strengths = reversed(SHARED_STRENGTHS)
        return max((replace(self, shared_strength=torch.tensor(s)) for s in strengths), key=fit)
