"""Fits `auto` by alternating between the sources of evidence and the posterior."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsure.models.labels import Labels, with_trusted
from labelsure.models.method import Estimate, by_fold
from labelsure.models.methods.auto import checks, unaudited
from labelsure.models.methods.auto.audit import Audit, confidence_weight, counts_by, draw_lines
from labelsure.models.methods.auto.discriminant import Discriminant, scatter_factors
from labelsure.models.methods.auto.evidence import (
    COMBINED,
    CONTENT,
    Fold,
    Outputs,
    combined_evidence,
    content_evidence,
    in_order,
    pooled,
    prior_of,
)
from labelsure.models.methods.auto.heads import Heads
from labelsure.models.methods.auto.neighbour_votes import TopClasses, closeness
from labelsure.models.methods.auto.vote_noise import VoteNoise
from labelsure.models.numerics.indexing import rows_of, sum_by, thinned
from labelsure.models.numerics.neighbours import Neighbours
from labelsure.models.numerics.pooling import (
    Prior,
    fit_nonnegative,
    fit_weights,
    held_out_pool,
    pool,
)

EM_STEPS = 4
_CHUNK = 4096


@dataclass
class _FoldState:
    """One fold's parameters, and what they make of every training item."""

    fold: Fold
    heads: Tensor  # [heads, items, classes]
    local: Tensor  # from `Fold.local_outputs`
    posterior: Tensor  # [items, classes]
    outside: Tensor  # [items] true for the items that it may learn from


