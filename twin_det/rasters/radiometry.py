"""From any radar product's values to levels: thirds of a decibel, counted from the sea.

Amplitude, power and decibels differ, in logarithms, only by a scale and an offset. Measuring both on the sea
makes the result independent of how a scene was stored, with no need to be told.
"""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..geography.water import LEVELS_PER_DB
from .greys import LEVEL_RATIO, SEA_GREY, SEA_LEVEL, WHITE

# From the median to the 95th percentile of log amplitude: for 4 looks or more, and for a single look.
_SPREAD_RANGE = (0.35, 0.73)
_CLIPPED_SPREAD = 1.0  # the most that it is stretched to in a band whose bright end was clipped
_CLIPPED_WINDOWS = 0.5  # where this share of the sea's windows reach the ceiling, speckle itself was clipped
_DROWNED_SPREAD = 0.5
_PATCHY = 0.3  # the spread of a window's 8×8 means over that of its pixels, above which it is not water
_WATERY = 0.1  # the share of even quarters from which a scene with no mapped sea shows open water
_BRIGHT_RIM_DB = 4.0
_FAR_ABOVE = SEA_LEVEL + 42 * LEVELS_PER_DB  # a fill value past this is not one that echoes were clipped at


class Radiometry:
    """One band's conversion, fitted on small windows of its values in which 0 and the `fills` are no data.

    Unless they are `all_sea`, the patchy windows are taken for land.
    """

    def __init__(
        self,
        windows: Sequence[np.ndarray],
        dtype: np.dtype,
        fills: Sequence[float] = (),
        all_sea: bool = True,
    ) -> None:
        self._fills = list(fills)
        cleared = [np.where(np.isin(window, fills), 0, window) if fills else window for window in windows]
        even = cleared if all_sea else [part for window in cleared for part in even_quarters(window)]
        # A few quarters are even by chance on any land.
        self.on_water = all_sea or len(even) > _WATERY * 4 * sum(window.any() for window in cleared)
        sea = _sea_windows(even or cleared)
        self.speckled, self.drowned = bool(len(sea)), False
        known = np.concatenate([np.zeros(0), *map(_known, cleared)])
        if self.speckled:
            self.sea, self._ceiling = float(np.median(sea[:, 1])), _ceiling(known, dtype)
            if self._ceiling is not None:
                self._near_ceiling = self._ceiling - (self._ceiling - self.sea) / 32  # for JPEG's ripple
                self.drowned = bool(np.mean(sea[:, 3] >= self._near_ceiling) >= _CLIPPED_WINDOWS)
            if self.drowned:  # black is no longer zero either, so only differences mean anything
                self.logarithmic, self._level = True, self.sea
                self._scale = _DROWNED_SPREAD / float(np.median(sea[:, 2] - sea[:, 1]))
            else:
                self.logarithmic, self._scale, self._level = _fit(sea[:, :3], self._ceiling)
        else:
            self.logarithmic, self._scale, self._level = _guess(known, sum(window.size for window in windows))
        # A fill value that real echoes can reach also stands for those that did.
        tops = self._convert(np.array([fills], np.float32))[0] if fills else []
        self._saturating = [
            fill
            for fill, top in zip(fills, tops, strict=True)
            if top > SEA_LEVEL and (dtype == np.uint8 or WHITE - 1 <= top < _FAR_ABOVE)
        ]
        self._table = None
        if dtype.kind in "iu" and dtype.itemsize <= 2:
            every_value = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
            self._table = self._without_fill(every_value[None])

    def levels(self, values: np.ndarray) -> np.ndarray:
        """The values as uint8 fractions of a decibel, with the sea at SEA_LEVEL and no data at 0."""
        if self._table is None:
            levels = self._without_fill(values)
        else:
            levels = cv2.LUT(values.view(f"u{values.itemsize}"), self._table)
        for fill in self._saturating:
            _whiten_saturated(levels, values == fill)
        if self.drowned:
            _restore_hulls(levels, values >= self._near_ceiling)
        return levels

    def _without_fill(self, values: np.ndarray) -> np.ndarray:
        levels = self._convert(values)
        for fill in (0, *self._fills):
            levels[values == fill] = 0
        return levels

    def _convert(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            logs = values.astype(np.float32) if self.logarithmic else np.log(values, dtype=np.float32)
            logs -= self._level
            logs *= self._scale / LEVEL_RATIO
            logs += SEA_LEVEL
        return cv2.convertScaleAbs(cv2.patchNaNs(logs.clip(1, 255, out=logs)))


def _whiten_saturated(levels: np.ndarray, filled: np.ndarray) -> None:
    """A patch of the fill value with a bright rim is a hull or a town, and one with a dark rim is no data."""
    if not filled.any():
        return
    count, patches = cv2.connectedComponents(filled.view(np.uint8))
    grown = cv2.dilate(patches.astype(np.float32), np.ones((3, 3), np.uint8))
    rim = (grown > 0) & (levels > 0)
    owners = grown[rim].astype(int)
    brightness = np.bincount(owners, levels[rim], count) / np.bincount(owners, minlength=count).clip(1)
    levels[(brightness > SEA_LEVEL + _BRIGHT_RIM_DB * LEVELS_PER_DB)[patches]] = WHITE


def _restore_hulls(levels: np.ndarray, clipped: np.ndarray) -> None:
    """Where speckle is clipped like the ships, a pixel is as bright as its neighbours are clipped too."""
    share = cv2.GaussianBlur(clipped.astype(np.float32), (0, 0), 2.5)[clipped]
    grey = (255 * (share - 0.3) / 0.6).clip(1, 255)
    levels[clipped] = np.maximum(levels[clipped], SEA_LEVEL + np.log(grey / SEA_GREY) / LEVEL_RATIO)


def even_quarters(window: np.ndarray) -> Iterator[np.ndarray]:
    """Quarters, so that a river is wide enough for some."""
    for part in (part for half in np.array_split(window, 2) for part in np.array_split(half, 2, axis=1)):
        if min(part.shape) >= 32 and len(_known(part)) == part.size:
            values = part.astype(np.float32).clip(*np.percentile(part, (5, 95)))
            means = cv2.resize(values, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
            if means.std() < _PATCHY * values.std():
                yield part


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


def _sea_windows(windows: Sequence[np.ndarray]) -> np.ndarray:
    """The 5th, 50th, 95th and 100th percentiles of the darker windows, which are sea if anything is."""
    rows = []
    for window in windows:
        known = np.sort(_known(window))
        if known.size >= window.size / 2:
            rows.append(known[[*(int(share * known.size) for share in (0.05, 0.5, 0.95)), -1]])
    quantiles = np.array([row for row in rows if row[2] > row[1]], float).reshape(-1, 4)
    return quantiles[np.argsort(quantiles[:, 1], kind="stable")][: (len(quantiles) + 2) // 3]
