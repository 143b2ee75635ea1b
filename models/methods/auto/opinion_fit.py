"""Checks a second opinion, and sets its weights.

Without trusted labels nothing can show whether it or our estimate is right, so a rule mixes the
two posteriors. An opinion counts for more as more of what it knows of the labels is new beside the
content, and as its classes' shares differ from the labels', which consistent errors cause and slips
do not. The rule's weights are the prior for a fit to the trusted items.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.method import Estimate
from labelsure.models.methods.auto import checks, unaudited
from labelsure.models.methods.auto.audit import Audit, counts_by, draw_lines
from labelsure.models.methods.auto.opinions import (
    Opinion,
    distribution_evidence,
    floored_log,
    judged,
    log_hint,
    posterior_evidence,
)
from labelsure.models.numerics.indexing import rows_of, thinned
from labelsure.models.numerics.pooling import Prior, fit_weights, held_out_pool, log_odds
from labelsure.models.predictability import OVERALL_Z, association
from labelsure.models.scores import at_label
from labelsure.models.transition import estimate_transition

FEWEST_ITEMS = 20
# The opinion's odds against ours are its novelty times (BASE + SHIFT * the shift in class shares).
BASE_ODDS, SHIFT_ODDS = 2.0, 40.0
# A bare class cannot say when it is unsure, so its odds are cut to this share.
BARE_CLASS_SHARE = 0.5
# The prior of the novelty, which a few hundred items measure poorly.
NOVELTY_MEAN, NOVELTY_SPREAD = 0.3, 0.25
# Wrong labels make an opinion look unsure. This is the most that it is sharpened to undo that.
MOST_SHARPENING = 2.5
_LEAST_ODDS = 0.05
_PRIOR_VOTES = 10
_FLAT = 9.0
_FAINT_Z, _TYPICAL_LOG_ODDS = 2.0, 1.5


class Unused(StrEnum):
    TOO_FEW = f"fewer than {FEWEST_ITEMS} labelled items have it, which is too few to check it"
    UNRELATED = "it agrees with the labels and the content no more than chance would"
    MEMORISED = (
        "it repeats the labels, as a model does on the items that it was trained on. Supply "
        "out-of-fold predictions, or another model's"
    )
    REDUNDANT = "it says nothing about the labels that was not known without it"


@dataclass(frozen=True)
class _Sample:
    """Labelled items that have the opinion."""

    said: Tensor  # from `log_hint`
    ours: Estimate
    labels: Labels

    @classmethod
    def of(cls, rows: Tensor, hint: Tensor, ours: Estimate, labels: Labels) -> "_Sample":
        estimate = Estimate(ours.distribution[rows], ours.posterior[rows])
        return cls(log_hint(hint[rows]), estimate, labels.take(rows))

    @property
    def is_bare(self) -> bool:
        """Whether it is always equally sure, as a bare class is."""
        top = self.said.amax(1)
        return bool(top.max() - top.min() < 1e-3)

    def predicts(self, classes: Tensor) -> bool:
        return association(self.said.exp(), torch.arange(len(classes)), classes)[0] >= OVERALL_Z

    def weights(
        self, classes: Tensor, *evidence: Tensor, first: tuple[float, float] | None = None
    ) -> Tensor:
        """Those of the evidence that best predict `classes`, beside the classes' shares.

        `first` is the mean and spread of the first weight's prior. The others' is flat.
        """
        shares = (classes.bincount(minlength=self.labels.classes) + 1.0).log()
        mean, spread = torch.zeros(len(evidence) + 1), torch.full((len(evidence) + 1,), _FLAT)
        if first:
            mean[0], spread[0] = first
        stacked = torch.stack([*evidence, shares.expand_as(self.said)])
        return fit_weights(stacked, classes, Prior(mean, spread))[:-1]


@dataclass(frozen=True)
class _Rule:
    """The posteriors' mix is ours ** `our_share` * (q ** `scale` * T) ** `its_share`."""

    our_share: float
    its_share: float
    scale: float
    transition: Tensor

    def prior(self) -> Prior:
        mean = [self.our_share, self.its_share * self.scale, self.its_share, 0.0]
        return Prior(torch.tensor(mean), torch.tensor([0.4, 0.6 * self.scale, 0.4, 1.0]))


def fit_opinion(
    hint: Tensor, ours: Estimate, labels: Labels, audit: Audit, correct_below: float
) -> tuple[Opinion, Audit] | Unused:
    """For the training items, with our own estimate and line for corrections. The audit comes back
    with the opinion in its held-out posteriors."""
    silent = ~hint.any(0)
    has = judged(hint, labels, silent)
    if (has & labels.voted).sum() < FEWEST_ITEMS:
        return Unused.TOO_FEW
    # The rule never sees a trusted label, so the audit can still test the result.
    untrusted = replace(labels, trusted=torch.full_like(labels.trusted, -1))
    sample = _Sample.of(thinned(rows_of(has & labels.voted)), hint, ours, untrusted)
    picked = _picked_by_suspicion(has, ours, labels)
    if _memorised(sample, picked=picked):
        return Unused.MEMORISED
    is_mixed = not picked and sample.predicts(sample.labels.observed)
    rule = _mixed(sample) if is_mixed else _multiplied(sample)
    if rule is None:
        return Unused.UNRELATED
    places = rows_of(has[audit.rows])
    if rule.its_share < _LEAST_ODDS and len(places) < FEWEST_ITEMS:
        return Unused.REDUNDANT

    prior = rule.prior()
    drawn = _Sample.of(thinned(audit.representative[has[audit.representative]]), hint, ours, labels)
    distribution_weights = fit_weights(
        distribution_evidence(drawn.ours.distribution, drawn.said),
        drawn.labels.trusted,
        Prior(prior.mean[:2], prior.spread[:2]),
    )
    opinion = Opinion(
        silent, rule.transition, distribution_weights, prior.mean, torch.tensor(correct_below)
    )
    if is_mixed:
        whole, part = _Sample.of(rows_of(has), hint, ours, labels), unaudited.fading(len(places))
        mixed = opinion(whole.ours, hint[has], whole.labels)
        counts = _counts(whole, mixed)
        shift, correct_below = draw_lines(mixed.posterior, whole.labels, counts, part)
        prior = replace(prior, mean=prior.mean - torch.tensor([0, 0, 0, shift]))
        opinion = replace(opinion, correct_below=torch.tensor(correct_below))

    rows = audit.rows[places]
    evidence = posterior_evidence(
        audit.posterior[places], log_hint(hint[rows]), rule.transition, labels.take(rows)
    )
    weights = fit_weights(evidence, labels.trusted[rows], prior)
    held_out = held_out_pool(evidence, labels.trusted[rows], audit.folds[places], prior, weights)
    audit = replace(audit, posterior=audit.posterior.index_copy(0, places, held_out))
    return replace(opinion, posterior_weights=weights), audit


