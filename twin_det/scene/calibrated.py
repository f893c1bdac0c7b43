"""A raster, masked and brought to the network's grey scale strip by strip."""

from functools import reduce

import numpy as np

from .masks import Exclusions, SceneMask
from .radiometry import Radiometry
from .raster import ArrayRaster, Raster

_CELL = 64  # side of the squares in which the mask is kept
_STRIP = 256  # rows converted at a time
_SURVEY_ROWS, _SURVEY_COLUMNS = 12, 16  # cells sampled to measure the sea


class CalibratedScene:
    def __init__(self, raster: Raster | ArrayRaster, exclusions: Exclusions | None) -> None:
        self.width, self.height, self.geo = raster.width, raster.height, raster.geo
        shape = -(-self.height // _CELL), -(-self.width // _CELL)
        self.mask = SceneMask(exclusions, self.geo) if exclusions and self.geo else None
        everywhere = np.ones(shape, bool)
        self._searched: np.ndarray
        self._searched, sea = self.mask.open_cells(shape, _CELL) if self.mask else (everywhere, everywhere)
        self.masked = 1 - float(self._searched.mean())

        # The whole scene's sea is measured, so that an area of interest does not change what is found in it.
        for cells in (sea, everywhere):
            windows = [
                (x, y, min(x + _CELL, self.width), min(y + _CELL, self.height)) for x, y in _survey(cells)
            ]
            bands = [
                (band, Radiometry([band.read(*w) for w in windows], band.dtype)) for band in raster.bands
            ]
            if any(radiometry.speckled for _, radiometry in bands):
                break
        self._bands = [pair for pair in bands if pair[1].speckled] or bands
        self._strips: dict[int, np.ndarray] = {}

    def worth_searching(self, window: tuple[int, int, int, int]) -> bool:
        x1, y1, x2, y2 = window
        return bool(self._searched[y1 // _CELL : -(-y2 // _CELL), x1 // _CELL : -(-x2 // _CELL)].any())

    def rows(self, y1: int, y2: int) -> np.ndarray:
        """Rows `y1` up to `y2` as uint8 grey. Called from top to bottom, it reads the file once."""
        numbers = range(y1 // _STRIP, -(-y2 // _STRIP))
        self._strips = {n: self._strips[n] if n in self._strips else self._strip(n) for n in numbers}
        return np.concatenate([s[max(y1 - n * _STRIP, 0) : y2 - n * _STRIP] for n, s in self._strips.items()])

    def _strip(self, number: int) -> np.ndarray:
        """Masked areas further than a strip's height from any searched cell are left black, unread."""
        y1, y2 = number * _STRIP, min((number + 1) * _STRIP, self.height)
        strip = np.zeros((y2 - y1, self.width), np.uint8)
        nearby = self._searched[max(y1 - _STRIP, 0) // _CELL : (y2 + _STRIP) // _CELL + 1]
        if len(columns := np.flatnonzero(nearby.any(0)) * _CELL // _STRIP):
            x1, x2 = max(columns[0] - 1, 0) * _STRIP, min((columns[-1] + 2) * _STRIP, self.width)
            greys = (radiometry.grey(band.read(x1, y1, x2, y2)) for band, radiometry in self._bands)
            strip[:, x1:x2] = reduce(np.maximum, greys)  # a ship may show in one polarisation only
        return strip


def _survey(cells: np.ndarray) -> list[tuple[int, int]]:
    """The corners of some of the true cells, spread evenly over few rows, since files are read by rows."""

    def spread(values: np.ndarray, count: int) -> np.ndarray:
        count = min(count, len(values))
        return values[((np.arange(count) + 0.5) * len(values) / max(count, 1)).astype(int)]

    return [
        (int(column) * _CELL, int(row) * _CELL)
        for row in spread(np.flatnonzero(cells.any(1)), _SURVEY_ROWS)
        for column in spread(np.flatnonzero(cells[row]), _SURVEY_COLUMNS)
    ]
