"""Runs a frozen network as fast as the hardware allows: CUDA in half precision, or ONNX Runtime."""

import itertools
import logging
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor, nn

Item = TypeVar("Item")
Result = TypeVar("Result")
Array = NDArray[np.generic]

_CUDA_BATCH = 128
_MOST_CORES_AN_ITEM = 4
# Without these instructions, 8-bit products are slow or overflow.
_INT8_INSTRUCTIONS = ("avx512_vnni", "avx_vnni", "amx_int8", "dot")


def is_single(items: Iterable[Any]) -> bool:
    return isinstance(items, list) and len(items) == 1


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core, and reading only a little ahead."""
    if is_single(items):
        # A thread would only add to the wait.
        yield from map(work, items)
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
        capabilities = torch.cpu.get_capabilities()
        int8 = any(capabilities.get(name) for name in _INT8_INSTRUCTIONS)
        self._path = folder / ("int8.onnx" if int8 else "float32.onnx")
        create_once(self._path, lambda draft: _export(*build(), draft, int8=int8))
        self._session, self._cores = _session(self._path, 1), torch.get_num_threads()
        # More runs than cores would only starve the rest of the process.
        self._turns = threading.Semaphore(self._cores)
        self._waiting: set[int] = set()

    def run(self, prepare: Callable[[Item], Array], items: Iterable[Item]) -> Iterator[Array]:
        alone = is_single(items)
        return in_threads(lambda item: self._run(prepare(item), alone=alone), items)

    def _run(self, item: Array, *, alone: bool) -> Array:
        self._waiting.add(own := threading.get_ident())
        try:
            with self._turns:
                session = self._wide_session if alone and len(self._waiting) == 1 else self._session
                features: Array = session.run(None, {"item": item[None]})[0][0]
                return features
        finally:
            self._waiting.remove(own)

    @cached_property
    def _wide_session(self) -> Any:
        """Gives the idle cores to an item that has no company. The result is the same."""
        return _session(self._path, min(self._cores, _MOST_CORES_AN_ITEM))


def _session(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 3
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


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
    # A text's length varies; an image's size does not.
    shapes = ({1: torch.export.Dim.DYNAMIC},) if example.ndim == 3 else None
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["item"],
            dynamic_shapes=shapes,
            # The first with attention as one operator.
            opset_version=23,
            external_data=False,
            verbose=False,
        )
    if int8:
        graph = onnx.load(path)
        # The exporter's shape notes contradict the quantiser's own inference.
        del graph.graph.value_info[:]
        quantize_dynamic(graph, path, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8)
