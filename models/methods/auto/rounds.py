"""Trains `auto` in rounds: heads, then voters, then pooling weights, then heads again.

Each fold keeps its own view of the items: out of fold for its own, leave-one-out for the rest.
Only the few pooling weights are shared, so no label leaks back to its own item.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsure.models.labels import Labels, with_trusted
from labelsure.models.method import Estimate, by_fold
from labelsure.models.methods.auto import checks, unaudited
from labelsure.models.methods.auto.discriminant import Discriminant, scatter_factors
from labelsure.models.methods.auto.evidence import (
    COMBINED,
    CONTENT,
    Beliefs,
    Fold,
    closeness,
    combined_evidence,
    conclude,
    content_evidence,
    surroundings,
)
from labelsure.models.methods.auto.heads import Heads
from labelsure.models.methods.auto.vote_noise import Voters
from labelsure.models.numerics.indexing import rows_of, sum_by
from labelsure.models.numerics.neighbours import Neighbours
from labelsure.models.numerics.pooling import Prior, fit_weights, log_odds, pool

EM_STEPS = 4
CONTENT_PRIOR = {
    "noisy_head": (0.0, 1.5),
    "trusted_head": (0.0, 3.0),
    "cleaned_head": (4.0, 2.0),
    "log_noisy_head": (0.1, 0.3),
    "log_cleaned_head": (0.2, 0.3),
    "noisy_neighbours": (0.1, 0.3),
    "cleaned_neighbours": (0.2, 0.3),
    "discriminant": (0.1, 0.4),
    "class_prior": (0.0, 0.5),
}
# The means alone give Bayes' rule: the distribution times the votes' likelihood.
COMBINED_PRIOR = {
    "distribution": (1.0, 0.2),
    "votes": (1.0, 0.3),
    "vote_share": (0.0, 1.0),
    "supplied_confidence": (0.0, 0.5),
} | {name: (0.0, spread / 2) for name, (_, spread) in CONTENT_PRIOR.items()}
_SAMPLE = 5000
_CHUNK = 4096


@dataclass
class _View:
    """One fold's parameters, and what they make of every training item."""

    fold: Fold
    heads: Tensor  # [HEADS, items, classes]
    around: Tensor  # from `surroundings`
    posterior: Tensor  # [items, classes]
    outside: Tensor  # [items] true for the items that it may learn from


