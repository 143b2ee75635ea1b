"""The networks that the papers' methods can train."""

from pathlib import Path

from torch import Tensor

from labelsure.models.networks.mlp import mlp
from labelsure.models.networks.network import Network, outputs

__all__ = ["Network", "build", "outputs"]


def build(name: str, sample: Tensor, classes: int, weights: Path | None = None) -> Network:
    """`sample` holds some inputs. `weights` is a pretrained backbone's safetensors file."""
    if name == "mlp":
        return mlp(sample, classes)
    # torchvision takes seconds to import.
    from labelsure.models.networks.convolutional import convolutional

    return convolutional(name, classes, weights)
