"""PDLC: purified data based loss correction (Liu, Xu, Zhang and Geng).

Forward correction with GLC's matrix (Hendrycks et al.), in which the labels that LDCE is confident
of are also partly taken at their word. It trains LDCE's network, GLC's and the classifier.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.labels import Labels, rows_of
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.methods import ldce
from labelsure.models.networks import Network, outputs
from labelsure.models.options import PdlcOptions
from labelsure.models.trainer import Trainer, fold_trainers
from labelsure.models.transition import bayes, forward_loss, normalise_rows, sum_by


def glc_transition(noisy_probabilities: Tensor, truth: Tensor) -> Tensor:
    """[true, observed]: row i is the noisy network's mean softmax over trusted items of class i."""
    return normalise_rows(sum_by(truth, noisy_probabilities, noisy_probabilities.shape[1]))


def correction_loss(logits: Tensor, observed: Tensor, transition: Tensor) -> Tensor:
    """Eq. 10, [rows]."""
    return forward_loss(logits, transition.T[observed])


def plain_share(trusted: Tensor, purified: Tensor, purified_weight: float) -> Tensor:
    """[rows]: cross-entropy's share of the loss in Eq. 12 (trusted), 13 (purified) and 14."""
    return torch.where(trusted, 1.0, torch.where(purified, purified_weight, 0.0))


def objective(logits: Tensor, targets: Tensor, transition: Tensor, share: Tensor) -> Tensor:
    """Eq. 11 to 15, as one mix for each row. With no purified row it is GLC's loss."""
    plain = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    return (share * plain + (1 - share) * correction_loss(logits, targets, transition)).mean()


@dataclass(frozen=True)
class Pdlc:
    estimator: ldce.Estimator
    transition: Tensor
    classifier: Network


def train(trainer: Trainer, options: PdlcOptions) -> tuple[Pdlc, Tensor]:
    labels, device = trainer.labels, trainer.device
    trusted = labels.trusted >= 0
    estimator, confidence = ldce.train_estimator(trainer, options)

    noisy = trainer.train_plain("estimating the transition matrix", rows_of(~trusted))
    probabilities = outputs(noisy, trainer.inputs[trusted]).softmax(1)
    transition = glc_transition(probabilities, labels.trusted[trusted])

    purified = confidence >= options.purity_threshold
    share = plain_share(trusted, purified, options.purified_weight).to(device)
    targets, matrix = labels.targets().to(device), transition.to(device)

    def loss(network: Network, batch: Tensor) -> Tensor:
        return objective(network(trainer.batch(batch)), targets[batch], matrix, share[batch])

    classifier = trainer.train("training the classifier", torch.arange(len(labels)), loss)
    return Pdlc(estimator, transition, classifier), confidence


def fit(task: Task, options: PdlcOptions) -> Fitted[list[Pdlc]]:
    folds, confidences = [], []
    trainers = fold_trainers(task, options, phases=3, keep_trusted=ldce.TRUSTED_PER_CLASS)
    for rows, trainer in trainers:
        fold, confidence = train(trainer, options)
        folds.append(fold)
        confidences.append((rows, confidence))
    truth = task.labels.trusted
    counts = truth[truth >= 0].bincount(minlength=task.labels.classes).tolist()
    return Fitted(
        folds,
        details={"trusted_per_class": dict(zip(task.class_names, counts, strict=True))},
        ldce_confidence=ldce.mean_over_folds(len(task.labels), confidences),
    )


def estimate(folds: list[Pdlc], inputs: Tensor, labels: Labels) -> Estimate:
    def in_fold(fold: int, rows: Tensor, own_labels: Labels) -> Estimate:
        log_distribution = outputs(folds[fold].classifier, inputs[rows]).log_softmax(1)
        return Estimate(
            log_distribution.exp(),
            bayes(log_distribution, folds[fold].transition, own_labels),
            folds[fold].estimator.log_distribution(inputs[rows]).exp(),
        )

    return by_fold(len(folds), labels, in_fold)


METHOD = Method(list[Pdlc], fit, estimate, ldce.require_trusted)
