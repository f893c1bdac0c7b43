"""Compression, dual attention and a filter, learned on the target and its surroundings."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np
from fvcore.common.config import CfgNode

from ..score_grid import ONLINE_STRIDE
from .layers import Attention, correlate, feature_gradient, kernel_gradient
from .memory import SampleMemory
from .solver import Linear, gauss_newton

# ATOM's.
_COMPRESSION_DECAY, _FILTER_DECAY = 1e-4, 0.1  # the regularisers; the first is the attention's too
_LABEL_SIGMA = 0.25  # of the root of the target's area
_FIRST_CG_STEPS, _CG_STEPS = 10, 5  # in each Gauss-Newton step on the first frame, and in a later update
_RATE, _FIRST_SHARE = 0.01, 0.25  # a new sample's share of the weight, and the least that the first ones keep


class OnlineClassifier:
    """Scores each cell of a crop's features: about 1 on the target's centre, and 0 elsewhere.

    It starts from (N, H, W, C) features, which teach all three parts. After that only the filter learns.
    Boxes are centred, in crop pixels from the crop's centre.
    """

    def __init__(self, settings: CfgNode, features: np.ndarray, boxes: np.ndarray) -> None:
        self.settings, self.side = settings, features.shape[1]
        channels, hidden, size = settings.CHANNELS, settings.CHANNELS // 2, settings.FILTER_SIZE
        self.shapes = [
            (channels, features.shape[3]),
            (hidden, channels),
            (channels, hidden),
            (size**2, channels),
        ]
        samples, labels = features.transpose(3, 1, 2, 0).copy(), self._labels(boxes)
        *self.attention, self.kernel = self._first_fit(samples, labels)
        compressed = Attention(samples, self.attention, settings.ATTENTION).output
        self.memory = SampleMemory(compressed, labels, settings.MEMORY, _FIRST_SHARE)
        self.waiting = 0  # samples that the filter has not learned from
        self._update: Iterator[np.ndarray] = iter(())

    def compress(self, features: np.ndarray) -> np.ndarray:
        """From one crop's (H, W, C) features to what `score` and `learn` take."""
        sample = features.transpose(2, 0, 1)[..., None]
        return Attention(sample, self.attention, self.settings.ATTENTION).output

    def score(self, compressed: np.ndarray) -> np.ndarray:
        return correlate(compressed, self.kernel)[..., 0]

    def learn(self, compressed: np.ndarray, box: np.ndarray, distracted: bool) -> None:
        """Remember one sample. A distractor in it doubles its weight, and brings the next update forward."""
        settings = self.settings
        self.memory.add(compressed[..., 0], self._labels(box[None])[..., 0], _RATE * (1 + distracted))
        self.waiting += 1
        if self.waiting < (settings.DISTRACTED_PERIOD if distracted else settings.PERIOD):
            return
        self.waiting, self._update = 0, self._refit()
        if not settings.SPREAD:
            self.advance(None)

    def advance(self, steps: int | None) -> None:
        """Go on with the filter's update, if one is under way. With no number of `steps`, finish it."""
        for kernel in islice(self._update, steps):
            self.kernel = kernel.reshape(self.kernel.shape)

    def residuals(self, weights: np.ndarray, samples: np.ndarray, labels: np.ndarray) -> Linear:
        """The errors on the first samples, as a function of the weights of all three parts."""
        *attention, kernel = self._unpack(weights)
        layer, scale = Attention(samples, attention, self.settings.ATTENTION), labels.shape[2] ** -0.5

        def forward(change: np.ndarray) -> np.ndarray:
            *parts, taps = self._unpack(change)
            return scale * (correlate(layer.forward(*parts), kernel) + correlate(layer.output, taps))

        def backward(errors: np.ndarray) -> np.ndarray:
            parts = layer.backward(feature_gradient(kernel, errors))
            return scale * np.concatenate([*parts, kernel_gradient(layer.output, kernel, errors)], None)

        return Linear(scale * (correlate(layer.output, kernel) - labels), forward, backward)

    def _first_fit(self, samples: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
        settings, sizes = self.settings, [math.prod(shape) for shape in self.shapes]
        spreads = [1 / inputs for _, inputs in self.shapes[:3]] + [1 / sizes[3]]
        decays = [_COMPRESSION_DECAY] * 3 + [_FILTER_DECAY]
        spread, decay = np.array([spreads, decays], np.float32).repeat(sizes, 1)
        start = spread * np.random.default_rng(0).standard_normal(len(spread), np.float32)
        steps = settings.FIRST_STEPS, _FIRST_CG_STEPS
        fits = deque([start], maxlen=1)
        fits.extend(gauss_newton(lambda w: self.residuals(w, samples, labels), start, decay, *steps))
        return self._unpack(fits[0])

    def _refit(self) -> Iterator[np.ndarray]:
        """Fit the filter to the memory. Each step gives a better one."""
        features, kernel, roots = self.memory.features, self.kernel, np.sqrt(self.memory.weights)

        def forward(change: np.ndarray) -> np.ndarray:
            return roots * correlate(features, change.reshape(kernel.shape))

        def backward(errors: np.ndarray) -> np.ndarray:
            return kernel_gradient(features, kernel, roots * errors).ravel()

        def residuals(weights: np.ndarray) -> Linear:
            return Linear(forward(weights) - roots * self.memory.labels, forward, backward)

        return gauss_newton(residuals, kernel.ravel(), _FILTER_DECAY, 1, _CG_STEPS)

    def _unpack(self, weights: np.ndarray) -> list[np.ndarray]:
        parts = np.split(weights, np.prod(self.shapes[:-1], 1).cumsum())
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _labels(self, boxes: np.ndarray) -> np.ndarray:
        cells = ONLINE_STRIDE * (np.arange(self.side) - (self.side - 1) / 2)
        sigma = _LABEL_SIGMA * np.sqrt(boxes[:, 2:].prod(1)).clip(2 * ONLINE_STRIDE)
        across, down = np.exp(-0.5 * ((cells[:, None] - boxes.T[:2, None]) / sigma) ** 2)
        # Smaller values would become subnormal, which many CPUs are very slow at.
        return (down[:, None] * across).round(9).astype(np.float32)
