"""How a method describes the training of one network."""

from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor
from torch.nn.functional import cross_entropy

from labelsure.models.networks import Network
from labelsure.models.options import NetworkOptions
from labelsure.models.training.checkpoints import Tensors


@dataclass(frozen=True)
class Batch:
    """All on the trainer's device. A loss must not read a value back from there."""

    rows: Tensor
    targets: Tensor
    embedded: Tensor
    logits: Tensor


def plain_loss(batch: Batch) -> Tensor:
    return cross_entropy(batch.logits, batch.targets)


@dataclass(frozen=True)
class Phase:
    stage: str
    rows: Tensor
    loss: Callable[[Batch], Tensor] = plain_loss
    # By default, the trusted label or else the observed one.
    targets: Tensor | None = None
    # Tensors that the loss reads or changes in place. Checkpoints hold them.
    kept: Tensors = field(default_factory=dict)
    # Draws more rows, which go at the start of a batch.
    companions: Callable[[], Tensor] | None = None
    # Also takes the share of the epochs that is done.
    before_epoch: Callable[[Network, float], None] | None = None
    # In place of the trainer's options, and of a fresh network.
    options: NetworkOptions | None = None
    start: Network | None = None
