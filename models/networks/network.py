"""A network is an encoder and a linear head, and returns logits."""

import torch
from torch import Tensor, nn

# Input values in one batch of inference. A GPU takes many times as many.
_CPU_VALUES, _GPU_VALUES = 2**18, 2**23


class Network(nn.Module):
    def __init__(self, encoder: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(width, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(inputs))
        return logits


def outputs(module: nn.Module, inputs: Tensor, rows: Tensor | None = None) -> Tensor:
    """The module's outputs for these rows, or all: in evaluation mode and float32, on the CPU."""
    device = next(module.parameters()).device
    size = (_CPU_VALUES if device.type == "cpu" else _GPU_VALUES) // inputs[0].numel() + 1
    parts = (torch.arange(len(inputs)) if rows is None else rows).split(size)
    module.eval()
    with torch.no_grad():
        return torch.cat([module(inputs[part].to(device)) for part in parts]).cpu()
