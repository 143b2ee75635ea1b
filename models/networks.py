"""A network is an encoder and a linear head, and returns logits."""

import torch
from torch import Tensor, nn

MLP_WIDTH = 256


class Network(nn.Module):
    def __init__(self, encoder: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(width, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(inputs))
        return logits


class Standardise(nn.Module):
    """Centres the features and scales them together, which keeps their geometry."""

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self.centre = nn.Buffer(sample.mean(0))
        self.spread = nn.Buffer((sample - self.centre).square().mean().sqrt().clamp_min(1e-6))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.centre) / self.spread


class InputDropout(nn.Dropout):
    """Slows the memorising of wrong labels. A few features have none to spare, so none drop."""

    def __init__(self, features: int) -> None:
        super().__init__(0.2 if features >= 32 else 0.0)


def mlp(sample: Tensor, classes: int) -> Network:
    features = sample.shape[1]
    encoder = nn.Sequential(
        Standardise(sample),
        InputDropout(features),
        nn.Linear(features, MLP_WIDTH),
        nn.ReLU(),
        nn.Linear(MLP_WIDTH, MLP_WIDTH),
        nn.ReLU(),
    )
    return Network(encoder, MLP_WIDTH, classes)


# Each takes a sample of the inputs and the number of classes.
NETWORKS = {"mlp": mlp}


def outputs(module: nn.Module, inputs: Tensor) -> Tensor:
    """The module's outputs in evaluation mode, on the CPU."""
    device = next(module.parameters()).device
    module.eval()
    with torch.no_grad():
        return torch.cat([module(part.to(device)).float().cpu() for part in inputs.split(4096)])
