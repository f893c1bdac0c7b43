"""Running the networks on windows of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fvcore.common.config import CfgNode

from twin_det.runtime.compiled import Arrays
from twin_det.runtime.device import device_name

from ..geometry import Crop
from ..online.classifier import OnlineClassifier
from ..score_grid import ONLINE_STRIDE, ScoreGrid
from .networks import TemplateUpdate, frame_network


class Query(NamedTuple):
    window: Crop
    size: np.ndarray  # that the target is expected to have, in the frame
    template: np.ndarray
    classifier: OnlineClassifier | None


@dataclass
class Response:
    """What the networks saw in one window. Each anchor of each cell has a row in the arrays."""

    window: Crop
    boxes: np.ndarray  # centred, in the frame
    siamese: np.ndarray
    online: np.ndarray  # the Siamese scores again, where there is no classifier
    in_view: np.ndarray  # the share of the box that is not hidden
    features: np.ndarray  # for the template
    compressed: np.ndarray  # for the classifier


class Matcher:
    """Answers the queries of all targets at once. On CUDA they make one batch, and one wait for the device.

    Templates and classifiers are small, and stay on the CPU.
    """

    def __init__(self, weights: Path, cfg: CfgNode) -> None:
        device = device_name(cfg.MODEL.DEVICE)
        self.run, self.updatenet = frame_network(weights, cfg, device), TemplateUpdate(weights)
        self.grid, self.side, self.batched = (
            ScoreGrid.from_config(cfg),
            cfg.SIAMOL.SEARCH.SIZE,
            device != "cpu",
        )
        self.blank = self.grid.blank_inputs(self.side, self.updatenet.channels)
        proposals, _, online = self.run(*self.blank)
        # Where each of the RPN's cells lies among the classifier's.
        centres = self.grid.centres(proposals.shape[2])
        self.in_online = np.moveaxis(centres / ONLINE_STRIDE + (online.shape[1] - 1) / 2, 2, 0).copy()

    def window(self, box: np.ndarray) -> Crop:
        return Crop(box[:2].copy(), self.grid.zoom(box[2:]), self.side)

    def describe(self, crops: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The template features of the first crop, and the classifier's features of all."""
        outputs = self._forward([(crop[None], *self.blank[1:]) for crop in crops])
        _, features, online = zip(*outputs, strict=True)
        return features[0][None], np.stack(online)

    def template(self, features: np.ndarray, box: np.ndarray) -> np.ndarray:
        """The template of a box in crop pixels."""
        return self.grid.template(features, box[None].astype(np.float32))

    def answer(self, frame: np.ndarray, queries: Sequence[Query]) -> list[Response]:
        outputs = self._forward(
            [
                self.grid.inputs(window.pixels(frame), template, size / window.scale)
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
        rows, compressed = proposals.reshape(-1, 6), online
        learned = siamese = rows[:, 4]
        if query.classifier:
            compressed = query.classifier.compress(compressed)
            scores = query.classifier.score(compressed)
            scores = cv2.remap(
                scores, self.in_online[0], self.in_online[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
            )
            learned = np.tile(scores.ravel(), len(proposals))
        boxes = query.window.to_frame(rows[:, :4])
        return Response(query.window, boxes, siamese, learned, rows[:, 5], features[None], compressed)
