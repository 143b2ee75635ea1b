"""Trains one network after another on a fold's items, resuming from their checkpoints."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from labelsure.errors import InvalidInput
from labelsure.models import networks
from labelsure.models.examples import folds_of
from labelsure.models.method import Task
from labelsure.models.networks import Network
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.options import NetworkOptions
from labelsure.models.progress import Epoch, Interrupted
from labelsure.models.training import hardware
from labelsure.models.training.checkpoints import PhaseState
from labelsure.models.training.loop import SMALLER, Loop
from labelsure.models.training.optimising import make_optimiser
from labelsure.models.training.phase import Phase

# By default a phase of `mlp` takes about this many steps, within these bounds on its epochs.
DEFAULT_STEPS = 500
DEFAULT_EPOCHS = (6, 40)


class Trainer:
    """Rows are numbered within the fold's training items, as in `labels`."""

    def __init__(
        self, task: Task, options: NetworkOptions, rows: Tensor, *, fold: int = 0, phases: int = 1
    ) -> None:
        self.labels, self.options = task.labels.take(rows), options
        self.device = hardware.best_device()
        self._task, self._fold, self._phases, self._phase = task, fold, phases, 0
        self._inputs = hardware.resident(task.examples.matrix, self.device)
        self._places = task.rows[rows]

    def outputs(self, module: nn.Module, rows: Tensor | None = None) -> Tensor:
        places = self._places if rows is None else self._places[rows]
        return networks.outputs(module, self._inputs, places)

    def epochs(self, rows: int) -> int:
        wanted = math.ceil(DEFAULT_STEPS / math.ceil(rows / self.options.batch_size))
        return self.options.epochs or min(max(wanted, DEFAULT_EPOCHS[0]), DEFAULT_EPOCHS[1])

    def new_network(self, name: str) -> Network:
        sample = self._task.examples.matrix[self._places[: 10_000 if name == "mlp" else 1]]
        return networks.build(name, sample, self.labels.classes, self._task.backbones.get(name))

    def train(self, phase: Phase) -> Network:
        options, checkpoints = phase.options or self.options, self._task.checkpoints
        epochs, name = self.epochs(len(phase.rows)), f"{self._fold}-{self._phase}"
        self._seed(0)
        network = (phase.start or self.new_network(options.network)).to(self.device)
        state = PhaseState(network, make_optimiser(network, options), phase.kept)
        if saved := checkpoints.latest(name):
            state.restore(saved)
        for epoch in range(len(state.curve)):
            self._note(phase, state, epoch)
        targets = self.labels.targets() if phase.targets is None else phase.targets
        loop = Loop(phase, options, state, self._gather, targets.to(self.device))
        loop.require_memory(self._task.memory_limit)
        for epoch in range(len(state.curve), epochs):
            self._seed(epoch + 1)
            try:
                loop.run_epoch(epochs, partial(self._report, phase.stage))
            except Interrupted:
                checkpoints.save(name, partial(state.tensors, finished=False), last=True)
                raise
            except torch.OutOfMemoryError:
                raise InvalidInput(f"The GPU ran out of memory. {SMALLER}") from None
            self._note(phase, state, epoch)
            last = epoch + 1 == epochs
            checkpoints.save(name, partial(state.tensors, finished=last), last=last)
        self._phase += 1
        network.zero_grad()
        return network.eval()

    def _gather(self, rows: Tensor) -> Tensor:
        """These rows' inputs, on the device."""
        places = hardware.send(self._places[rows], self._inputs.device)
        return hardware.send(self._inputs.index_select(0, places), self.device)

    def _report(self, stage: str, done: float) -> None:
        """`done` is a share of the present phase."""
        of_fold = (self._phase + done) / self._phases
        self._task.progress(stage, (self._fold + of_fold) / self.options.folds)

    def _note(self, phase: Phase, state: PhaseState, epoch: int) -> None:
        loss, accuracy = state.curve[epoch].tolist()
        self._task.checkpoints.note(
            Epoch(stage=phase.stage, fold=self._fold, epoch=epoch + 1, loss=loss, accuracy=accuracy)
        )

    def _seed(self, epoch: int) -> None:
        place = np.random.SeedSequence([self.options.seed, self._fold, self._phase, epoch])
        torch.manual_seed(int(place.generate_state(1)[0]))


def fold_members(task: Task, folds: int, keep_trusted: int) -> Tensor:
    """[folds, items]: whether each fold trains on each item. A single fold trains on all.

    A class that would be left with fewer than `keep_trusted` trusted items keeps them all.
    """
    labels = task.labels
    trusted, members = labels.trusted >= 0, []
    for fold in range(folds):
        kept = (folds_of(task.group, folds) != fold) | (folds == 1)
        left = labels.trusted[kept & trusted].bincount(minlength=labels.classes)
        members.append(kept | (trusted & (left < keep_trusted)[labels.trusted]))
    return torch.stack(members)


def in_sample(task: Task, options: NetworkOptions, keep_trusted: int = 0) -> Tensor:
    """[items]: whether the item's own fold trains on it."""
    members = fold_members(task, options.folds, keep_trusted)
    return members[folds_of(task.group, options.folds), torch.arange(len(task.rows))]


def fold_trainers(
    task: Task, options: NetworkOptions, *, phases: int, keep_trusted: int = 0
) -> Iterator[tuple[Tensor, Trainer]]:
    """For each fold, the rows that it trains on and a trainer on them."""
    labels = task.labels
    for fold, members in enumerate(fold_members(task, options.folds, keep_trusted)):
        rows = rows_of(members)
        if (labels.voted & (labels.trusted < 0))[rows].sum() < 2:
            raise InvalidInput(
                "This method needs more items that have a `label` and no `trusted_label`. "
                "Add some, or use the method `auto`."
            )
        yield rows, Trainer(task, options, rows, fold=fold, phases=phases)
