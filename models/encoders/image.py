"""Features of images, from a pretrained vision model."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from labelsure.models.encoders.runtimes import Array, CudaRuntime, Item, OnnxRuntime
from labelsure.models.encoders.source import Source

SIDE = 224
# DINOv2 takes any size. At this one it needs a third less time, and finds wrong labels as well.
DINOV2_SIDE = 196


class ImageNetwork(nn.Module):
    def __init__(self, source: Source) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(source.folder, dtype=torch.float32)
        processor = json.loads((source.folder / "preprocessor_config.json").read_bytes())
        self.mean = nn.Buffer(255 * torch.tensor(processor["image_mean"]).view(3, 1, 1))
        self.std = nn.Buffer(255 * torch.tensor(processor["image_std"]).view(3, 1, 1))
        if self.model.config.model_type == "dinov2":
            # Only the class token is read, so the last perceptron can skip the other tokens.
            last = self.model.encoder.layer[-1].norm2
            last.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])

    def forward(self, pixels: Tensor, _lengths: Tensor | None = None) -> Tensor:
        """[items, height, width, 3] bytes to the class token, or a convolutional net's mean."""
        scaled = (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        hidden: Tensor = self.model(scaled).last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))


class ImageEncoder:
    def __init__(self, source: Source, cache: Path) -> None:
        self.source = source
        config = json.loads((source.folder / "config.json").read_bytes())
        self.side = DINOV2_SIDE if config["model_type"] == "dinov2" else SIDE
        example = torch.zeros(1, self.side, self.side, 3, dtype=torch.uint8)
        self._runtime = (
            CudaRuntime(ImageNetwork(source))
            if torch.cuda.is_available()
            else OnnxRuntime(lambda: (ImageNetwork(source), example), cache / source.key)
        )

    def encode(self, items: Iterable[Item], read: Callable[[Item], Image.Image]) -> Iterator[Array]:
        """`read` runs in the threads too, so that decoding overlaps with encoding."""
        return self._runtime.run(lambda item: square(read(item), self.side), items)


def square(image: Image.Image, side: int) -> Array:
    """The whole image, squeezed: a crop could cut off the very thing that the label names."""
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))
