"""The classifier's layers, with their derivatives written out so that tracking need not load PyTorch.

Features are laid out as (channels, rows, columns, samples), and score maps as (rows, columns, samples).
Each layer is then one matrix product that copies nothing.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

Area = tuple[slice, slice]


class Attention:
    """Compresses `features`, and weighs each channel and each cell. The result is in `output`."""

    def __init__(self, features: np.ndarray, weights: Sequence[np.ndarray], kind: str) -> None:
        self.features, self.kind = features, kind
        projection, self.squeeze, self.excite = weights
        self.output = self.compressed = _mix(projection, features)
        if kind == "none":
            return
        self.pooled = _over_cells(self.compressed)
        self.hidden = np.maximum(self.squeeze @ self.pooled, 0)
        self.channel = _sigmoid(self.excite @ self.hidden)
        self.spatial = (_softmax if kind == "softmax" else _sigmoid)(self.compressed.mean(0))
        self.gain = self.channel[:, None, None] + self.spatial
        self.output = self.compressed * self.gain

    def forward(self, projection: np.ndarray, squeeze: np.ndarray, excite: np.ndarray) -> np.ndarray:
        """How the output changes with these changes of the weights."""
        compressed = _mix(projection, self.features)
        if self.kind == "none":
            return compressed
        hidden = (squeeze @ self.pooled + self.squeeze @ _over_cells(compressed)) * (self.hidden > 0)
        channel = (excite @ self.hidden + self.excite @ hidden) * self.channel * (1 - self.channel)
        gain = channel[:, None, None] + self._spatial_slope(compressed.mean(0))
        gain *= self.compressed
        compressed *= self.gain
        return np.add(compressed, gain, out=gain)

    def backward(self, output: np.ndarray) -> list[np.ndarray]:
        """The gradients of the weights, from that of the output."""
        if self.kind == "none":
            return [_pair(output, self.features), 0 * self.squeeze, 0 * self.excite]
        gain = output * self.compressed
        channel = _over_cells(gain) * self.channel * (1 - self.channel)
        hidden = self.excite.T @ channel * (self.hidden > 0)
        compressed = output * self.gain
        compressed += self._spatial_slope(gain.mean(0))
        compressed += (self.squeeze.T @ hidden)[:, None, None]
        cells = math.prod(output.shape[1:3])
        return [
            _pair(compressed, self.features),
            cells * hidden @ self.pooled.T,
            cells * channel @ self.hidden.T,
        ]

    def _spatial_slope(self, change: np.ndarray) -> np.ndarray:
        if self.kind == "softmax":
            return self.spatial * (change - (self.spatial * change).sum((0, 1)))
        return self.spatial * (1 - self.spatial) * change


def correlate(features: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Each cell's response to each of the (taps, channels) kernel's taps, shifted into place and summed."""
    taps, scores = _mix(kernel, features), np.zeros_like(features[0])
    for tap, (source, place) in zip(taps, _shifts(len(kernel), len(scores)), strict=True):
        scores[place] += tap[source]
    return scores


def kernel_gradient(features: np.ndarray, kernel: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The gradient of `correlate`'s kernel, from that of its scores."""
    return _pair(_unshift(scores, len(kernel)), features)


def feature_gradient(kernel: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The gradient of `correlate`'s features, from that of its scores."""
    return _mix(kernel.T, _unshift(scores, len(kernel)))


def _unshift(scores: np.ndarray, count: int) -> np.ndarray:
    taps = np.zeros((count, *scores.shape), scores.dtype)
    for tap, (source, place) in zip(taps, _shifts(count, len(scores)), strict=True):
        tap[source] = scores[place]
    return taps


@cache
def _shifts(taps: int, side: int) -> list[tuple[Area, Area]]:
    """For each tap, the cells that it reads and the cells that get its responses."""
    size = math.isqrt(taps)
    offsets = [tap - (size - 1) // 2 for tap in range(size)]
    spans = {sign * o: slice(max(0, sign * o), max(0, side + sign * o)) for o in offsets for sign in (1, -1)}
    return [((spans[y], spans[x]), (spans[-y], spans[-x])) for y in offsets for x in offsets]


def _mix(matrix: np.ndarray, features: np.ndarray) -> np.ndarray:
    return (matrix @ features.reshape(len(features), -1)).reshape(-1, *features.shape[1:])


def _pair(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each channel of `a` times each of `b`, summed over cells and samples."""
    return a.reshape(len(a), -1) @ b.reshape(len(b), -1).T


def _over_cells(features: np.ndarray) -> np.ndarray:
    """The mean of each channel and sample. A product is several times faster than `mean` on these axes."""
    cells = math.prod(features.shape[1:3])
    return np.full(cells, 1 / cells, features.dtype) @ features.reshape(len(features), cells, -1)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _softmax(maps: np.ndarray) -> np.ndarray:
    powers = np.exp(maps - maps.max((0, 1)))
    return powers / powers.sum((0, 1))
