"""Assembles the report."""

from typing import Any

import torch
from torch import Tensor

from labelsure.models.fitting import Trained, training_rows
from labelsure.models.labels import Labels, with_trusted
from labelsure.models.method import Fitted
from labelsure.models.options import FLAG_THRESHOLD, NetworkOptions
from labelsure.models.report import accuracy, annotators, calibration, geometry
from labelsure.models.report.intervals import error_rate
from labelsure.models.report.schema import ClassReport, Interval, OpinionReport, Report
from labelsure.models.scores import Scores, at_label
from labelsure.models.transition import smoothed, vote_table

_BINS = 20
_IN_SAMPLE = (
    "With one fold, the model scored the items that it trained on. Their confidences and the "
    "accuracy are flattering. Set `folds` to 2 or more, or use `auto`, to find wrong labels."
)
_ONLY_AUTO = "only the method `auto` takes second opinions"
_NO_SIGNAL = (
    "The content does not predict the labels well enough to check them, so it flags and corrects "
    "none of them. Check that the right columns were read, and that each class has enough items."
)


def build_report(trained: Trained, labels: Labels, ids: list[str]) -> Report:
    card, scores, fitted, features = (
        trained.model.card,
        trained.scores,
        trained.fitted,
        trained.features,
    )
    out_of_fold = not (isinstance(card.options, NetworkOptions) and card.options.folds == 1)
    doubt, held_out = _held_out_doubt(labels, scores, fitted)
    audit = labels.uniform_audit
    wrong, flagged = scores.label != labels.trusted, scores.confidence < FLAG_THRESHOLD
    # A model that has learned the audit's answers must not narrow the intervals.
    guide = doubt if held_out[audit].all() else torch.zeros_like(doubt)

    def noise_rate(among: Tensor) -> Interval:
        return error_rate(guide[among], wrong[among], labels.verified[among], audit[among])

    def class_report(label: int) -> ClassReport:
        among = scores.label == label
        return ClassReport(
            items=int(among.sum()),
            flagged=int(flagged[among].sum()),
            noise_rate=noise_rate(among) if among.any() else None,
            too_little_evidence=label in card.scarce_classes,
            content_predicts_labels=label not in card.unpredicted_classes,
        )

    tested, waiting = audit & held_out, int((labels.voted & ~audit).sum())
    calibrated, checked = calibration.assess(1 - doubt[tested], ~wrong[tested], waiting)
    if not out_of_fold:
        calibrated, checked.reason = False, _IN_SAMPLE
    has_signal = len(card.unpredicted_classes) < len(card.classes)
    warnings = list(fitted.warnings)
    if not out_of_fold:
        warnings.append(_IN_SAMPLE)
    if not has_signal:
        warnings.append(_NO_SIGNAL)
    opinions = {
        name: _opinion(hint, scores, fitted.unused_opinions.get(name, _ONLY_AUTO))
        for name, hint in features.hints.items()
    }
    warnings += [
        f"`{name}` is not used: {of.reason}." for name, of in opinions.items() if of.reason
    ]
    known = with_trusted(scores.posterior, labels.trusted)
    label_or_gold = torch.where(labels.voted, scores.label, labels.trusted)
    duplicates, outliers = geometry.survey(
        features.matrix, labels.keys, label_or_gold, ids, card.classes
    )
    network = card.options.network if isinstance(card.options, NetworkOptions) else "kernel"
    return Report(
        method=card.options.method,
        encoder=card.preprocessing.encoder or network,
        views=fitted.view_weights,
        opinions=opinions,
        classes=card.classes,
        items=len(labels),
        flagged=int(flagged.sum()),
        confidence_histogram=scores.confidence[labels.voted].histc(_BINS, 0, 1).long().tolist(),
        out_of_fold=out_of_fold,
        content_predicts_labels=has_signal,
        calibrated=calibrated,
        calibration=checked,
        noise_rate=noise_rate(labels.voted),
        per_class={name: class_report(label) for label, name in enumerate(card.classes)},
        transition=smoothed(vote_table(known, labels.votes), prior_votes=0.01).tolist(),
        accuracy=accuracy.assess(features, labels, scores.distribution.argmax(1), held_out),
        annotators=annotators.assess(known, labels, card.annotators, card.classes),
        conflicting_duplicates=duplicates,
        outliers=outliers,
        options=card.options.model_dump(),
        details=fitted.details,
        warnings=warnings,
    )


def _opinion(hint: Tensor, scores: Scores, reason: str | None) -> OpinionReport:
    has = hint.any(1)
    agrees = (hint.argmax(1) == scores.label)[has & (scores.label >= 0)]
    agreement = float(agrees.float().mean()) if len(agrees) else None
    return OpinionReport(items=int(has.sum()), agreement=agreement, used=not reason, reason=reason)


def _held_out_doubt(labels: Labels, scores: Scores, fitted: Fitted[Any]) -> tuple[Tensor, Tensor]:
    """Each label's chance of being wrong, and whether the model gave it without the answer."""
    doubt, training = 1 - at_label(scores.posterior, scores.label), training_rows(labels)
    if fitted.held_out:
        places, posterior = fitted.held_out
        doubt[training[places]] = 1 - at_label(posterior, scores.label[training[places]])
    held_out = torch.ones(len(labels), dtype=torch.bool)
    held_out[training] = ~torch.as_tensor(fitted.in_sample)
    return doubt, held_out
