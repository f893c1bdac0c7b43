"""From any radar product's values to the 8-bit amplitude pictures that the network knows.

Amplitude, power and decibels differ, in logarithms, only by a scale and an offset. Measuring both on the sea
makes the result independent of how a scene was stored, with no need to be told.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

SEA_GREY = 25.0  # the sea's median in the output, as in SSDD

# From the median to the 95th percentile of log amplitude: for 4 looks or more, and for a single look.
_SPREAD_RANGE = (0.35, 0.73)
_CLIPPED_SPREAD = 1.0  # the most that it is stretched to in a band whose bright end was clipped


class Radiometry:
    """One band's conversion, fitted on small windows of its values in which 0 is no data."""

    def __init__(self, windows: Sequence[np.ndarray], dtype: np.dtype) -> None:
        sea = _sea_quantiles(windows)
        self.speckled = bool(len(sea))
        known = np.concatenate([np.zeros(0), *map(_known, windows)])
        if self.speckled:
            self.logarithmic, self.scale, self.level = _fit(sea, _ceiling(known, dtype))
        else:
            self.logarithmic, self.scale, self.level = _guess(known, sum(window.size for window in windows))
        self._table = None
        if dtype.kind in "iu" and dtype.itemsize <= 2:
            every_value = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
            self._table = self.grey(every_value[None])

    def grey(self, values: np.ndarray) -> np.ndarray:
        """The values as 8-bit amplitude, with no data black."""
        if self._table is not None:
            return cv2.LUT(values.view(f"u{values.itemsize}"), self._table)
        with np.errstate(all="ignore"):
            logs = values.astype(np.float32) if self.logarithmic else np.log(values, dtype=np.float32)
            logs -= self.level
            logs *= self.scale
            amplitude = cv2.patchNaNs(np.exp(np.minimum(logs, 3, out=logs), out=logs))
        return cv2.convertScaleAbs(amplitude, alpha=SEA_GREY) * (values != 0)


def _fit(sea: np.ndarray, ceiling: float | None) -> tuple[bool, float, float]:
    """Whether the values are logarithms already, and their logarithms' scale and sea level."""
    low, median, high = sea.T
    # Speckle has a long bright tail in linear units, and a long dark one in decibels.
    logarithmic = bool(np.median(median) <= 0 or np.median(high - median) < 0.93 * np.median(median - low))
    if not logarithmic:
        low, median, high = np.log(np.maximum(sea, np.median(median) * 1e-3)).T
    upper = np.median(high - median)
    # How much longer the dark tail is tells the number of looks, and so the speckle's spread in amplitude.
    spread = np.clip(np.median(median - low) / upper - 1, *_SPREAD_RANGE)
    scale, level = spread / upper, np.median(median)
    if ceiling is not None:  # what was clipped in the file must come out white: by contrast, then by gain
        top, headroom = ceiling if logarithmic else np.log(ceiling), np.log(255 / SEA_GREY)
        scale = max(scale, min(headroom / max(top - level, upper), _CLIPPED_SPREAD / upper))
        level = min(level, top - headroom / scale)
    return logarithmic, float(scale), float(level)


def _ceiling(known: np.ndarray, dtype: np.dtype) -> float | None:
    """The value at which the band was clipped, if it was."""
    top = float(known.max())
    return top if np.count_nonzero(known == top) >= 8 else 255 if dtype == np.uint8 else None


def _guess(known: np.ndarray, pixels: int) -> tuple[bool, float, float]:
    """With no speckle to measure, values are taken as amplitude, or as decibels if they are negative."""
    median = float(np.median(known)) if 2 * known.size > pixels else SEA_GREY
    return (True, math.log(10) / 20, median) if median <= 0 else (False, 1.0, math.log(median))


def _known(window: np.ndarray) -> np.ndarray:
    return window[np.isfinite(window) & (window != 0)]


def _sea_quantiles(windows: Sequence[np.ndarray]) -> np.ndarray:
    """The 5th, 50th and 95th percentiles of the darker windows, which are sea if anything is."""
    rows = []
    for window in windows:
        known = np.sort(_known(window))
        if known.size >= window.size / 2:
            rows.append(known[[int(share * known.size) for share in (0.05, 0.5, 0.95)]])
    quantiles = np.array([row for row in rows if row[2] > row[1]], float).reshape(-1, 3)
    return quantiles[np.argsort(quantiles[:, 1], kind="stable")][: (len(quantiles) + 2) // 3]