class Rounds:
    """Each round refits the cleaned sources to the last posterior, then the distribution's
    weights, the noise in the votes, and the posterior's weights.

    Each fold keeps its own posterior for every item: out of fold for its own items, and
    leave-one-out for the rest. Only the pooling weights are shared, so no label finds its way back
    to its own item.

    Any trusted item can train a head. But a weight says how sure to be, so it is fitted only to
    items that were chosen without regard to their true class:

    - `_representative` items are like the rest in content and class: random draws, and gold items.
      They fit the distribution's weights.
    - `_unbiased` items were chosen by their content and votes at most: random draws, and what the
      queue asked for. They fit the posterior's weights, which are conditional on both.
    """

    def __init__(
        self,
        points: Tensor,
        heads: Heads,
        near: Neighbours,
        labels: Labels,
        folds: Tensor,
        *,
        several_views: bool,
    ) -> None:
        self._several_views = several_views
        self._points, self._heads, self._folds = points, heads, folds
        self._near, self._closeness = near.rows, closeness(near)
        self._scatters = scatter_factors(points, folds, heads.count)
        shares = labels.shares()
        plain = heads.fit(0, shares)[2]
        self.confidence_scale = checks.confidence_scale(plain, labels)
        if self.confidence_scale.scale > 0:
            shares = checks.weighted_shares(labels)
        self._supplied, self._labels = labels, self.confidence_scale(labels)

        trusted, random = labels.trusted >= 0, checks.fair_sample(plain, labels)
        self._trusted = rows_of(trusted)
        self._representative = rows_of(random | (trusted & ~labels.voted))
        self._unbiased = thinned(rows_of(random | checks.fairly_queued(labels)))
        audited = torch.cat([self._representative, self._unbiased]).unique()
        self._unaudited_part = unaudited.fading(len(audited))

        self._states = []
        for fold, trusted_head in enumerate(heads.fit_on(self._trusted, shares[self._trusted])):
            noisy_head, outside = heads.fit(fold, shares), folds != fold
            stacked = zip(noisy_head, trusted_head, noisy_head, strict=True)
            weights, bias, outputs = map(torch.stack, stacked)
            top, noise = TopClasses.of(shares, outside), VoteNoise.unknown(labels)
            discriminant = Discriminant.fit(points, self._scatters[fold], shares * outside[:, None])
            parameters = Fold(weights, bias, top, top, discriminant, noise)
            local = self._local_outputs(parameters)
            self._states.append(_FoldState(parameters, outputs, local, shares, outside))
        self._combined_prior = prior_of(COMBINED)
        self.combined_weights = self._combined_prior.mean
        self.content_weights = torch.zeros(len(CONTENT))
        self._started = False

    @property
    def folds(self) -> list[Fold]:
        return [state.fold for state in self._states]

    def advance(self) -> None:
        if self._started:
            for fold, state in enumerate(self._states):
                self._clean(fold, state)
        self.content_weights = self._fit_content_weights()
        for state in self._states:
            self._refit_vote_noise(state)
        self.combined_weights = self._fit_combined_weights(self._combined_prior)
        self._started = True

    def draw_the_lines(self) -> float:
        """Shift the prior odds of a right label so that as many are flagged as `unaudited` counts.

        Returns the confidence below which an item's only vote is corrected.
        """
        is_late = self._recheck_confidences()
        labels, bayes = self._labels, self._combined_prior
        part = self._unaudited_part
        if not (labels.vote_count == 1).any() or part < 1e-3:
            return 0.5
        self.combined_weights = bayes.mean
        estimate = self.estimate()
        counts = counts_by(estimate.distribution, labels)
        if self.confidence_scale.scale > 0:
            # Those that passed late have no weight from EM, so they get twice as much here.
            weight = part * (1 + is_late) * confidence_weight(estimate.posterior, labels, counts)
            mean = bayes.mean + in_order(COMBINED, {"supplied_confidence": torch.tensor(weight)})
            bayes, self.combined_weights = replace(bayes, mean=mean), mean
            estimate = self.estimate()
        shift, correct_below = draw_lines(estimate.posterior, labels, counts, part)
        shifted = bayes.mean - in_order(COMBINED, {"vote_share": torch.tensor(shift)})
        self._combined_prior = replace(bayes, mean=shifted)
        self.combined_weights = self._fit_combined_weights(self._combined_prior)
        return correct_below

    def estimate(self) -> Estimate:
        """For the training items, each from its own fold."""

        def in_fold(number: int, rows: Tensor, labels: Labels) -> Estimate:
            state = self._states[number]
            content = self._evidence(state, rows, combined=False)
            return pooled(content, labels, state.fold, self.content_weights, self.combined_weights)

        return by_fold(len(self._states), self._folds, self._labels, in_fold)

    def audit(self) -> Audit:
        evidence, rows = self._out_of_fold(self._unbiased, combined=True)
        truth, folds = self._labels.trusted[rows], self._folds[rows]
        held_out = held_out_pool(
            evidence, truth, folds, self._combined_prior, self.combined_weights
        )
        return Audit(self._representative, rows, folds, held_out)

    def _recheck_confidences(self) -> bool:
        """Whether they pass only now, since the posterior sees more than the first head did."""
        if self.confidence_scale.scale > 0 or self._supplied.votes.confidence.isnan().all():
            return False
        log_posterior = self.estimate().posterior.clamp_min(1e-20).log()
        self.confidence_scale = checks.confidence_scale(log_posterior, self._supplied)
        if self.confidence_scale.scale > 0:
            self._labels = self.confidence_scale(self._supplied)
            self.combined_weights = self._fit_combined_weights(self._combined_prior)
        return bool(self.confidence_scale.scale > 0)

    def _clean(self, fold: int, state: _FoldState) -> None:
        """Refit the cleaned head, the neighbours and the discriminant to the latest posterior."""
        chunks = torch.arange(len(self._labels)).split(_CHUNK)
        evidence = (self._evidence(state, rows, combined=True) for rows in chunks)
        posterior = torch.cat([pool(part, self.combined_weights).exp() for part in evidence])
        state.posterior = with_trusted(posterior, self._labels.trusted)
        state.fold.weights[-1], state.fold.bias[-1], state.heads[-1] = self._heads.fit(
            fold, state.posterior
        )
        shares = state.posterior * state.outside[:, None]
        state.fold = replace(
            state.fold,
            cleaned_classes=TopClasses.of(state.posterior, state.outside),
            discriminant=Discriminant.fit(self._points, self._scatters[fold], shares),
        )
        state.local = self._local_outputs(state.fold)

    def _local_outputs(self, fold: Fold) -> Tensor:
        chunks = (slice(start, start + _CHUNK) for start in range(0, len(self._points), _CHUNK))
        parts = [
            fold.local_outputs(self._points[at], self._near[at], self._closeness[at])
            for at in chunks
        ]
        return torch.cat(parts, 1)

    def _evidence(self, state: _FoldState, rows: Tensor, *, combined: bool) -> Tensor:
        heads, local = state.heads.index_select(1, rows), state.local.index_select(1, rows)
        content = content_evidence(Outputs(heads, local, state.fold.prior))
        if not combined:
            return content
        labels = self._labels.take(rows)
        own = (state.posterior[rows] * state.outside[rows, None])[labels.votes.item]
        log_distribution = pool(content, self.content_weights)
        return combined_evidence(content, log_distribution, labels, state.fold, own)

    def _out_of_fold(self, rows: Tensor, *, combined: bool) -> tuple[Tensor, Tensor]:
        """The rows' evidence, each from its own fold, and the rows in that order."""
        parts = [(state, rows[~state.outside[rows]]) for state in self._states]
        evidence = [self._evidence(state, part, combined=combined) for state, part in parts]
        return torch.cat(evidence, 1), torch.cat([part for _, part in parts])

    def _fit_content_weights(self) -> Tensor:
        """Any trusted items can set the mix. The votes then set its scale, until there are enough
        representative items to set both."""
        labels, prior = self._labels, prior_of(CONTENT)
        sampled, rows = self._out_of_fold(thinned(torch.arange(len(labels))), combined=False)
        sampled_labels = labels.take(rows)

        def scaled(weights: Tensor) -> Tensor:
            return weights * checks.best_scale(torch.tensordot(weights, sampled, 1), sampled_labels)

        prior = replace(prior, mean=scaled(prior.mean))
        if self._several_views:
            # The priors' means were set on lone views. Among several, neighbours can be useless.
            # The votes can say so, but only weak content has no consistent errors to learn.
            mix = scaled(fit_nonnegative(sampled, sampled_labels.targets(), prior))
            weakness = unaudited.shrinkage(pool(sampled, prior.mean), sampled_labels)
            prior = replace(prior, mean=prior.mean.lerp(mix, weakness / (1 + weakness)))
        if not len(self._trusted):
            return prior.mean

        def fitted(trusted: Tensor) -> Tensor:
            evidence, rows = self._out_of_fold(thinned(trusted), combined=False)
            return fit_weights(evidence, labels.trusted[rows], prior)

        weights, part = fitted(self._representative), unaudited.fading(len(self._representative))
        return weights if part < 1e-3 else weights.lerp(scaled(fitted(self._trusted)), part)

    def _fit_combined_weights(self, prior: Prior) -> Tensor:
        if not len(self._unbiased):
            return prior.mean
        evidence, rows = self._out_of_fold(self._unbiased, combined=True)
        return fit_weights(evidence, self._labels.trusted[rows], prior)

    def _refit_vote_noise(self, state: _FoldState) -> None:
        rows = rows_of(state.outside)
        labels = self._labels.take(rows)
        votes, noise = labels.votes, state.fold.vote_noise
        evidence = (self._evidence(state, part, combined=False) for part in rows.split(_CHUNK))
        content = torch.cat([pool(part, self.content_weights) for part in evidence])
        posterior = state.posterior[rows]
        if not self._started:
            several = (labels.vote_count > 1)[:, None]
            posterior = with_trusted(
                (content + several * labels.counts()).softmax(1), labels.trusted
            )
        shrinkage = self._unaudited_part * unaudited.shrinkage(content, labels)
        # EM would drift away from a posterior that was fitted to an audit, so it takes one step.
        anchored = self._started and len(self._unbiased) > 0
        for _ in range(1 if anchored else EM_STEPS):
            noise, fitted_to = noise.refitted(votes, posterior, shrinkage), posterior
            each = noise.likelihood(votes, posterior[votes.item]).log()
            scores = content + sum_by(votes.item, each, len(rows))
            posterior = with_trusted(scores.softmax(1), labels.trusted)
        others = with_trusted((scores[votes.item] - each).softmax(1), labels.trusted[votes.item])
        noise = noise.with_best_strength(votes, fitted_to, others)
        state.fold = replace(state.fold, vote_noise=noise)
        state.posterior = state.posterior.index_copy(0, rows, fitted_to if anchored else posterior)
