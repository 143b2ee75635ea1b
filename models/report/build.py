"""Assembles the report."""

from typing import Any

import torch
from torch import Tensor

from labelsure.models.labels import Labels, rows_of, with_trusted
from labelsure.models.method import Fitted
from labelsure.models.model import Card, training_rows
from labelsure.models.options import FLAG_THRESHOLD, NetworkOptions
from labelsure.models.report import annotators, calibration, geometry
from labelsure.models.report.intervals import audited_rate, unaudited_rate, within_known
from labelsure.models.report.schema import Accuracy, ClassReport, Interval, Report
from labelsure.models.ridge import FoldedRidge
from labelsure.models.scores import Scores, at_label
from labelsure.models.transition import smoothed, vote_table

_BASELINE_FOLDS = 5
_BASELINE_ITEMS = 100_000
_BINS = 20
# With fewer audited items, one surprise among them would swing a class's estimate wildly.
_FEWEST_TO_CORRECT = 20
_IN_SAMPLE = (
    "With one fold, the model scored the items that it trained on. Their confidences and the "
    "accuracy are flattering. Set `folds` to 2 or more, or use `auto`, to find wrong labels."
)


def build_report(
    card: Card, inputs: Tensor, labels: Labels, scores: Scores, fitted: Fitted[Any], ids: list[str]
) -> Report:
    doubt = 1 - at_label(scores.posterior, scores.label)
    if fitted.held_out:
        places, held_out = fitted.held_out
        rows = training_rows(labels)[places]
        doubt[rows] = 1 - at_label(held_out, scores.label[rows])
    audit = labels.audited & labels.random_audit
    wrong, flagged = scores.label != labels.trusted, scores.confidence < FLAG_THRESHOLD
    prediction = scores.distribution.argmax(1)
    out_of_fold = not (isinstance(card.options, NetworkOptions) and card.options.folds == 1)

    def noise_rate(among: Tensor) -> Interval:
        if not among.any():
            return Interval(estimate=0, low=0, high=0)
        if (among & audit).any():
            # A model that has learned the audit's answers must not narrow the interval.
            guide = doubt if out_of_fold else torch.zeros_like(doubt)
            rate = audited_rate(guide[among], guide[among & audit], wrong[among & audit])
            if (among & audit).sum() < _FEWEST_TO_CORRECT:
                rate.estimate = min(max(float(doubt[among].mean()), rate.low), rate.high)
        else:
            rate = unaudited_rate(1 - scores.confidence[among], (prediction != scores.label)[among])
        return within_known(rate, wrong[among & labels.audited], int(among.sum()))

    def class_report(label: int) -> ClassReport:
        among = scores.label == label
        return ClassReport(
            items=int(among.sum()),
            flagged=int(flagged[among].sum()),
            noise_rate=noise_rate(among) if among.any() else None,
            too_little_evidence=label in card.scarce_classes,
        )

    checked = calibration.assess(1 - doubt[audit], ~wrong[audit], int(labels.voted.sum()))
    if not out_of_fold:
        checked.reason = _IN_SAMPLE
    agrees = checked.audited >= calibration.FEWEST_AUDITED and not checked.reviews_needed
    known = with_trusted(scores.posterior, labels.trusted)
    label_or_gold = torch.where(labels.voted, scores.label, labels.trusted)
    duplicates, outliers = geometry.survey(inputs, labels.keys, label_or_gold, ids, card.classes)
    network = card.options.network if isinstance(card.options, NetworkOptions) else "kernel"
    return Report(
        method=card.options.method,
        encoder=card.preprocessing.encoder or network,
        classes=card.classes,
        items=len(labels),
        flagged=int(flagged.sum()),
        confidence_histogram=scores.confidence[labels.voted].histc(_BINS, 0, 1).long().tolist(),
        out_of_fold=out_of_fold,
        calibrated=agrees and out_of_fold,
        calibration=checked,
        noise_rate=noise_rate(labels.voted),
        per_class={name: class_report(label) for label, name in enumerate(card.classes)},
        transition=smoothed(vote_table(known, labels.votes), prior_votes=0.01).tolist(),
        accuracy=_accuracy(inputs, labels, prediction),
        annotators=annotators.assess(known, labels.votes, card.annotators, card.classes),
        conflicting_duplicates=duplicates,
        outliers=outliers,
        options=card.options.model_dump(),
        details=fitted.details,
        warnings=fitted.warnings + ([] if out_of_fold else [_IN_SAMPLE]),
    )


def _accuracy(inputs: Tensor, labels: Labels, prediction: Tensor) -> Accuracy:
    """Held-out accuracy, against the best stand-in for the truth that the dataset has."""
    choices = {
        "trusted labels": labels.trusted >= 0,
        "evaluation labels": labels.evaluation & labels.voted,
        "the labels as given, some of them wrong": labels.voted,
    }
    measured_on, among = next((name, mask) for name, mask in choices.items() if mask.any())
    rows = rows_of(among)
    truth = labels.targets()[rows]
    return Accuracy(
        measured_on=measured_on,
        items=len(rows),
        model=float((prediction[rows] == truth).float().mean()),
        baseline=float((_plain_predictions(inputs, labels, rows) == truth).float().mean()),
    )


def _plain_predictions(inputs: Tensor, labels: Labels, rows: Tensor) -> Tensor:
    training, folds = training_rows(labels), labels.folds(_BASELINE_FOLDS)
    training = training[:: len(training) // _BASELINE_ITEMS + 1]
    design = inputs[training]
    centre = design.mean(0)
    spread = design.sub_(centre).norm() ** 2 / len(design)
    span = None
    if design.shape[1] > len(design):
        # Wide data spans no more dimensions than it has rows.
        span, triangle = torch.linalg.qr(design.T)
        design = triangle.T
    ridge = FoldedRidge(design, folds[training], _BASELINE_FOLDS, max(float(spread), 1e-6))
    targets, predictions = labels.take(training).shares(), torch.empty_like(rows)
    for fold in range(_BASELINE_FOLDS):
        weights, bias = ridge.fit(fold, targets)
        weights = weights if span is None else span @ weights
        for part in rows_of(folds[rows] == fold).split(_BASELINE_ITEMS // 10):
            predictions[part] = ((inputs[rows[part]] - centre) @ weights + bias).argmax(1)
    return predictions
