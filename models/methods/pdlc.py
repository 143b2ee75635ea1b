"""PDLC: purified data based loss correction (Liu, Xu, Zhang and Geng).

GLC, in which the labels that LDCE is confident of are also partly taken at their word. It trains
LDCE's network, GLC's and the classifier.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.methods import glc, ldce
from labelsure.models.options import PdlcOptions
from labelsure.models.training.trainer import Trainer, fold_trainers, in_sample


def plain_share(trusted: Tensor, purified: Tensor, purified_weight: float) -> Tensor:
    """[rows]: cross-entropy's share of the loss in Eq. 12 (trusted), 13 (purified) and 14."""
    return torch.where(trusted, 1.0, torch.where(purified, purified_weight, 0.0))


@dataclass(frozen=True)
class Pdlc:
    estimator: ldce.Estimator
    corrected: glc.Glc


def train(trainer: Trainer, options: PdlcOptions) -> tuple[Pdlc, Tensor]:
    estimator, confidence = ldce.train_estimator(trainer, options)
    purified = confidence >= options.purity_threshold
    share = plain_share(trainer.labels.trusted >= 0, purified, options.purified_weight)
    corrected = glc.train_corrected(trainer, glc.measure_transition(trainer), share)
    return Pdlc(estimator, corrected), confidence


def fit(task: Task, options: PdlcOptions) -> Fitted[list[Pdlc]]:
    folds, confidences = [], []
    trainers = fold_trainers(task, options, phases=3, keep_trusted=ldce.TRUSTED_PER_CLASS)
    for rows, trainer in trainers:
        fold, confidence = train(trainer, options)
        folds.append(fold)
        confidences.append((rows, confidence))
    return Fitted(
        folds,
        details=glc.trusted_counts(task),
        ldce_confidence=ldce.mean_over_folds(len(task.labels), confidences),
        in_sample=in_sample(task, options, ldce.TRUSTED_PER_CLASS),
        encoder=folds[0].corrected.classifier.encoder,
    )


def estimate(folds: list[Pdlc], examples: Examples, labels: Labels) -> Estimate:
    def in_fold(fold: int, rows: Tensor, own_labels: Labels) -> Estimate:
        return replace(
            folds[fold].corrected.estimate(examples.matrix, rows, own_labels),
            ldce_distribution=folds[fold].estimator.log_distribution(examples.matrix, rows).exp(),
        )

    return by_fold(len(folds), examples.group, labels, in_fold)


METHOD = Method(list[Pdlc], fit, estimate, ldce.METHOD.check)
