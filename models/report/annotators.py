"""Each annotator's reliability. Votes are judged by the posterior, so nobody need overlap."""

from torch import Tensor

from labelsure.models.labels import Votes
from labelsure.models.report.intervals import wilson
from labelsure.models.report.schema import AnnotatorReport, Confusion
from labelsure.models.transition import sum_by

TYPICAL_CONFUSIONS = 3


def assess(
    posterior: Tensor, votes: Votes, names: list[str], classes: list[str]
) -> list[AnnotatorReport]:
    """Least accurate first."""
    order = votes.annotator.argsort(stable=True)
    _, *own_votes = order.split((votes.annotator + 1).bincount(minlength=len(names) + 1).tolist())
    reports = []
    for name, rows in zip(names, own_votes, strict=True):
        if not len(rows):
            # All of this annotator's items were discarded.
            continue
        observed, at = votes.label[rows].unique(return_inverse=True)
        table = sum_by(at, posterior[votes.item[rows]], len(observed))
        right = float(table.gather(1, observed[:, None]).sum())
        errors = table.scatter(1, observed[:, None], 0).flatten()
        counts, cells = errors.topk(min(TYPICAL_CONFUSIONS, len(errors)))
        confusions = [
            Confusion(
                true=classes[cell % len(classes)],
                observed=classes[observed[cell // len(classes)]],
                votes=round(count, 1),
            )
            for count, cell in zip(counts.tolist(), cells.tolist(), strict=True)
            if count >= 0.5
        ]
        accuracy = wilson(min(right / len(rows), 1), len(rows))
        reports.append(
            AnnotatorReport(
                annotator=name, votes=len(rows), accuracy=accuracy, confusions=confusions
            )
        )
    return sorted(reports, key=lambda report: report.accuracy.estimate)
