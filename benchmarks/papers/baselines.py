"""The methods that the papers compare theirs with. Each returns a trained classifier."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from labelsure.models.methods.glc import correction_loss
from labelsure.models.networks import Network
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.training.phase import Batch, Phase, plain_loss
from labelsure.models.training.trainer import Trainer
from labelsure.models.transition import normalise_rows


def _on_all(trainer: Trainer, loss: Callable[[Batch], Tensor] = plain_loss, **more: Any) -> Network:
    return trainer.train(Phase("baseline", torch.arange(len(trainer.labels)), loss, **more))


def trusted_only(trainer: Trainer) -> Network:
    return trainer.train(Phase("baseline", rows_of(trainer.labels.trusted >= 0)))


def fine_tuning(trainer: Trainer) -> Network:
    """The noisy labels first, then the trusted ones at a tenth of the rate."""
    options, trusted = trainer.options, trainer.labels.trusted >= 0
    noisy = trainer.train(Phase("baseline", rows_of(~trusted)))
    gently = options.model_copy(update={"learning_rate": options.learning_rate / 10})
    return trainer.train(Phase("baseline", rows_of(trusted), options=gently, start=noisy))


def forward(trainer: Trainer) -> Network:
    """Patrini et al.: row i of the matrix is the softmax at class i's 97th percentile."""
    noisy = trainer.outputs(_on_all(trainer)).softmax(1)
    anchors = noisy.kthvalue(round(0.97 * len(noisy)), dim=0).indices
    matrix = normalise_rows(noisy[anchors]).to(trainer.device)
    return _on_all(trainer, lambda b: correction_loss(b.logits, b.targets, matrix).mean())


def lq(trainer: Trainer, q: float = 0.7) -> Network:
    """Zhang and Sabuncu: (1 - p^q) / q, where p is the label's probability."""
    return _on_all(trainer, lambda b: (1 - (-q * _losses(b.logits, b)).exp()).mean() / q)


def mae(trainer: Trainer) -> Network:
    """Ghosh et al. The mean absolute error is 1 - p, but for a constant factor."""
    return lq(trainer, q=1)


def confident_only(trainer: Trainer) -> Network:
    """Plain cross-entropy on the labels whose supplied confidence is over a half."""
    return trainer.train(Phase("baseline", rows_of(trainer.labels.supplied_confidence() > 0.5)))


class _Pair(nn.ModuleList):
    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat([network(inputs) for network in self], 1)


def co_teaching(trainer: Trainer, noise_rate: float) -> Network:
    """Han et al.: two networks each pick the other's small-loss items. It is told the rate."""
    pair = _Pair(trainer.new_network(trainer.options.network) for _ in range(2))
    dropped = 0.0

    def drop_more(_network: Network, done: float) -> None:
        nonlocal dropped
        dropped = noise_rate * min(done / 0.2, 1)

    def loss(batch: Batch) -> Tensor:
        first, second = (_losses(logits, batch) for logits in batch.embedded.chunk(2, 1))
        kept = round(len(first) * (1 - dropped))
        return first[second.argsort()[:kept]].mean() + second[first.argsort()[:kept]].mean()

    both = Network(pair, 2 * trainer.labels.classes, 1)
    _on_all(trainer, loss, before_epoch=drop_more, start=both)
    return pair[0]


def _losses(logits: Tensor, batch: Batch) -> Tensor:
    return cross_entropy(logits, batch.targets, reduction="none")


BASELINES = {
    "trusted-only": trusted_only,
    "fine-tuning": fine_tuning,
    "forward": forward,
    "mae": mae,
    "lq": lq,
    "confident-only": confident_only,
}
