"""Finding the few places in a tile that are worth the network's time.

This is a constant-false-alarm test with a low bar: it passes anything that stands out from the sea around it,
and the network decides what is a ship.
"""

import cv2
import numpy as np

from ..rasters.greys import widened

STRIDE = 32  # a window's sides are multiples of this
_PEAKS = 1.65  # how far above the local sea one pixel must be, over how far a cell's brightest usually is
_SIGMAS = 6.0  # or how far above it a 4×4 mean must be
_ALWAYS = 150  # a mean this bright passes whatever surrounds it, as in a harbour


def bright_cells(grey: np.ndarray, wide: bool = False) -> np.ndarray:
    """Which `STRIDE`-pixel cells of a tile, whose sides are multiples of that, may hold a ship.

    A boat shows in a pixel or two, and a faint hull only in a mean. `wide` greys are a raster's.
    """
    size = grey.shape[1] // STRIDE, grey.shape[0] // STRIDE
    means = cv2.blur(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (2, 2))
    sample = means[::2, ::2].astype(np.float32)
    level = cv2.resize(sample, size, interpolation=cv2.INTER_AREA)
    power = cv2.resize(sample * sample, size, interpolation=cv2.INTER_AREA)
    spread = np.sqrt(np.maximum(power - level**2, 0.5))
    blank = level == 0  # no data, or masked
    sea, peak = _typical(level, blank), peaks(grey, STRIDE).astype(np.float32)
    bar = np.minimum(sea + _SIGMAS * _typical(spread, blank), widened(np.array(_ALWAYS)) if wide else _ALWAYS)
    # The usual peak knows the speckle's tail, which its deviation does not.
    boats = peak > sea + _PEAKS * np.maximum(_typical(peak, blank) - sea, 1)
    return np.asarray(boats | (peaks(means, STRIDE // 2) > bar))


def peaks(values: np.ndarray, side: int) -> np.ndarray:
    rows = len(values) // side
    return np.asarray(values.reshape(rows, side, -1).max(1).reshape(rows, -1, side).max(2))


def _typical(values: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The median of the 5×5 cells around each, which a ship in a few of them does not move."""
    if blank.any() and not blank.all():
        values = np.where(blank, np.median(values[~blank]), values)
    return cv2.medianBlur(values, 5)
