"""What the machine can do."""

from contextlib import suppress

import torch
from torch import Tensor

# Inputs live on the GPU if they take no more than this share of its free memory.
_RESIDENT_SHARE = 0.3


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name() -> str:
    return f"cuda: {torch.cuda.get_device_name()}" if torch.cuda.is_available() else "cpu"


def fast_type(device: torch.device) -> torch.dtype:
    """The narrowest type that the hardware computes in. Emulating one would be slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def resident(inputs: Tensor, device: torch.device) -> Tensor:
    """The inputs on the device, or left where they are if they would crowd it."""
    if device.type == "cuda" and inputs.nbytes < _RESIDENT_SHARE * torch.cuda.mem_get_info()[0]:
        with suppress(torch.OutOfMemoryError):
            return inputs.to(device)
    return inputs


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy from pinned memory does not wait for the device to finish its work."""
    if tensor.device.type == "cpu" and device.type == "cuda":
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def bytes_per_item(module: torch.nn.Module, sample: Tensor) -> int:
    """The memory that one item of a batch holds until the backward pass."""

    def held(items: int) -> int:
        kept: dict[int, Tensor] = {}
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: kept.setdefault(tensor.data_ptr(), tensor.detach()), lambda same: same
        ):
            module(sample[:1].expand(items, *sample.shape[1:]))
        return sum(tensor.nbytes for tensor in kept.values())

    module.eval()
    return held(2) - held(1)
