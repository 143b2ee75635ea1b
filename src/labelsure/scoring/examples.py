"""The one way from content to what a model learns from and scores."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelsure.content.base import Batch, Content, EncoderInputs, Prepared
from labelsure.datasets.keys import main_keys
from labelsure.datasets.opinions import Probabilities
from labelsure.models.examples import Examples
from labelsure.models.options import NetworkOptions, Options
from labelsure.models.progress import Progress, silent
from labelsure.scoring.pixels import mapped_pixels
from labelsure.settings import Settings

# Gives the vectors of each encoder's inputs.
Embed = Callable[[list[EncoderInputs]], list[NDArray[np.float16]]]


def build_examples(
    contents: list[Content],
    batches: list[Batch],
    options: Options,
    settings: Settings,
    embed: Embed,
    opinions: dict[str, Probabilities],
    *,
    scratch: Path | None = None,
    progress: Progress = silent,
) -> Examples:
    """For training and for requests alike. `scratch` and `progress` serve only pixels."""
    group = torch.from_numpy(main_keys(np.hstack([batch.keys for batch in batches])))
    hints = {role: torch.from_numpy(matrix) for role, matrix in opinions.items()}
    if isinstance(options, NetworkOptions) and options.reads_pixels:
        pixels = mapped_pixels(batches[0], options, settings, scratch, progress)
        return Examples(group, {contents[0].columns[0]: pixels}, hints)

    prepared = prepare(contents, batches, settings)
    vectors = iter(embed([one.inputs for one in prepared if one.inputs]))
    views: dict[str, Tensor] = {}
    for one in prepared:
        for name, view in one.views(next(vectors) if one.inputs else None).items():
            # A column may have the name of another view.
            while name in views:
                name += "_"
            views[name] = torch.from_numpy(view)
    return Examples(group, views, hints)


def prepare(contents: list[Content], batches: list[Batch], settings: Settings) -> list[Prepared]:
    return [
        content.prepare(batch, settings) for content, batch in zip(contents, batches, strict=True)
    ]


def encode_now(each: list[EncoderInputs]) -> list[NDArray[np.float16]]:
    """An `Embed` with no cache."""

    def encode(inputs: EncoderInputs) -> NDArray[np.float16]:
        keys = inputs.keys.tolist()
        found = dict(inputs.read(keys))
        return np.stack(list(inputs.encode([found[key] for key in keys])))

    return list(map(encode, each))
