"""Brings a model that an earlier format saved up to the present one, as it is loaded."""

from typing import Any

import torch
from torch import Tensor

from labelsure.models.encoders.preprocessing import ONLY_VIEW

# In format 1, `auto` saved its weights in these orders.
_CONTENT = (
    *("noisy_head", "trusted_head", "cleaned_head", "log_noisy_head", "log_cleaned_head"),
    *("noisy_neighbours", "cleaned_neighbours", "discriminant", "class_prior"),
)
_COMBINED = ("distribution", "votes", "vote_share", "supplied_confidence", *_CONTENT)
_RENAMED = {
    "/basis/centre": "/basis/placements/0/centre",
    "/basis/metric": "/basis/placements/0/metric",
    "/noisy_beliefs/": "/noisy_classes/",
    "/cleaned_beliefs/": "/cleaned_classes/",
    "/voters/": "/vote_noise/",
}


def upgraded(
    card: dict[str, Any], saved: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    if card["format_version"] == 1:
        card = card | {"format_version": 2, "views": {ONLY_VIEW: 1.0}}
        if card["options"]["method"] == "auto":
            saved = _auto_from_format_1(saved, len(card["classes"]))
    return card, saved


def _auto_from_format_1(saved: dict[str, Tensor], classes: int) -> dict[str, Tensor]:
    tensors = {
        "/classes": torch.arange(classes),
        "/basis/placements/0/view": torch.tensor(0),
        "/basis/placements/0/radius": torch.tensor(1.0),
    }
    for path, tensor in saved.items():
        for old, new in _RENAMED.items():
            path = path.replace(old, new)
        tensors[path] = tensor
    for path, names in (("/content_weights", _CONTENT), ("/combined_weights", _COMBINED)):
        weights = zip(names, tensors.pop(path), strict=True)
        tensors |= {f"{path}/{name}": weight for name, weight in weights}
    return tensors
