"""Narrowing what the screen passes, by a tiny network that has learned where the detector finds anything."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..runtime.compiled import Network, in_batches
from .screening import STRIDE
from .windows import usual_window, windows_around

CELL = 16  # pixels
_BAR = 0.4  # the scout's score at which a cell passes, for the weights' own threshold or a higher one
_WHOLE = 0.015  # the share of bright cells from which one run on the tile is faster than one on each window
_BATCH_PIXELS = 2**18


@dataclass(frozen=True)
class Scout:
    run: Network
    threshold: float  # the detector's own, at which the bar was chosen

    def __call__(self, tiles: list[tuple[np.ndarray, np.ndarray]], threshold: float) -> list[np.ndarray]:
        """For each tile's grey pixels and bright cells: the cells near those that a ship may reach."""
        bar = _BAR * math.sqrt(np.clip(threshold / self.threshold, 1e-3, 1))
        places = [(number, window) for number, tile in enumerate(tiles) for window in _windows(*tile)]
        views = [tiles[number][0][None, y1:y2, x1:x2] for number, (x1, y1, x2, y2) in places]
        passed = [np.zeros(np.array(pixels.shape) // CELL, bool) for pixels, _ in tiles]
        for place, (logits,) in in_batches(self.run, views, _BATCH_PIXELS):
            number, window = places[place]
            x1, y1, x2, y2 = (side // CELL for side in window)
            passed[number][y1:y2, x1:x2] |= logits > math.log(bar / (1 - bar))
        return [cells & _near(bright) for cells, (_, bright) in zip(passed, tiles, strict=True)]


def _windows(pixels: np.ndarray, bright: np.ndarray) -> list[tuple[int, int, int, int]]:
    if bright.mean() > _WHOLE:
        return [(0, 0, pixels.shape[1], len(pixels))]
    return [usual_window(window, pixels.shape, STRIDE) for window in windows_around(bright)[0]]


def _near(bright: np.ndarray) -> np.ndarray:
    near = cv2.dilate(bright.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return np.asarray(near.repeat(STRIDE // CELL, 0).repeat(STRIDE // CELL, 1))
