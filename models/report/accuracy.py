"""How often the model's prediction is right, beside a plain linear classifier's."""

import torch
from torch import Tensor

from labelsure.models.examples import Examples, folds_of
from labelsure.models.fitting import training_rows
from labelsure.models.labels import Labels
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.numerics.ridge import FoldedRidge
from labelsure.models.report.schema import Accuracy

# Fewer items than this say less than a larger, less reliable set does.
FEWEST_MEASURED = 30
_BASELINE_FOLDS = 5
_BASELINE_ITEMS = 100_000


def assess(examples: Examples, labels: Labels, prediction: Tensor, held_out: Tensor) -> Accuracy:
    """Against the best stand-in for the truth among the items that are `held_out` [items].

    Items that the queue or the user picked are left out: they are the hardest ones.
    """
    gold = (labels.trusted >= 0) & ~labels.voted
    labelled = labels.voted | gold
    choices = {
        "trusted labels": held_out & (labels.uniform_audit | gold),
        "evaluation labels": labels.evaluation & labelled,
        "the labels as given, some of them wrong": held_out & labelled,
    }
    enough = min(FEWEST_MEASURED, int(labelled.sum()) // 2) or 1
    usable = [(name, among) for name, among in choices.items() if among.sum() >= enough]
    measured_on, among = usable[0] if usable else ("the items that it trained on", labelled)
    rows = rows_of(among)
    truth = labels.targets()[rows]
    return Accuracy(
        measured_on=measured_on,
        items=len(rows),
        model=float((prediction[rows] == truth).float().mean()),
        baseline=float((_plain_predictions(examples, labels, rows) == truth).float().mean()),
    )


def _plain_predictions(examples: Examples, labels: Labels, rows: Tensor) -> Tensor:
    inputs, folds = examples.matrix, folds_of(examples.group, _BASELINE_FOLDS)
    training = training_rows(labels)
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
