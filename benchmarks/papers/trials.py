"""Trains one method on one noisy set, and tests it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from benchmarks.noise import Classes
from benchmarks.papers.baselines import BASELINES, co_teaching
from benchmarks.papers.cifar import Split
from labelsure.models.examples import Examples
from labelsure.models.labels import Labels, Votes
from labelsure.models.method import Task
from labelsure.models.methods import method_named
from labelsure.models.networks import outputs
from labelsure.models.options import METHODS, parse_options
from labelsure.models.progress import silent
from labelsure.models.training.trainer import Trainer


def to_labels(
    given: Classes, classes: int, trusted: Classes | None = None, confidence: Any = np.nan
) -> Labels:
    """One vote an item, and none where `given` is -1."""
    label, item = torch.tensor(given), torch.arange(len(given))
    nobody = torch.full_like(label, -1)
    supplied = torch.zeros(len(given)) + torch.tensor(confidence).float()
    votes = Votes(item, label, nobody, supplied).where(label >= 0)
    verified = nobody if trusted is None else torch.tensor(trusted)
    return Labels(classes, 0, item, votes, verified, torch.zeros(len(given), dtype=torch.bool))


@dataclass(frozen=True)
class Trial:
    train: Split
    test: Split
    labels: Labels
    # The paper's own method, whose settings the baselines share.
    paper: str
    settings: dict[str, Any]

    def run(self, name: str) -> dict[str, float]:
        """Percentages: the test accuracy and, if the method purifies, how well it does."""
        inputs, test = torch.tensor(self.train.inputs), torch.tensor(self.test.inputs)
        rows, classes = torch.arange(len(inputs)), self.labels.classes
        examples, names = (
            Examples(self.labels.keys, {"image": inputs}),
            list(map(str, range(classes))),
        )
        task = Task(examples, rows, examples.group, self.labels, names, silent)
        options = parse_options({"method": self.paper, "folds": 1} | self.settings)
        right = self.labels.targets().numpy() == self.train.truth
        figures = {}
        if name in METHODS:
            fitted = method_named(name).fit(task, options)
            unlabelled = to_labels(np.full(len(test), -1), classes)
            unseen = Examples(unlabelled.keys, {"image": test})
            scores = method_named(name).estimate(fitted.learned, unseen, unlabelled).distribution
            if fitted.ldce_confidence is not None:
                purified = (fitted.ldce_confidence >= options.purity_threshold).numpy()
                found = (purified & right).sum()
                figures["purity"] = found / max(purified.sum(), 1)
                figures["kept"] = found / (right & (self.labels.trusted < 0).numpy()).sum()
        elif name == "co-teaching":
            scores = outputs(co_teaching(Trainer(task, options, rows), 1 - right.mean()), test)
        else:
            scores = outputs(BASELINES[name](Trainer(task, options, rows)), test)
        figures = {name: (scores.argmax(1).numpy() == self.test.truth).mean()} | figures
        return {key: 100 * value for key, value in figures.items()}
