"""GLC: gold loss correction (Hendrycks, Mazeika, Wilson and Gimpel).

Forward correction, with a transition matrix that is measured on the trusted items. Equation
numbers are those of the PDLC paper, which builds on it.
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold, require_trusted
from labelsure.models.networks import Network, outputs
from labelsure.models.numerics.indexing import rows_of, sum_by
from labelsure.models.options import GlcOptions
from labelsure.models.training.phase import Batch, Phase
from labelsure.models.training.trainer import Trainer, fold_trainers, in_sample
from labelsure.models.transition import bayes, forward_loss, normalise_rows


def glc_transition(noisy_probabilities: Tensor, truth: Tensor) -> Tensor:
    """[true, observed]: row i is the noisy network's mean softmax over trusted items of class i."""
    return normalise_rows(sum_by(truth, noisy_probabilities, noisy_probabilities.shape[1]))


def correction_loss(logits: Tensor, observed: Tensor, transition: Tensor) -> Tensor:
    """Eq. 10, [rows]."""
    return forward_loss(logits, transition.T[observed])


def objective(logits: Tensor, targets: Tensor, transition: Tensor, share: Tensor) -> Tensor:
    """Eq. 11 to 15, as one mix for each row. `share` [rows] is plain cross-entropy's part."""
    plain = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    return (share * plain + (1 - share) * correction_loss(logits, targets, transition)).mean()


@dataclass(frozen=True)
class Glc:
    transition: Tensor
    classifier: Network

    def estimate(self, inputs: Tensor, rows: Tensor, labels: Labels) -> Estimate:
        log_distribution = outputs(self.classifier, inputs, rows).log_softmax(1)
        return Estimate(log_distribution.exp(), bayes(log_distribution, self.transition, labels))


def measure_transition(trainer: Trainer) -> Tensor:
    truth = trainer.labels.trusted
    noisy = trainer.train(Phase("estimating the transition matrix", rows_of(truth < 0)))
    return glc_transition(trainer.outputs(noisy, rows_of(truth >= 0)).softmax(1), truth[truth >= 0])


def train_corrected(trainer: Trainer, transition: Tensor, share: Tensor) -> Glc:
    transition, share = transition.to(trainer.device), share.to(trainer.device)

    def loss(batch: Batch) -> Tensor:
        return objective(batch.logits, batch.targets, transition, share[batch.rows])

    kept = {"transition": transition, "share": share}
    phase = Phase("training the classifier", torch.arange(len(share)), loss, kept=kept)
    classifier = trainer.train(phase)
    return Glc(transition.cpu(), classifier)


def trusted_counts(task: Task) -> dict[str, dict[str, int]]:
    """The evidence behind each row of the matrix."""
    truth = task.labels.trusted
    counts = truth[truth >= 0].bincount(minlength=task.labels.classes).tolist()
    return {"trusted_per_class": dict(zip(task.class_names, counts, strict=True))}


def fit(task: Task, options: GlcOptions) -> Fitted[list[Glc]]:
    folds = [
        train_corrected(trainer, measure_transition(trainer), (trainer.labels.trusted >= 0).float())
        for _, trainer in fold_trainers(task, options, phases=2, keep_trusted=1)
    ]
    return Fitted(
        folds,
        details=trusted_counts(task),
        in_sample=in_sample(task, options, keep_trusted=1),
        encoder=folds[0].classifier.encoder,
    )


def estimate(folds: list[Glc], examples: Examples, labels: Labels) -> Estimate:
    return by_fold(
        len(folds),
        examples.group,
        labels,
        lambda fold, rows, own: folds[fold].estimate(examples.matrix, rows, own),
    )


METHOD = Method(list[Glc], fit, estimate, partial(require_trusted, per_class=1))