def _some(rows: Tensor) -> Tensor:
    """Enough of the rows to fit a dozen weights."""
    return rows[:: len(rows) // _SAMPLE + 1]


class Rounds:
    def __init__(
        self, points: Tensor, heads: Heads, near: Neighbours, labels: Labels, count: int
    ) -> None:
        self._points, self._heads = points, heads
        self._near, self._closeness = near.rows, closeness(near)
        fold_of, shares = labels.folds(count), labels.shares()
        self._scatters = scatter_factors(points, fold_of, count)
        plain = heads.fit(0, shares)[2]
        self.confidence_scale = checks.confidence_scale(plain, labels)
        if self.confidence_scale.scale > 0:
            shares = checks.weighted_shares(labels)
        self._labels = self.confidence_scale(labels)

        trusted = labels.trusted >= 0
        random = checks.fair_sample(plain, labels)
        self._trusted = rows_of(trusted)
        self._fair = rows_of(random | (trusted & ~labels.voted))
        self._audit = _some(rows_of(labels.audited & (random | checks.fairly_queued(labels))))
        self._sample = _some(torch.arange(len(labels)))

        self._views = []
        for fold, trusted_head in enumerate(heads.fit_on(self._trusted, shares[self._trusted])):
            noisy_head, outside = heads.fit(fold, shares), fold_of != fold
            stacked = zip(noisy_head, trusted_head, noisy_head, strict=True)
            weights, bias, outputs = map(torch.stack, stacked)
            beliefs, voters = Beliefs.of(shares, outside), Voters.unknown(labels)
            discriminant = Discriminant.fit(points, self._scatters[fold], shares * outside[:, None])
            parameters = Fold(weights, bias, beliefs, beliefs, discriminant, voters)
            around = self._surroundings(parameters)
            self._views.append(_View(parameters, outputs, around, shares, outside))
        self._combined_prior = Prior.of(COMBINED, COMBINED_PRIOR)
        self.combined_weights = self._combined_prior.mean
        self.content_weights = torch.zeros(len(CONTENT))
        self._started = False

    @property
    def folds(self) -> list[Fold]:
        return [view.fold for view in self._views]

    def advance(self) -> None:
        if self._started:
            for fold, view in enumerate(self._views):
                self._clean(fold, view)
        self.content_weights = self._fit_content_weights()
        for view in self._views:
            self._refit_voters(view)
        self.combined_weights = self._fitted_to_audit(self._combined_prior)
        self._started = True

    def draw_the_lines(self) -> float:
        """Shift the prior odds of a right label so that as many are flagged as `unaudited` counts.

        Returns the confidence below which an item's only vote is corrected.
        """
        labels, bayes = self._labels, self._combined_prior
        # Several votes on an item check each other.
        single = labels.vote_count == 1
        part = unaudited.fading(len(torch.cat([self._fair, self._audit]).unique()))
        if not single.any() or part < 1e-3:
            return 0.5
        self.combined_weights = bayes.mean
        estimate, label = self.estimate(), labels.observed[single]
        counts = unaudited.count(estimate.distribution[single], label)
        odds = log_odds(estimate.posterior[single].log(), label)
        flag_line = unaudited.line(odds, counts.flagged)
        correct_line = min(unaudited.line(odds, counts.corrected), flag_line)
        shift = part * float(single.sum() / labels.voted.sum()) * flag_line
        shifted = bayes.mean.clone()
        shifted[COMBINED.index("vote_share")] -= shift
        self._combined_prior = replace(bayes, mean=shifted)
        self.combined_weights = self._fitted_to_audit(self._combined_prior)
        return float(torch.tensor(min(part * correct_line - shift, 0)).sigmoid())

    def _fitted_to_audit(self, prior: Prior) -> Tensor:
        if not len(self._audit):
            return prior.mean
        evidence, rows = self._out_of_fold(self._audit, combined=True)
        return fit_weights(evidence, self._labels.trusted[rows], prior)

    def estimate(self) -> Estimate:
        """For the training items, each from its own fold."""

        def in_fold(number: int, rows: Tensor, labels: Labels) -> Estimate:
            view = self._views[number]
            content = self._evidence(view, rows, combined=False)
            return conclude(content, labels, view.fold, self.content_weights, self.combined_weights)

        return by_fold(len(self._views), self._labels, in_fold)

    def held_out_audit(self) -> tuple[Tensor, Tensor]:
        """The audited rows, and their posteriors under pooling weights fitted without them."""
        evidence, rows = self._out_of_fold(self._audit, combined=True)
        posterior = torch.empty(evidence.shape[1:])
        for view in self._views:
            others = view.outside[rows]
            truth, start = self._labels.trusted[rows[others]], self.combined_weights
            weights = fit_weights(evidence[:, others], truth, self._combined_prior, start)
            posterior[~others] = pool(evidence[:, ~others], weights).exp()
        return rows, posterior

    def _clean(self, fold: int, view: _View) -> None:
        """Refit the cleaned head, the neighbours and the discriminant to the latest posterior."""
        chunks = torch.arange(len(self._labels)).split(_CHUNK)
        evidence = (self._evidence(view, rows, combined=True) for rows in chunks)
        posterior = torch.cat([pool(part, self.combined_weights).exp() for part in evidence])
        view.posterior = with_trusted(posterior, self._labels.trusted)
        view.fold.weights[-1], view.fold.bias[-1], view.heads[-1] = self._heads.fit(
            fold, view.posterior
        )
        shares = view.posterior * view.outside[:, None]
        view.fold = replace(
            view.fold,
            cleaned_beliefs=Beliefs.of(view.posterior, view.outside),
            discriminant=Discriminant.fit(self._points, self._scatters[fold], shares),
        )
        view.around = self._surroundings(view.fold)

    def _surroundings(self, fold: Fold) -> Tensor:
        chunks = (slice(start, start + _CHUNK) for start in range(0, len(self._points), _CHUNK))
        parts = [
            surroundings(self._points[at], self._near[at], self._closeness[at], fold)
            for at in chunks
        ]
        return torch.cat(parts, 1)

    def _evidence(self, view: _View, rows: Tensor, *, combined: bool) -> Tensor:
        heads, around = view.heads.index_select(1, rows), view.around.index_select(1, rows)
        content = content_evidence(heads, around, view.fold)
        if not combined:
            return content
        labels = self._labels.take(rows)
        own = (view.posterior[rows] * view.outside[rows, None])[labels.votes.item]
        log_distribution = pool(content, self.content_weights)
        return combined_evidence(content, log_distribution, labels, view.fold, own)

    def _out_of_fold(self, rows: Tensor, *, combined: bool) -> tuple[Tensor, Tensor]:
        """The rows' evidence, each from its own fold, and the rows in that order."""
        parts = [(view, rows[~view.outside[rows]]) for view in self._views]
        evidence = [self._evidence(view, part, combined=combined) for view, part in parts]
        return torch.cat(evidence, 1), torch.cat([part for _, part in parts])

    def _fit_content_weights(self) -> Tensor:
        """Trusted items set the mix. Only a fair sample of them can also set how sure to be."""
        labels = self._labels
        sampled, rows = self._out_of_fold(self._sample, combined=False)
        sampled_labels = labels.take(rows)

        def scaled(weights: Tensor) -> Tensor:
            return weights * checks.best_scale(torch.tensordot(weights, sampled, 1), sampled_labels)

        prior = Prior.of(CONTENT, CONTENT_PRIOR)
        weights = scaled(prior.mean)
        if not len(self._trusted):
            return weights

        def fitted(trusted: Tensor) -> Tensor:
            evidence, rows = self._out_of_fold(_some(trusted), combined=False)
            return fit_weights(evidence, labels.trusted[rows], replace(prior, mean=weights))

        mixed = scaled(fitted(self._trusted))
        return fitted(self._fair).lerp(mixed, unaudited.fading(len(self._fair)))

    def _refit_voters(self, view: _View) -> None:
        rows = rows_of(view.outside)
        labels = self._labels.take(rows)
        votes, voters = labels.votes, view.fold.voters
        evidence = (self._evidence(view, part, combined=False) for part in rows.split(_CHUNK))
        content = torch.cat([pool(part, self.content_weights) for part in evidence])
        posterior = view.posterior[rows]
        if not self._started:
            several = (labels.vote_count > 1)[:, None]
            posterior = with_trusted(
                (content + several * labels.counts()).softmax(1), labels.trusted
            )
        # A posterior that was fitted to an audit knows better than EM would.
        anchored = self._started and len(self._audit) > 0
        for _ in range(1 if anchored else EM_STEPS):
            voters, fitted_to = voters.refitted(votes, posterior), posterior
            each = voters.likelihood(votes, posterior[votes.item]).log()
            scores = content + sum_by(votes.item, each, len(rows))
            posterior = with_trusted(scores.softmax(1), labels.trusted)
        others = with_trusted((scores[votes.item] - each).softmax(1), labels.trusted[votes.item])
        view.fold = replace(view.fold, voters=voters.with_best_strength(votes, fitted_to, others))
        view.posterior = view.posterior.index_copy(0, rows, fitted_to if anchored else posterior)
