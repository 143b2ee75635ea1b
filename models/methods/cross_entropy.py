"""Plain cross-entropy, as a baseline. It takes every label at its word, and models no noise."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.networks import Network, outputs
from labelsure.models.options import CrossEntropyOptions
from labelsure.models.training.phase import Phase
from labelsure.models.training.trainer import fold_trainers, in_sample


@dataclass(frozen=True)
class Plain:
    classifier: Network


def fit(task: Task, options: CrossEntropyOptions) -> Fitted[list[Plain]]:
    folds = [
        Plain(trainer.train(Phase("training the classifier", torch.arange(len(rows)))))
        for rows, trainer in fold_trainers(task, options, phases=1)
    ]
    return Fitted(folds, in_sample=in_sample(task, options), encoder=folds[0].classifier.encoder)


def estimate(folds: list[Plain], examples: Examples, labels: Labels) -> Estimate:
    def in_fold(fold: int, rows: Tensor, _labels: Labels) -> Estimate:
        distribution = outputs(folds[fold].classifier, examples.matrix, rows).softmax(1)
        return Estimate(distribution, distribution)

    return by_fold(len(folds), examples.group, labels, in_fold)


METHOD = Method(list[Plain], fit, estimate)
