"""Running the networks on windows of a frame."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor

from twin_det.runtime.compiled import Arrays, Network, OpenVinoNetwork, TorchNetwork, compile_network
from twin_det.runtime.device import device_name
from twin_det.runtime.weights import read_graph

from ..geometry import Window
from ..modeling.frame_network import ONLINE_STRIDE, FrameNetwork
from ..modeling.weights import load_network
from ..online.classifier import OnlineClassifier


class Query(NamedTuple):
    window: Window
    size: np.ndarray  # that the target is expected to have, in the frame
    template: Tensor
    classifier: OnlineClassifier | None


@dataclass
class Response:
    """What the networks saw in one window. Each anchor of each cell has a row in the arrays."""

    window: Window
    boxes: np.ndarray  # centred, in the frame
    siamese: np.ndarray
    online: np.ndarray  # the Siamese scores again, where there is no classifier
    in_view: np.ndarray  # the share of the box that is not hidden
    features: Tensor  # for the template
    compressed: Tensor  # for the classifier


class Matcher:
    """Answers the queries of all targets at once. On CUDA they make one batch, and one wait for the device.

    Templates and classifiers are small, and stay on the CPU.
    """

    def __init__(self, weights: Path, cfg: CfgNode) -> None:
        self.network = load_network(weights, cfg)
        module, device = FrameNetwork(self.network, cfg), device_name(cfg.MODEL.DEVICE)
        self.side, self.batched = module.side, device != "cpu"
        self.run = _runner(module, weights, cfg.SIAMOL.RUNTIME, device)
        self.inputs, self.blank = module.inputs, module.blank_inputs()
        proposals, _, online = self.run(*self.blank)
        # Where each of the RPN's cells lies among the classifier's.
        centres = self.network.cell_centres(proposals.shape[2]).numpy()
        self.grid = np.moveaxis(centres / ONLINE_STRIDE + (online.shape[1] - 1) / 2, 2, 0).copy()

    def window(self, box: np.ndarray) -> Window:
        return Window(box[:2].copy(), self.network.zoom(box[2:]), self.side)

    def describe(self, crops: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """The template features of the first crop, and the classifier's features of all."""
        outputs = self._forward([(crop[None], *self.blank[1:]) for crop in crops])
        _, features, online = zip(*outputs, strict=True)
        return torch.from_numpy(features[0][None]), torch.from_numpy(np.stack(online))

    def template(self, features: Tensor, box: np.ndarray) -> Tensor:
        """The template of a box in crop pixels."""
        return self.network.template(features, torch.from_numpy(box[None]).float())

    def answer(self, frame: np.ndarray, queries: Sequence[Query]) -> list[Response]:
        outputs = self._forward(
            [
                self.inputs(window.crop(frame), template, size / window.scale)
                for window, size, template, _ in queries
            ]
        )
        return [self._response(query, *output) for query, output in zip(queries, outputs, strict=True)]

    def _forward(self, inputs: Sequence[Arrays]) -> list[Arrays]:
        outputs: list[Arrays] = []
        for batch in [inputs] if self.batched and inputs else [[one] for one in inputs]:
            outputs += zip(
                *self.run(*(np.concatenate(part) for part in zip(*batch, strict=True))), strict=True
            )
        return outputs

    def _response(
        self, query: Query, proposals: np.ndarray, features: np.ndarray, online: np.ndarray
    ) -> Response:
        rows, compressed = proposals.reshape(-1, 6), torch.from_numpy(online)
        learned = siamese = rows[:, 4]
        if query.classifier:
            compressed = query.classifier.compress(compressed)
            scores = query.classifier.score(compressed).numpy()
            scores = cv2.remap(
                scores, self.grid[0], self.grid[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
            )
            learned = np.tile(scores.ravel(), len(proposals))
        boxes = query.window.to_frame(rows[:, :4])
        return Response(
            query.window, boxes, siamese, learned, rows[:, 5], torch.from_numpy(features[None]), compressed
        )


def _runner(module: FrameNetwork, weights: Path, runtime: str, device: str) -> Network:
    if device != "cpu" or runtime == "torch":
        return TorchNetwork(copy.deepcopy(module), device)
    if runtime == "int8" and (graph := read_graph(weights, module.name)):
        return OpenVinoNetwork(graph)
    return compile_network(module, module.blank_inputs(), device)
