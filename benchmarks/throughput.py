"""Images a second: our trainer beside a plain loop on the same network, and the encoders."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from transformers import AutoModel

from benchmarks.papers.trials import to_labels
from labelsure.models import networks
from labelsure.models.encoders import source
from labelsure.models.encoders.image import SIDE, ImageEncoder
from labelsure.models.encoders.text import TextEncoder
from labelsure.models.examples import Examples
from labelsure.models.method import Task
from labelsure.models.options import CrossEntropyOptions
from labelsure.models.progress import silent
from labelsure.models.training.hardware import best_device
from labelsure.models.training.phase import Phase
from labelsure.models.training.trainer import Trainer
from labelsure.settings import Settings

BATCH = 128
ROUNDS = 3


class AugmentedSingly(Dataset):
    def __init__(self, pixels: np.ndarray, labels: np.ndarray) -> None:
        self.pixels, self.labels = pixels, labels
        augmentation = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()]
        scaling = [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
        self.transform = transforms.Compose(augmentation + scaling)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.fromarray(self.pixels[row])), self.labels[row]


def plain_epoch(name: str, pixels: np.ndarray, labels: np.ndarray) -> None:
    """As tutorials write it. Loader processes help only where the CPU is not the trainer."""
    device, network = best_device(), networks.build(name, torch.empty(0), 10)
    model = torch.nn.Sequential(network.encoder[1], network.head)
    model.to(device, memory_format=torch.contiguous_format)
    optimiser = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=5e-4)
    loaders = 4 if device.type == "cuda" else 0
    batches = DataLoader(AugmentedSingly(pixels, labels), BATCH, True, num_workers=loaders)
    for inputs, targets in batches:
        loss = torch.nn.functional.cross_entropy(model(inputs.to(device)), targets.to(device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    loss.item()


def our_epoch(name: str, pixels: np.ndarray, labels: np.ndarray) -> None:
    rows = torch.arange(len(labels))
    examples = Examples(rows, {"image": torch.from_numpy(pixels)})
    task = Task(examples, rows, rows, to_labels(labels, 10), list("0123456789"), silent)
    options = CrossEntropyOptions(
        network=name, epochs=1, batch_size=BATCH, augmentation="shift-flip"
    )
    Trainer(task, options, rows).train(Phase("timing", rows))


def seconds(work: Callable[..., object], *arguments: Any, **named: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **named)
    return time.perf_counter() - start


def trainers(items: int) -> None:
    """The two take turns, after one turn each to warm up."""
    random = np.random.default_rng(0)
    pixels, labels = random.integers(0, 256, (items, 32, 32, 3), np.uint8), np.arange(items) % 10
    for name in ("resnet-32", "wrn-40-2", "cnn-9"):
        loops = [partial(loop, name, pixels, labels) for loop in (our_epoch, plain_epoch)]
        turns = [[items / seconds(loop) for loop in loops] for _ in range(ROUNDS + 1)]
        ours, plain = map(median, zip(*turns[1:], strict=True))
        print(f"{name}: {ours:.0f} images/s, plain {plain:.0f}: {ours / plain:.2f}x", flush=True)


def encoders(items: int) -> None:
    """Beside the same weights in plain PyTorch, in fp32 and batches of 32, on ready inputs."""
    settings, picture = Settings(), Image.effect_noise((320, 240), 50).convert("RGB")
    text, device = "The match ended in a draw. " * 6, best_device()
    for kind, encoder_type, name, item in (
        ("image", ImageEncoder, settings.image_encoder, picture),
        ("text", TextEncoder, settings.text_encoder, text),
    ):
        found = source.find(kind, name)
        encoder = encoder_type(found, settings.cache_dir)
        encode = (
            partial(encoder.encode, read=Image.Image.copy) if kind == "image" else encoder.encode
        )
        list(encode([item] * 8))
        ours = items / seconds(partial(list, encode([item] * items)))

        batch = torch.zeros(32, 3, SIDE, SIDE)
        if kind == "text":
            tokenizer = Tokenizer.from_file(str(found.folder / "tokenizer.json"))
            batch = torch.tensor([tokenizer.encode(text).ids] * 32)
        model = AutoModel.from_pretrained(found.folder).to(device)
        _plain_encoding(model, batch, 1)
        plain = items / seconds(partial(_plain_encoding, model, batch, items // 32))
        print(f"{name}: {ours:.0f} {kind}s/s, plain {plain:.0f}: {ours / plain:.2f}x", flush=True)


@torch.inference_mode()
def _plain_encoding(model: torch.nn.Module, batch: torch.Tensor, times: int) -> None:
    for _ in range(times):
        model(batch.to(best_device())).last_hidden_state.mean(1).cpu()
