"""Compression, dual attention and a filter, learned on the target and its surroundings."""

import math

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn import functional as F

from ..modeling.frame_network import ONLINE_STRIDE
from .memory import SampleMemory
from .solver import gauss_newton


class OnlineClassifier:
    """Scores each cell of (N, H, W, C) features: about 1 on the target's centre, and 0 elsewhere.

    The first frame teaches all three parts. After it, only the filter learns. Boxes are centred, in crop
    pixels from the crop's centre.
    """

    def __init__(self, settings: CfgNode, features: Tensor, boxes: np.ndarray) -> None:
        self.settings, self.side = settings, features.shape[1]
        channels, hidden = settings.CHANNELS, settings.CHANNELS // 2
        self.shapes = [(features.shape[3], channels), (channels, hidden), (hidden, channels)]
        self.shapes.append((settings.FILTER_SIZE**2, channels))
        sizes = [math.prod(shape) for shape in self.shapes]
        generator = torch.Generator().manual_seed(0)
        start = torch.cat(
            [torch.randn(shape, generator=generator).flatten() / shape[0] for shape in self.shapes]
        )
        start[-sizes[-1] :] /= channels
        decays = [settings.COMPRESSION_DECAY] * 3 + [settings.FILTER_DECAY]
        decay = torch.tensor(decays).repeat_interleave(torch.tensor(sizes))
        labels = self._labels(boxes)

        def residuals(weights: Tensor) -> Tensor:
            *attention, kernel = self._unpack(weights)
            return (self._filter(self._attend(features, *attention), kernel) - labels) / len(labels) ** 0.5

        steps = settings.FIRST_STEPS, settings.FIRST_CG_STEPS
        learned = gauss_newton(residuals, start, decay, *steps)
        *self.attention, self.kernel = self._unpack(learned)
        self.memory = SampleMemory(self.compress(features), labels, settings.MEMORY, settings.FIRST_SHARE)
        self.waiting = 0  # samples that the filter has not learned from

    def compress(self, features: Tensor) -> Tensor:
        return self._attend(features, *self.attention)

    def score(self, compressed: Tensor) -> Tensor:
        return self._filter(compressed, self.kernel)

    def learn(self, compressed: Tensor, box: np.ndarray, distracted: bool) -> None:
        """Remember one sample. A distractor in it doubles its weight, and brings the next update forward."""
        self.memory.add(compressed[0], self._labels(box[None])[0], self.settings.RATE * (1 + distracted))
        self.waiting += 1
        if self.waiting >= (self.settings.DISTRACTED_PERIOD if distracted else self.settings.PERIOD):
            self.waiting = 0
            features, labels, weights = self.memory.contents()
            roots = torch.from_numpy(weights).sqrt()[:, None, None]

            def residuals(kernel: Tensor) -> Tensor:
                return (self._filter(features, kernel.view_as(self.kernel)) - labels) * roots

            decay, steps = self.settings.FILTER_DECAY, self.settings.CG_STEPS
            self.kernel = gauss_newton(residuals, self.kernel.flatten(), decay, 1, steps).view_as(self.kernel)

    def _unpack(self, weights: Tensor) -> list[Tensor]:
        parts = weights.split([math.prod(shape) for shape in self.shapes])
        return [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _attend(self, features: Tensor, projection: Tensor, squeeze: Tensor, excite: Tensor) -> Tensor:
        compressed = _project(features, projection.T)
        if self.settings.ATTENTION == "none":
            return compressed
        channel = ((compressed.mean((1, 2), keepdim=True) @ squeeze).relu() @ excite).sigmoid()
        spatial = compressed.mean(3, keepdim=True)
        if self.settings.ATTENTION == "softmax":
            return compressed * (channel + spatial.flatten(1).softmax(1).view_as(spatial))
        return compressed * (channel + spatial.sigmoid())

    def _filter(self, compressed: Tensor, kernel: Tensor) -> Tensor:
        """A convolution with one output channel, as a projection and a sum of shifts, which is faster."""
        size = self.settings.FILTER_SIZE
        taps = _project(compressed, kernel).flatten(1, 2).transpose(1, 2)
        inside = slice(size // 2, size // 2 + self.side)
        return F.fold(taps, self.side + size - 1, size)[:, 0, inside, inside]

    def _labels(self, boxes: np.ndarray) -> Tensor:
        cells = ONLINE_STRIDE * (np.arange(self.side) - (self.side - 1) / 2)
        sigma = self.settings.LABEL_SIGMA * np.sqrt(boxes[:, 2:].prod(1)).clip(2 * ONLINE_STRIDE)
        bells = np.exp(-0.5 * ((cells - boxes[:, :2, None]) / sigma[:, None, None]) ** 2)
        return torch.from_numpy(bells[:, 1, :, None] * bells[:, 0, None, :]).float()


def _project(features: Tensor, rows: Tensor) -> Tensor:
    """`features @ rows.T`, through the convolution kernels, which are over twice as fast on some CPUs."""
    return F.conv2d(features.permute(0, 3, 1, 2), rows[..., None, None]).permute(0, 2, 3, 1)
