"""From a training checkpoint to something fast: a compiled network, a small weights file, or ONNX."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.modeling import RetinaNet, build_model

from .config import load_config
from .files.config import merge_stored
from .files.errors import InputError, blame
from .files.outputs import atomic_output
from .modeling.dense import DenseDetector
from .runtime.compiled import Arrays, Network, OpenVinoNetwork, compile_network, to_graph
from .runtime.weights import Graph, load_state, load_weights, read_graph, save_weights
from .weights import GRAPH, KIND, SCOUT


def load_model(path: Path) -> tuple[CfgNode, RetinaNet]:
    """The config and the PyTorch model of a weights file, on the CPU."""
    weights = load_weights(path, KIND)
    with blame(path, "its weights do not fit its config", RuntimeError, KeyError, AssertionError):
        cfg = merge_stored(load_config(), weights.config)
        cfg.MODEL.DEVICE = "cpu"
        model = build_model(cfg)
        load_state(model, weights.state)
    return cfg, model.eval()


def compile_weights(path: Path, device: str, half: bool) -> Network:
    dense, example, shapes = _for_detection(path)
    return compile_network(dense, example, device, shapes, half)


def add_int8_graph(path: Path, cfg: CfgNode, calibration: Sequence[np.ndarray]) -> None:
    """Rewrite a checkpoint with `cfg` and an int8 graph, from which the CPU runs it fastest.

    `calibration` holds typical uint8 images as (channels, rows, columns), in multiples of 32 pixels.
    """
    dense, example, shapes = _for_detection(path)
    dense.prepare_for_int8(torch.from_numpy(image[None]) for image in calibration[:32])
    graph = to_graph(dense, example, shapes, [(image[None],) for image in calibration])
    weights = load_weights(path, KIND)
    save_weights(path, weights.state, cfg, KIND, training=weights.training, graphs={GRAPH: graph})


def export_weights(source: Path, target: Path) -> None:
    """Write a checkpoint without its training state and output folder, with float16 kernels."""
    weights = load_weights(source, KIND)
    config = weights.config | {"OUTPUT_DIR": "output"}
    save_weights(target, weights.state, config, KIND, half=True, graphs=graphs_of(source))


def graphs_of(path: Path) -> dict[str, Graph]:
    return {name: graph for name in (GRAPH, SCOUT) if (graph := read_graph(path, name))}


def export_onnx(source: Path, target: Path) -> float:
    """Write `DenseDetector` as ONNX, and return the largest difference of its scores from PyTorch's."""
    _, model = load_model(source)
    dense = DenseDetector(model).eval()
    free = {"images": {0: "images", 2: "rows", 3: "columns"}}
    free |= {name: {0: "images", 1: "anchors"} for name in ("scores", "boxes")}
    with atomic_output(target) as scratch, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            dense,
            (torch.from_numpy(_example(model)),),
            scratch,
            input_names=["images"],
            output_names=["scores", "boxes"],
            dynamic_axes=free,
            opset_version=17,
            dynamo=False,
        )
        probe = _example(model, 3, 192, 96)  # not the traced shape
        scores, boxes = OpenVinoNetwork(Graph(scratch.read_bytes(), b""))(probe)
        expected_scores, expected_boxes = (output.numpy() for output in dense(torch.from_numpy(probe)))
        difference = float(np.abs(scores - expected_scores).max())
        if not (difference < 1e-3 and np.allclose(boxes, expected_boxes, rtol=1e-2, atol=0.1)):
            raise InputError(f"{source}: its ONNX form does not agree with PyTorch, so it was not written")
    return difference


def _for_detection(path: Path) -> tuple[DenseDetector, Arrays, list[tuple[int, ...]]]:
    """The network that `ShipDetector` runs, an input to trace it on, and that input's free axes."""
    _, model = load_model(path)
    example = _example(model)
    return DenseDetector(model, branches=True), (example,), [(-1, example.shape[1], -1, -1)]


def _example(model: RetinaNet, images: int = 2, rows: int = 128, columns: int = 160) -> np.ndarray:
    """Dark noise with one bright patch."""
    example = np.random.default_rng(0).integers(
        0, 60, (images, len(model.pixel_mean), rows, columns), np.uint8
    )
    example[..., 40:48, 30:60] = 255
    return example
