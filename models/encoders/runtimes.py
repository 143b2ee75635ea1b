"""Runs a frozen network as fast as the hardware allows: CUDA in half precision, or ONNX Runtime."""

import itertools
import logging
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor, nn

Item = TypeVar("Item")
Result = TypeVar("Result")
Array = NDArray[np.generic]

_CUDA_BATCH = 128
# Without these instructions, 8-bit products are slow or overflow.
_INT8_INSTRUCTIONS = ("avx512_vnni", "avx_vnni", "amx_int8", "dot")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core, and reading only a little ahead."""
    if isinstance(items, list) and len(items) == 1:
        # A thread would only add to a single request's wait.
        yield work(items[0])
        return
    threads = torch.get_num_threads()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 8 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class CudaRuntime:
    def __init__(self, network: nn.Module, device: str = "cuda") -> None:
        self._network, self._device = network.to(device, torch.float16).eval(), device

    def run(self, prepare: Callable[[Item], Array], items: Iterable[Item]) -> Iterator[Array]:
        prepared = in_threads(prepare, items)
        while batch := [torch.tensor(one) for one in itertools.islice(prepared, _CUDA_BATCH)]:
            padded = nn.utils.rnn.pad_sequence(batch, batch_first=True).to(self._device)
            lengths = torch.tensor([len(one) for one in batch], device=self._device)
            with torch.inference_mode():
                features = self._network(padded, lengths)
            yield from features.float().cpu().numpy()


class OnnxRuntime:
    """Items run singly, one a core: 8-bit scales depend on the batch, and a score must not."""

    def __init__(self, build: Callable[[], tuple[nn.Module, Tensor]], folder: Path) -> None:
        import onnxruntime

        capabilities = torch.cpu.get_capabilities()
        int8 = any(capabilities.get(name) for name in _INT8_INSTRUCTIONS)
        path = folder / ("int8.onnx" if int8 else "float32.onnx")
        create_once(path, lambda draft: _export(*build(), draft, int8=int8))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def run(self, prepare: Callable[[Item], Array], items: Iterable[Item]) -> Iterator[Array]:
        return in_threads(
            lambda item: self._session.run(None, {"item": prepare(item)[None]})[0][0], items
        )


def create_once(path: Path, write: Callable[[Path], None]) -> None:
    """Have one process write the file, and never leave half of it."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        if not path.exists():
            write(Path(scratch) / path.name)
            (Path(scratch) / path.name).replace(path)


def _export(network: nn.Module, example: Tensor, path: Path, *, int8: bool) -> None:
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # A text's length varies; a picture's size does not.
    shapes = ({1: torch.export.Dim.DYNAMIC},) if example.ndim == 3 else None
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["item"],
            dynamic_shapes=shapes,
            external_data=False,
            verbose=False,
        )
    if int8:
        graph = onnx.load(path)
        # The exporter's shape notes contradict the quantiser's own inference.
        del graph.graph.value_info[:]
        quantize_dynamic(graph, path, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8)