def _counts(whole: _Sample, mixed: Estimate) -> unaudited.Counts:
    """The larger of the counts with the opinion and without it."""
    labels = whole.labels
    ours, both = (counts_by(one.distribution, labels) for one in (whole.ours, mixed))
    flagged = max(ours.flagged, both.flagged)
    if whole.is_bare:
        # Its own errors look just like slips, so it cannot add to the corrections.
        return unaudited.Counts(flagged, ours.corrected)
    # The counts take many disagreements for weak content, but here they may be consistent errors.
    doubted = at_label(mixed.posterior, labels.observed)[labels.vote_count == 1] < 0.5
    return unaudited.Counts(max(flagged, int(doubted.sum())), max(ours.corrected, both.corrected))


def _picked_by_suspicion(has: Tensor, ours: Estimate, labels: Labels) -> bool:
    """Whether the items that have the opinion differ from the rest in how much we doubt them."""
    rows = rows_of(labels.voted)
    odds = log_odds(floored_log(ours.posterior[rows]), labels.observed[rows])
    lean = checks.correlation_z(has[rows].float(), odds)
    # In a large dataset, a slight difference is significant too.
    gap = odds[has[rows]].mean() - odds.mean()
    return abs(lean) > OVERALL_Z and bool(gap.abs() > 0.3 * odds.std())


def _memorised(sample: _Sample, *, picked: bool) -> bool:
    """It hardly ever contradicts a label, or it backs the labels that are plainly slips, or it
    knows the labels so well that the content then speaks against the class that it favours."""
    label, distribution = sample.labels.observed, sample.ours.distribution
    agrees = sample.said.argmax(1) == label
    against = sample.said.amax(1) - sample.said.gather(1, label[:, None])[:, 0] > 1
    if agrees.float().mean() > 0.95 and against.float().mean() < 0.003:
        return True
    if picked:
        return False
    slips = unaudited.count(distribution, label, sample.labels.keys).corrected
    order = log_odds(floored_log(distribution), label).argsort()
    if slips >= 10 and agrees[order[:slips]].float().mean() > 0.6:
        return True
    doubted = order[: max(len(order) // 20, 10)]
    content, _ = sample.weights(label, floored_log(distribution), sample.said)
    (alone,) = sample.weights(label, floored_log(distribution))
    content_counts = association(distribution, torch.arange(len(label)), label)[0] > 3 * OVERALL_Z
    return content_counts and bool(agrees[doubted].float().mean() > 0.4 and content < -0.1 * alone)


def _mixed(sample: _Sample) -> _Rule | None:
    said, labels, label = sample.said, sample.labels, sample.labels.observed
    if (alone := float(sample.weights(label, said))) < 1e-3:
        return None
    prior = NOVELTY_MEAN * alone, NOVELTY_SPREAD * alone
    beside, _ = sample.weights(label, said, floored_log(sample.ours.distribution), first=prior)
    novelty = float((beside / alone).clamp(0, 1))
    scale = min(checks.best_scale(said, labels), MOST_SHARPENING * alone)
    tempered = (scale * said).log_softmax(1)
    shift = float((tempered.exp().mean(0) - labels.vote_shares().mean(0)).abs().sum() / 2)
    odds = novelty * (BASE_ODDS + SHIFT_ODDS * shift) * (BARE_CLASS_SHARE if sample.is_bare else 1)
    transition = estimate_transition(tempered, labels, 6, _PRIOR_VOTES * labels.classes)
    return _Rule(1 / (1 + odds), odds / (1 + odds), scale, transition)


def _multiplied(sample: _Sample) -> _Rule | None:
    """Where the labels cannot measure an opinion, our own answers do, and Bayes' rule adds it."""
    answers = (sample.ours.posterior.argmax(1), sample.ours.distribution.argmax(1))
    scales = [float(sample.weights(one, sample.said)) for one in answers if sample.predicts(one)]
    # Among doubted labels our answers are near chance, but the degree of doubt still tells.
    said, label = sample.said, sample.labels.observed
    ours = log_odds(floored_log(sample.ours.posterior), label)
    if checks.correlation_z(log_odds(said, label), ours) > _FAINT_Z:
        scales.append(_TYPICAL_LOG_ODDS / float(log_odds(said, label).abs().mean()))
    if max(scales, default=0) < 1e-3:
        return None
    classes = sample.labels.classes
    return _Rule(1.0, 1.0, max(scales), torch.full((classes, classes), 1 / classes))
