"""ILFC: instance-level forward correction (Berthon, Han, Niu, Liu and Sugiyama).

Each item has its own transition matrix, whose entry for the observed label comes from the
confidence supplied with that label. In the paper's symbols, `density_ratio` is beta,
`mean_diagonal` is mu and `error_routes` is alpha.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.errors import InvalidInput
from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.networks import Network, outputs
from labelsure.models.numerics.indexing import rows_of, sum_by
from labelsure.models.options import IlfcOptions
from labelsure.models.training.phase import Batch, Phase
from labelsure.models.training.trainer import Trainer, fold_trainers, in_sample
from labelsure.models.transition import FLOOR, forward_loss

DIAGONAL_RANGE = (0.001, 0.99)
RATIO_FLOOR = 0.5
ANCHOR_SHARE = 0.1


def density_ratio(noisy: Tensor, clean: Tensor) -> Tensor:
    """[rows]: P(observed label | x) under the naive network over the same under the classifier.

    Both are floored, because dividing by the network's own output is otherwise unstable.
    """
    return noisy.clamp_min(RATIO_FLOOR) / clean.clamp_min(RATIO_FLOOR)


def diagonal(confidence: Tensor, ratio: Tensor | float) -> Tensor:
    """Eq. 3, [rows]. The product can exceed 1, so it is clamped."""
    return (confidence * ratio).clamp(*DIAGONAL_RANGE)


def mean_diagonal(diagonals: Tensor, observed: Tensor, classes: int) -> Tensor:
    """Eq. 4 and 6, [classes], ignoring NaN. A class with no row takes the overall mean."""
    known = ~diagonals.isnan()
    totals = sum_by(observed[known], diagonals[known], classes)
    means = totals / observed[known].bincount(minlength=classes)
    return means.nan_to_num(float(diagonals.nanmean().nan_to_num(DIAGONAL_RANGE[1])))


def error_routes(noisy_probabilities: Tensor, anchor_classes: Tensor) -> Tensor:
    """Eq. 7, [true, observed]: where a class's errors go. Unlike the paper's, rows sum to 1."""
    totals = sum_by(anchor_classes, noisy_probabilities, noisy_probabilities.shape[1])
    routes = (totals + FLOOR).fill_diagonal_(0)
    return routes / routes.sum(1, keepdim=True)


def observed_column(observed: Tensor, diagonals: Tensor, means: Tensor, routes: Tensor) -> Tensor:
    """Eq. 5, [rows, true]: the one column of each row's matrix that its loss needs.

    It is not a distribution. A row with no diagonal (NaN) takes its class's mean.
    """
    column = routes.T[observed] * (1 - means)
    own = torch.where(diagonals.isnan(), means[observed], diagonals)
    return column.scatter(1, observed[:, None], own[:, None]).clamp_min(FLOOR)


def anchors(labels: Labels, confidence: Tensor) -> Tensor:
    """A class's trusted rows or, if it has none, the most confident of its labelled rows."""
    targets, chosen = labels.targets(), []
    for label in targets.unique().tolist():
        rows = rows_of(targets == label)
        trusted = rows[labels.trusted[rows] >= 0]
        surest = confidence[rows].nan_to_num(0).argsort(descending=True, stable=True)
        chosen.append(
            trusted if len(trusted) else rows[surest[: int(ANCHOR_SHARE * len(rows)) + 1]]
        )
    return torch.cat(chosen)


@dataclass(frozen=True)
class Ilfc:
    classifier: Network
    means: Tensor
    routes: Tensor


def train(trainer: Trainer, options: IlfcOptions) -> Ilfc:
    """Algorithm 1, with the ratio updated once an epoch. Trusted rows use plain cross-entropy."""
    labels, device = trainer.labels, trainer.device
    trusted, targets = labels.trusted >= 0, labels.targets()
    confidence = labels.supplied_confidence().masked_fill(trusted, torch.nan)

    naive = trainer.train(
        Phase("training the naive classifier", rows_of(labels.voted), targets=labels.observed)
    )
    noisy = trainer.outputs(naive).softmax(1)
    anchor_rows = anchors(labels, confidence)
    routes = error_routes(noisy[anchor_rows], targets[anchor_rows])
    means = torch.zeros(labels.classes)
    columns = torch.zeros(len(labels), labels.classes, device=device)

    def update_columns(network: Network, done: float) -> None:
        ratio: Tensor | float = 1.0
        if options.density_ratio == "floored" and done >= options.warm_up_share and done > 0:
            clean = trainer.outputs(network).softmax(1)
            ratio = density_ratio(noisy, clean).gather(1, targets[:, None])[:, 0]
        diagonals = diagonal(confidence, ratio)
        means[:] = mean_diagonal(diagonals, targets, labels.classes)
        uncertain = observed_column(targets, diagonals, means, routes)
        columns[:] = torch.where(trusted[:, None], labels.shares().clamp_min(FLOOR), uncertain)

    def loss(batch: Batch) -> Tensor:
        return forward_loss(batch.logits, columns[batch.rows]).mean()

    rows, kept = torch.arange(len(labels)), {"means": means, "routes": routes, "columns": columns}
    phase = Phase("training the classifier", rows, loss, kept=kept, before_epoch=update_columns)
    return Ilfc(trainer.train(phase), means, routes)


def require_confidences(labels: Labels, _class_names: list[str]) -> None:
    if labels.votes.confidence.isnan().all():
        raise InvalidInput(
            "ILFC needs a confidence with each label, and the dataset has none. "
            "Add an `annotator_confidence` column, from 0 to 1, or use the method `auto`."
        )


def fit(task: Task, options: IlfcOptions) -> Fitted[list[Ilfc]]:
    labels = task.labels
    supplied = labels.votes.confidence[~labels.votes.confidence.isnan()]
    warnings = []
    if supplied.min() == supplied.max():
        warnings.append("Every supplied confidence is the same, so ILFC has nothing to go on.")
    if missing := len(labels.votes) - len(supplied):
        warnings.append(f"{missing} labels have no confidence, and take their class's mean.")
    folds = [train(trainer, options) for _, trainer in fold_trainers(task, options, phases=2)]
    anchored = set(labels.trusted.tolist())
    sources = {
        name: "trusted" if label in anchored else "most confident"
        for label, name in enumerate(task.class_names)
    }
    return Fitted(
        folds,
        details={"anchors": sources},
        warnings=warnings,
        in_sample=in_sample(task, options),
        encoder=folds[0].classifier.encoder,
    )


def estimate(folds: list[Ilfc], examples: Examples, labels: Labels) -> Estimate:
    def in_fold(fold: int, rows: Tensor, own_labels: Labels) -> Estimate:
        ilfc, votes = folds[fold], own_labels.votes
        log_distribution = outputs(ilfc.classifier, examples.matrix, rows).log_softmax(1)
        columns = observed_column(
            votes.label, diagonal(votes.confidence, 1), ilfc.means, ilfc.routes
        )
        likelihood = sum_by(votes.item, columns.log(), len(rows))
        return Estimate(log_distribution.exp(), (log_distribution + likelihood).softmax(1))

    return by_fold(len(folds), examples.group, labels, in_fold)


METHOD = Method(list[Ilfc], fit, estimate, require_confidences)
