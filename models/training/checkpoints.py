"""What training leaves behind as it goes: a history to watch, and checkpoints to resume from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.optim import Optimizer

from labelsure.models.networks import Network
from labelsure.models.progress import Epoch
from labelsure.models.tensors import below, flatten

Tensors = dict[str, Tensor]


class Checkpoints:
    """This one keeps nothing. A worker's keeps files."""

    def note(self, epoch: Epoch) -> None:
        """Called in order for every epoch, also those that a checkpoint restored."""

    def save(self, phase: str, tensors: Callable[[], Tensors], *, last: bool) -> None:
        """Called after every epoch. `last` says that no later call for the phase will come."""

    def latest(self, phase: str) -> Tensors | None:
        return None


@dataclass
class PhaseState:
    """All that a phase changes. Each epoch seeds itself from its number."""

    network: Network
    optimiser: Optimizer
    # The method's own confidences and matrices.
    kept: Tensors
    # [epochs done, 2]: loss and accuracy.
    curve: Tensor = field(default_factory=lambda: torch.empty(0, 2))
    # Within an unfinished epoch: the sums of the losses and accuracies, and the steps done.
    totals: Tensor = field(default_factory=lambda: torch.zeros(2))
    steps: int = 0
    random: Tensor = field(default_factory=torch.get_rng_state)

    def tensors(self, *, finished: bool) -> Tensors:
        moments = {} if finished else self.optimiser.state_dict()["state"]
        return flatten(
            vars(self)
            | {
                "optimiser": moments,
                "steps": torch.tensor(self.steps),
                "random": torch.get_rng_state(),
            }
        )

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(below(tensors, "/network"))
        for name, tensor in self.kept.items():
            tensor.copy_(tensors[f"/kept/{name}"])
        self.curve, self.totals = tensors["/curve"], tensors["/totals"]
        self.steps, self.random = int(tensors["/steps"]), tensors["/random"]
        parameters = self.optimiser.param_groups[0]["params"]
        moments: dict[int, Tensors] = {}
        for key, saved in below(tensors, "/optimiser").items():
            place, name = key.split("/")
            # Fused optimisers need each moment laid out in memory as its parameter is.
            laid_out = torch.empty_like(parameters[int(place)]).copy_(saved)
            moments.setdefault(int(place), {})[name] = saved if name == "step" else laid_out
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
