"""What a method learned, to and from the flat dictionary of tensors that safetensors stores."""

import dataclasses
import typing
from collections.abc import Callable
from typing import Any

from torch import Tensor

from labelsure.models.networks import Network


def flatten(learned: Any, path: str = "") -> dict[str, Tensor]:
    if isinstance(learned, Tensor):
        # safetensors refuses views and shared memory.
        return {path: learned.detach().cpu().contiguous().clone()}
    if isinstance(learned, Network):
        parts = learned.state_dict()
    elif isinstance(learned, dict):
        parts = learned
    elif isinstance(learned, list):
        parts = {str(index): part for index, part in enumerate(learned)}
    else:
        parts = {field.name: getattr(learned, field.name) for field in dataclasses.fields(learned)}
    return {
        key: tensor
        for name, part in parts.items()
        for key, tensor in flatten(part, f"{path}/{name}").items()
    }


def below(tensors: dict[str, Tensor], path: str) -> dict[str, Tensor]:
    prefix = f"{path}/"
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def restore(
    kind: Any, tensors: dict[str, Tensor], new_network: Callable[[str], Network], path: str = ""
) -> Any:
    """The inverse of `flatten`, guided by the type `kind`. `new_network` takes a network's path."""
    if kind is Tensor:
        return tensors[path]
    if kind is Network:
        network = new_network(path)
        network.load_state_dict(below(tensors, path))
        return network.eval()
    if typing.get_origin(kind) is list:
        (element,) = typing.get_args(kind)
        count = len({key.partition("/")[0] for key in below(tensors, path)})
        return [restore(element, tensors, new_network, f"{path}/{at}") for at in range(count)]
    if typing.get_origin(kind) is dict:
        _, element = typing.get_args(kind)
        names = dict.fromkeys(key.partition("/")[0] for key in below(tensors, path))
        return {name: restore(element, tensors, new_network, f"{path}/{name}") for name in names}
    fields = typing.get_type_hints(kind).items()
    return kind(
        **{name: restore(of, tensors, new_network, f"{path}/{name}") for name, of in fields}
    )
