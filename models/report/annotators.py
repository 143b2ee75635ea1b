"""Each annotator's record: measured by the audit, and suspected by the model."""

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.numerics.indexing import sum_by
from labelsure.models.options import FLAG_THRESHOLD
from labelsure.models.report.intervals import complement, error_rate
from labelsure.models.report.schema import AnnotatorReport, Confusion

TYPICAL_CONFUSIONS = 3
# Pseudo-counts at the overall error rate, so that one unlucky vote does not top the list.
PRIOR_VOTES = 10


def assess(
    posterior: Tensor, labels: Labels, names: list[str], classes: list[str]
) -> list[AnnotatorReport]:
    """The most suspect first. `posterior` is certain for the trusted items."""
    votes = labels.votes
    doubt = 1 - posterior[votes.item, votes.label]
    wrong = labels.trusted[votes.item] != votes.label
    verified, drawn = labels.verified[votes.item], labels.uniform_audit[votes.item]
    order = votes.annotator.argsort(stable=True)
    _, *own_votes = order.split((votes.annotator + 1).bincount(minlength=len(names) + 1).tolist())
    ranked, usual_doubt = [], float(doubt.mean())
    for name, rows in zip(names, own_votes, strict=True):
        if not len(rows):
            # All of this annotator's items were discarded.
            continue
        errors = error_rate(torch.zeros(len(rows)), wrong[rows], verified[rows], drawn[rows])
        report = AnnotatorReport(
            annotator=name,
            votes=len(rows),
            flagged=int((1 - doubt[rows] < FLAG_THRESHOLD).sum()),
            accuracy=complement(errors),
            confusions=_confusions(posterior[votes.item[rows]], votes.label[rows], classes),
        )
        expected = float(doubt[rows].sum()) + PRIOR_VOTES * usual_doubt
        ranked.append((expected / (len(rows) + PRIOR_VOTES), report))
    return [report for _, report in sorted(ranked, key=lambda entry: -entry[0])]


def _confusions(posterior: Tensor, label: Tensor, classes: list[str]) -> list[Confusion]:
    observed, at = label.unique(return_inverse=True)
    errors = sum_by(at, posterior, len(observed)).scatter(1, observed[:, None], 0).flatten()
    counts, cells = errors.topk(min(TYPICAL_CONFUSIONS, len(errors)))
    return [
        Confusion(
            true=classes[cell % len(classes)],
            observed=classes[observed[cell // len(classes)]],
            votes=round(count, 1),
        )
        for count, cell in zip(counts.tolist(), cells.tolist(), strict=True)
        if count >= 0.5
    ]
