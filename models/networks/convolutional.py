"""Networks that read pixels: the papers' three, and pretrained backbones from torchvision."""

from pathlib import Path

import torch
import torchvision
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from labelsure.errors import LabelsureError
from labelsure.models.networks.network import Network
from labelsure.models.presets import BACKBONES


class Normalise(nn.Module):
    """[items, height, width, 3] bytes to ImageNet's scale. The channels stay last in memory."""

    def __init__(self) -> None:
        super().__init__()
        imagenet = torchvision.models.ResNet50_Weights.IMAGENET1K_V1.transforms()
        self.mean = nn.Buffer(255 * torch.tensor(imagenet.mean))
        self.std = nn.Buffer(255 * torch.tensor(imagenet.std))

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.std).permute(0, 3, 1, 2)


def _conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out")
    return conv


def _activation(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]


def _pooling() -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten()]


def _stages(widths: tuple[int, ...], blocks: int) -> list[tuple[int, int, int]]:
    """Each residual block's inputs, outputs and stride. Later stages start by halving the size."""
    outputs = [width for width in widths for _ in range(blocks)]
    strides = [2 if at and at % blocks == 0 else 1 for at in range(len(outputs))]
    return list(zip([16, *outputs], outputs, strides, strict=False))


def resnet_32() -> tuple[nn.Module, int]:
    """He et al.'s CIFAR network, with projections where the size changes."""
    layers = [_conv(3, 16), *_activation(16)]
    for inputs, outputs, stride in _stages((16, 32, 64), blocks=5):
        projection = nn.Sequential(_conv(inputs, outputs, stride, 1), nn.BatchNorm2d(outputs))
        block = BasicBlock(inputs, outputs, stride, projection if stride > 1 else None)
        # A block that starts as the identity makes short runs learn faster.
        nn.init.zeros_(block.bn2.weight)
        layers.append(block)
    return nn.Sequential(*layers, *_pooling()), 64


class WideBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(*_activation(inputs))
        self.residual = nn.Sequential(
            _conv(inputs, outputs, stride), *_activation(outputs), _conv(outputs, outputs)
        )
        self.projection = _conv(inputs, outputs, stride, 1) if inputs != outputs else None

    def forward(self, inputs: Tensor) -> Tensor:
        active = self.activate(inputs)
        residual: Tensor = self.residual(active)
        return residual.add_(self.projection(active) if self.projection else inputs)


def wrn_40_2() -> tuple[nn.Module, int]:
    """Zagoruyko and Komodakis's wide network, 40 layers deep and twice as wide."""
    blocks = [WideBlock(*shape) for shape in _stages((32, 64, 128), blocks=6)]
    return nn.Sequential(_conv(3, 16), *blocks, *_activation(128), *_pooling()), 128


def cnn_9() -> tuple[nn.Module, int]:
    """The ILFC paper's nine convolutions."""
    layers: list[nn.Module] = []
    inputs = 3
    for at, outputs in enumerate((128, 128, 128, 256, 256, 256, 512, 256, 128)):
        conv = nn.Conv2d(inputs, outputs, 3, padding=int(at < 6), bias=False)
        layers += [conv, nn.BatchNorm2d(outputs), nn.LeakyReLU(inplace=True)]
        if at in (2, 5):
            layers += [nn.MaxPool2d(2), nn.Dropout2d(0.25)]
        inputs = outputs
    return nn.Sequential(*layers, *_pooling()), 128


def backbone(name: str, weights: Path | None) -> tuple[nn.Module, int]:
    model = torchvision.models.get_model(name.replace("-", ""))
    width, model.fc = model.fc.in_features, nn.Identity()
    if weights:
        try:
            model.load_state_dict({k: v for k, v in load_file(weights).items() if k[:3] != "fc."})
        except RuntimeError:
            raise LabelsureError(
                f"The weights that LABELSURE_BACKBONES gives for {name} are another network's."
            ) from None
    return model, width


FROM_SCRATCH = {"resnet-32": resnet_32, "wrn-40-2": wrn_40_2, "cnn-9": cnn_9}


def convolutional(name: str, classes: int, weights: Path | None) -> Network:
    body, width = backbone(name, weights) if name in BACKBONES else FROM_SCRATCH[name]()
    network = Network(nn.Sequential(Normalise(), body), width, classes)
    return network.to(memory_format=torch.channels_last)
