"""The training loop that the papers' methods share, and its repetition over folds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.errors import InvalidInput
from labelsure.models.labels import Labels, rows_of
from labelsure.models.method import Task
from labelsure.models.networks import NETWORKS, Network
from labelsure.models.options import NetworkOptions
from labelsure.models.progress import Progress, part

# By default a phase takes about this many steps, within these bounds on its epochs.
DEFAULT_STEPS = 500
DEFAULT_EPOCHS = (6, 40)
# Takes the network and a batch's rows, which are on the trainer's device.
Loss = Callable[[Network, Tensor], Tensor]


@dataclass
class Trainer:
    inputs: Tensor
    labels: Labels
    options: NetworkOptions
    progress: Progress
    phases: int
    _phase: int = 0

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def batch(self, rows: Tensor) -> Tensor:
        return self.inputs[rows.to(self.inputs.device)].to(self.device)

    def epochs(self, rows: int) -> int:
        wanted = math.ceil(DEFAULT_STEPS / math.ceil(rows / self.options.batch_size))
        return self.options.epochs or min(max(wanted, DEFAULT_EPOCHS[0]), DEFAULT_EPOCHS[1])

    def train(
        self,
        stage: str,
        rows: Tensor,
        loss: Loss,
        before_epoch: Callable[[Network, float], None] | None = None,
    ) -> Network:
        """Train a fresh network. `before_epoch` also gets the share of the epochs that is done."""
        options, epochs = self.options, self.epochs(len(rows))
        torch.manual_seed(options.seed * self.phases + self._phase)
        network = NETWORKS[options.network](self.inputs[:10_000], self.labels.classes).to(
            self.device
        )
        optimiser = torch.optim.AdamW(
            network.parameters(),
            options.learning_rate,
            weight_decay=options.weight_decay,
            fused=True,
        )
        batches = math.ceil(len(rows) / options.batch_size)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * batches)
        for epoch in range(epochs):
            self.progress(stage, (self._phase + epoch / epochs) / self.phases)
            if before_epoch:
                before_epoch(network, epoch / epochs)
            network.train()
            for batch in rows[torch.randperm(len(rows))].to(self.device).tensor_split(batches):
                optimiser.zero_grad()
                value = loss(network, batch)
                value.backward()
                optimiser.step()
                schedule.step()
            if not value.isfinite():
                raise InvalidInput(f"Training diverged while {stage}. Lower `learning_rate`.")
        self._phase += 1
        return network.cpu().eval()

    def train_plain(self, stage: str, rows: Tensor) -> Network:
        """Cross-entropy on the observed labels."""
        observed = self.labels.observed.to(self.device)

        def loss(network: Network, batch: Tensor) -> Tensor:
            return torch.nn.functional.cross_entropy(network(self.batch(batch)), observed[batch])

        return self.train(stage, rows, loss)


def fold_trainers(
    task: Task, options: NetworkOptions, *, phases: int, keep_trusted: int = 0
) -> Iterator[tuple[Tensor, Trainer]]:
    """For each fold, the rows outside it and a trainer on them.

    A class that would be left with fewer than `keep_trusted` trusted items keeps them all.
    """
    labels = task.labels
    trusted = labels.trusted >= 0
    for fold in range(options.folds):
        kept = labels.folds(options.folds) != fold
        left = labels.trusted[kept & trusted].bincount(minlength=labels.classes)
        rows = rows_of(kept | (trusted & (left < keep_trusted)[labels.trusted]))
        if (labels.voted & ~trusted)[rows].sum() < 2:
            raise InvalidInput(
                f"This method needs more items that have a `label` and no `trusted_label`, to "
                f"train {options.folds} folds. Add some, or use the method `auto`."
            )
        progress = part(task.progress, fold / options.folds, (fold + 1) / options.folds)
        yield rows, Trainer(task.inputs[rows], labels.take(rows), options, progress, phases)
