"""Compression, dual attention and a filter, learned on the target and its surroundings.

Inside, features are laid out as (rows, channels, columns, samples). Every step is then a matrix product
that copies nothing, which is several times faster than a convolution with one output channel.
"""

import math

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor

from ..modeling.frame_network import ONLINE_STRIDE
from .memory import SampleMemory
from .solver import gauss_newton


class OnlineClassifier:
    """Scores each cell of a crop's features: about 1 on the target's centre, and 0 elsewhere.

    It starts from (N, H, W, C) features, which teach all three parts. After that only the filter learns.
    Boxes are centred, in crop pixels from the crop's centre.
    """

    def __init__(self, settings: CfgNode, features: Tensor, boxes: np.ndarray) -> None:
        self.settings, self.side = settings, features.shape[1]
        channels, hidden, size = settings.CHANNELS, settings.CHANNELS // 2, settings.FILTER_SIZE
        self.shapes = [
            (channels, features.shape[3]),
            (hidden, channels),
            (channels, hidden),
            (size**2, channels),
        ]
        # Along one axis: whether output cell o takes the response of cell i to tap k.
        o, i, k = torch.meshgrid(*map(torch.arange, (self.side, self.side, size)), indexing="ij")
        shifts = (i == o + k - (size - 1) // 2).float()
        self.row_shifts, self.column_shifts = shifts.flatten(1), shifts.transpose(1, 2).flatten(1)

        samples, labels = features.permute(1, 3, 2, 0).contiguous(), self._labels(boxes)
        *self.attention, self.kernel = self._first_fit(samples, labels)
        compressed = self._attend(samples, *self.attention)
        self.memory = SampleMemory(compressed, labels, settings.MEMORY, settings.FIRST_SHARE)
        self.waiting = 0  # samples that the filter has not learned from

    def compress(self, features: Tensor) -> Tensor:
        """From one crop's (H, W, C) features to what `score` and `learn` take."""
        return self._attend(features.transpose(1, 2)[..., None], *self.attention)

    def score(self, compressed: Tensor) -> Tensor:
        return self._filter(compressed, self.kernel)[..., 0]

    def learn(self, compressed: Tensor, box: np.ndarray, distracted: bool) -> None:
        """Remember one sample. A distractor in it doubles its weight, and brings the next update forward."""
        memory = self.memory
        memory.add(compressed[..., 0], self._labels(box[None])[..., 0], self.settings.RATE * (1 + distracted))
        self.waiting += 1
        if self.waiting < (self.settings.DISTRACTED_PERIOD if distracted else self.settings.PERIOD):
            return
        self.waiting, roots = 0, torch.from_numpy(memory.weights).sqrt()

        def residuals(kernel: Tensor) -> Tensor:
            return (self._filter(memory.features, kernel.view_as(self.kernel)) - memory.labels) * roots

        decay, steps = self.settings.FILTER_DECAY, self.settings.CG_STEPS
        self.kernel = gauss_newton(residuals, self.kernel.flatten(), decay, 1, steps).view_as(self.kernel)

    def _first_fit(self, samples: Tensor, labels: Tensor) -> list[Tensor]:
        settings, sizes = self.settings, [math.prod(shape) for shape in self.shapes]
        spreads = torch.tensor([1 / inputs for _, inputs in self.shapes[:3]] + [1 / sizes[3]])
        decays = torch.tensor([settings.COMPRESSION_DECAY] * 3 + [settings.FILTER_DECAY])
        spread, decay = (values.repeat_interleave(torch.tensor(sizes)) for values in (spreads, decays))
        start = spread * torch.randn(len(spread), generator=torch.Generator().manual_seed(0))

        def unpack(weights: Tensor) -> list[Tensor]:
            return [part.view(shape) for part, shape in zip(weights.split(sizes), self.shapes, strict=True)]

        def residuals(weights: Tensor) -> Tensor:
            *attention, kernel = unpack(weights)
            return (self._filter(self._attend(samples, *attention), kernel) - labels) / labels.shape[2] ** 0.5

        return unpack(gauss_newton(residuals, start, decay, settings.FIRST_STEPS, settings.FIRST_CG_STEPS))

    def _attend(self, features: Tensor, projection: Tensor, squeeze: Tensor, excite: Tensor) -> Tensor:
        compressed = _multiply(projection, features)
        if self.settings.ATTENTION == "none":
            return compressed
        channel = (excite @ (squeeze @ compressed.mean(0).mean(1)).relu()).sigmoid()[:, None]
        spatial = compressed.mean(1, keepdim=True)
        if self.settings.ATTENTION == "softmax":
            return compressed * (channel + spatial.flatten(0, 2).softmax(0).view_as(spatial))
        return compressed * (channel + spatial.sigmoid())

    def _filter(self, compressed: Tensor, kernel: Tensor) -> Tensor:
        """(rows, columns, samples): each cell's response to each tap, shifted into place and summed."""
        rows = self.row_shifts @ _multiply(kernel, compressed).view(self.row_shifts.shape[1], -1)
        return _multiply(self.column_shifts, rows.view(self.side, -1, compressed.shape[3]))

    def _labels(self, boxes: np.ndarray) -> Tensor:
        cells = ONLINE_STRIDE * (np.arange(self.side) - (self.side - 1) / 2)
        sigma = self.settings.LABEL_SIGMA * np.sqrt(boxes[:, 2:].prod(1)).clip(2 * ONLINE_STRIDE)
        across, down = np.exp(-0.5 * ((cells[:, None] - boxes.T[:2, None]) / sigma) ** 2)
        return torch.from_numpy(down[:, None] * across).float()


def _multiply(matrix: Tensor, stack: Tensor) -> Tensor:
    """Apply the matrix along the stack's second axis."""
    product = torch.bmm(matrix.expand(len(stack), -1, -1), stack.flatten(2))
    return product.unflatten(2, stack.shape[2:])
