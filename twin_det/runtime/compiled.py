"""One way to call a network fast: OpenVINO on the CPU, and half precision on CUDA.

Running a stored `Graph` does not import torch, which would take longer than most jobs.
"""

import io
import logging
import os
import tempfile
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, redirect_stdout
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..files.errors import blame
from .weights import Graph, read_graph

if TYPE_CHECKING:
    import torch

Arrays = tuple[np.ndarray, ...]
Network = Callable[..., Arrays]  # arrays in, arrays out; safe to call from several threads

_CALL_PIXELS = 15_000  # that take as long as a call with another shape does

# OpenVINO's bindings set up their statics on first use, and let go of the GIL meanwhile. A second thread then
# waits for them while it holds the GIL, for ever. So whatever may be a first use happens under this lock.
_FIRST_USE = threading.RLock()


def _openvino() -> ModuleType:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino


@cache
def _core() -> Any:
    """One core for the life of the process, which keeps the CPU plugin loaded.

    The plugin gives the loading thread a signal stack in its own memory. Were it unloaded, as when the last
    network is collected on another thread, the next signal would crash the process.
    """
    core = _openvino().Core()
    core.get_property("CPU", "FULL_DEVICE_NAME")
    return core


def stored_or_compiled(
    weights: Path, graph_name: str | None, device: str, compile_it: Callable[[], Network], callers: int = 1
) -> Network:
    """On the CPU, the weights file's int8 graph of that name if it has one. Or else `compile_it()`."""
    return stored_graph(weights, graph_name, device, callers) or compile_it()


def stored_graph(weights: Path, name: str | None, device: str, callers: int) -> Network | None:
    if not (name and device == "cpu" and (graph := read_graph(weights, name))):
        return None
    with blame(weights, "its int8 graph does not load", RuntimeError):
        return OpenVinoNetwork(graph, callers)


def in_batches(network: Network, images: Sequence[np.ndarray], pixels: int) -> Iterator[tuple[int, Arrays]]:
    """Each image's place and outputs. Equal shapes share batches of up to that many `pixels`.

    A network prepares anew for each shape that it meets, so a batch holds a power of two. It is filled up
    with repeats where they cost less than another call.
    """
    by_shape = defaultdict(list)
    for number, image in enumerate(images):
        by_shape[image.shape].append(number)
    for shape, numbers in by_shape.items():
        area = shape[-2] * shape[-1]
        while numbers:
            size = 2 ** max(
                min(pixels // area, len(numbers) + _CALL_PIXELS // area, 2 * len(numbers) - 1).bit_length()
                - 1,
                0,
            )
            batch, numbers = numbers[:size], numbers[size:]
            outputs = network(np.stack([images[number] for number in (2 * batch)[:size]]))
            yield from zip(batch, zip(*outputs, strict=True), strict=False)


def compile_network(
    module: "torch.nn.Module",
    example: Arrays,
    device: str,
    shapes: Sequence[Sequence[int]] | None = None,
    half: bool = True,
) -> Network:
    """`module`, ready to run on a device that `device_name` gave. `half` is for CUDA; see also `to_graph`."""
    if device == "cpu":
        return OpenVinoNetwork(to_graph(module, example, shapes))
    return TorchNetwork(module, device, half)


def to_graph(
    module: "torch.nn.Module",
    example: Arrays,
    shapes: Sequence[Sequence[int]] | None = None,
    calibration: Sequence[Arrays] = (),
) -> Graph:
    """Trace `module` on `example`, and quantise it to int8 if there are inputs to calibrate on.

    `shapes` gives each input's shape, with -1 for a free axis. By default they are the example's.
    """
    import torch

    ov = _openvino()
    tensors = tuple(map(torch.from_numpy, example))
    inputs = [
        (ov.PartialShape(list(shape)), ov.Type(array.dtype))
        for shape, array in zip(shapes or [array.shape for array in example], example, strict=True)
    ]
    with _FIRST_USE, warnings.catch_warnings(action="ignore"), torch.no_grad():
        traced = torch.jit.trace(module.eval(), tensors, check_trace=False)
        model = ov.convert_model(traced, example_input=tensors, input=inputs)
    if calibration:
        model = _quantise(model, calibration)
    with tempfile.TemporaryDirectory() as folder:
        xml = Path(folder, "graph.xml")
        ov.save_model(model, xml, compress_to_fp16=False)
        return Graph(xml.read_bytes(), xml.with_suffix(".bin").read_bytes())


def _quantise(model: Any, calibration: Sequence[Arrays]) -> Any:
    _core()  # before NNCF makes and drops cores of its own
    import nncf

    nncf.set_log_level(logging.ERROR)
    # What follows the last convolutions, such as decoding boxes, needs more than 8 bits.
    feeds_convolution: set[str] = set()
    for op in reversed(model.get_ordered_ops()):
        if "Convolution" in op.get_type_name() or op.get_friendly_name() in feeds_convolution:
            feeds_convolution |= {op.get_friendly_name()}
            feeds_convolution |= {source.get_node().get_friendly_name() for source in op.input_values()}
    tail = [name for op in model.get_ops() if (name := op.get_friendly_name()) not in feeds_convolution]
    with redirect_stdout(io.StringIO()):  # its progress bars
        return nncf.quantize(
            model,
            nncf.Dataset([list(inputs) for inputs in calibration]),
            subset_size=len(calibration),
            ignored_scope=nncf.Scope(names=tail, validate=False),
        )


class OpenVinoNetwork:
    """With several `callers`, that many threads run it at once, each on its share of the cores."""

    def __init__(self, graph: Graph, callers: int = 1) -> None:
        # Left to itself OpenVINO picks bfloat16, in which a coordinate over 256 is not even a whole pixel.
        options = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "ENABLE_CPU_PINNING": False,
        }
        if callers > 1:
            options |= {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": str(callers)}
        self._idle: SimpleQueue[Any] = SimpleQueue()
        self._has_run = False
        with _FIRST_USE:
            self._model = _core().compile_model(
                _core().read_model(graph.xml, graph.constants), "CPU", options
            )
            for _ in range(callers):
                self._idle.put(self._model.create_infer_request())

    def __call__(self, *inputs: np.ndarray) -> Arrays:
        with nullcontext() if self._has_run else _FIRST_USE:
            outputs = self._infer(inputs)
            self._has_run = True
        return outputs

    def _infer(self, inputs: Arrays) -> Arrays:
        request = self._idle.get()
        try:
            return tuple(request.infer(list(inputs), share_inputs=True).values())
        finally:
            self._idle.put(request)


class TorchNetwork:
    """PyTorch itself. With `half` it runs in float16, and again in float32 on inputs where that overflows."""

    def __init__(self, module: "torch.nn.Module", device: str, half: bool) -> None:
        self.module = module.eval().to(device)
        self.device, self.half = device, half

    def __call__(self, *inputs: np.ndarray) -> Arrays:
        outputs = self._run(inputs, self.half)
        if self.half and not all(np.isfinite(output).all() for output in outputs):
            return self._run(inputs, half=False)
        return outputs

    def _run(self, inputs: Arrays, half: bool) -> Arrays:
        import torch

        with (
            torch.inference_mode(),
            torch.autocast(torch.device(self.device).type, torch.float16, enabled=half),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),  # TF32 has float16's few digits
        ):
            outputs = self.module(*(torch.tensor(array).to(self.device) for array in inputs))
        outputs = outputs if isinstance(outputs, tuple | list) else (outputs,)
        return tuple(output.float().cpu().numpy() for output in outputs)
