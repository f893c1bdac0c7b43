"""A first look at a raster, through a few small windows: which bands are radar, and what is only fill."""

from collections.abc import Sequence

import numpy as np

from ..files.errors import InputError
from ..runtime.boxes import Rectangle
from .bands import Band
from .raster import Raster

SIDE = 64  # of a window
_ROWS, _COLUMNS = 12, 16
_SMOOTH = 0.1  # a band that is less rough than this share of the roughest holds no speckle


def spread_over(raster: Raster, allowed: np.ndarray) -> list[Rectangle]:
    """Windows from the true items of a map of them, on few rows, since files are read by rows."""

    def some(values: np.ndarray, count: int) -> list[int]:
        count = min(count, len(values))
        return list(values[((np.arange(count) + 0.5) * len(values) / max(count, 1)).astype(int)].tolist())

    return [
        (x * SIDE, y * SIDE, min((x + 1) * SIDE, raster.width), min((y + 1) * SIDE, raster.height))
        for y in some(np.flatnonzero(allowed.any(1)), _ROWS)
        for x in some(np.flatnonzero(allowed[y]), _COLUMNS)
    ]


def fill_values(raster: Raster, band: Band, windows: Sequence[np.ndarray]) -> list[float]:
    """Its no-data value, and any extreme that fills half of a window, or of a row at a corner."""
    fills = [band.nodata] if band.nodata and np.isfinite(band.nodata) else []
    reach = min(SIDE, raster.width)
    corners = [
        band.read(x, y, x + reach, y + 1) for x in (0, raster.width - reach) for y in (0, raster.height - 1)
    ]
    known = np.concatenate([window[np.isfinite(window) & (window != 0)] for window in (*windows, *corners)])
    known = known[~np.isin(known, fills)]
    if len(np.unique(known[:: len(known) // 4096 + 1])) < 8:  # a drawing, whose flat parts are its sea
        return fills
    for value in (known.min(), known.max()):
        if any(2 * np.count_nonzero(window == value) > window.size for window in (*windows, *corners)):
            fills.append(value)
    return fills


def speckled_bands(raster: Raster, windows: dict[Band, list[np.ndarray]]) -> list[Band]:
    """Incidence angles, heights and masks are smooth from pixel to pixel, and radar values are not."""
    roughness = {band: _roughness(seen) for band, seen in windows.items()}
    bands = [band for band in windows if roughness[band] >= _SMOOTH * max(roughness.values())]
    if raster.named:
        return bands
    if len(bands) > 3 and not bands[0].colour:
        raise InputError(f"{raster.name}: has {len(bands)} radar bands, and none is named VV, VH, HH or HV")
    return bands[:2]  # the third band of a colour composite is made from the other two


def _roughness(windows: Sequence[np.ndarray]) -> float:
    """How far a pixel usually lies from the line through its neighbours, over its window's range."""
    shares = []
    for window in windows:
        if window.shape[1] > 2 and np.isfinite(window).all() and np.count_nonzero(window) > window.size / 2:
            values = window[::4].astype(float)
            low, high = np.percentile(values, (5, 95))
            shares += [np.median(np.abs(np.diff(values, 2))) / (high - low)] if high > low else []
    return float(np.percentile(shares, 75)) if shares else 0.0
