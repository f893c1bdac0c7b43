"""A raster, masked and brought to the network's grey scale strip by strip."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from ..detections import Found, centres
from ..geography import water
from ..geography.masks import Exclusions, SceneMask
from ..runtime.boxes import Rectangle
from . import survey
from .bands import Band
from .greys import SEA_LEVEL, to_grey
from .radiometry import Radiometry, even_quarters
from .raster import Raster

_STRIP = water.REACH  # blocks in the height of a strip
_SAME_SEA_DB = (4.0, 6.0)  # water that differs from the usual by up to the first is left as it is


class _Channel:
    """One band, and what the survey showed of it."""

    def __init__(self, band: Band, fills: list[float], sea: Sequence[np.ndarray], mapped: bool) -> None:
        self.band, self.radiometry = band, Radiometry(sea, band.dtype, fills, all_sea=mapped)
        self.land_level = np.inf

    def measure_land(self, extents: list[Rectangle]) -> None:
        """In the patchy ones among windows of mapped land, which are not lakes."""
        windows = (self.levels(extent) for extent in extents)
        patchy = [np.median(w) for w in windows if w.all() and next(even_quarters(w), None) is None]
        self.land_level = float(np.median(patchy)) if patchy else np.inf

    def levels(self, extent: Rectangle) -> np.ndarray:
        return self.radiometry.levels(self.band.read(*extent))


class CalibratedScene:
    def __init__(self, raster: Raster, exclusions: Exclusions | None, wide: bool) -> None:
        self.wide = wide
        self.width, self.height, self.geo = raster.width, raster.height, raster.geo
        self.acquisition = raster.acquisition
        self.mask = SceneMask(exclusions, self.geo) if exclusions and self.geo else None
        self._block = water.block_side(self.geo.pixel_m.mean() if self.geo else None)
        self._wanted = self.mask.to_read() if self.mask else None
        self._channels = self._survey(raster)
        self._levels: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        self._strips: dict[int, np.ndarray] = {}

    def _survey(self, raster: Raster) -> list[_Channel]:
        """All of the sea is measured, so that an area of interest does not change what is found in it.

        A remote raster is measured around that area alone, since each window costs a block's download.
        """
        size = -(-self.width // survey.SIDE), -(-self.height // survey.SIDE)
        near = np.ones(size[::-1], bool)
        if raster.remote and self.mask:
            wanted = cv2.resize(self.mask.near_aoi.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            near = cv2.dilate(wanted, np.ones((7, 7))) > 0
            near[0, 0] |= not near.any()
        anywhere = survey.spread_over(raster, near)
        seen = {band: [band.read(*extent) for extent in anywhere] for band in raster.bands}
        bands = survey.speckled_bands(raster, seen) if len(seen) > 1 else raster.bands
        at_sea, on_land = anywhere, []
        if self.mask and self.mask.land.any():
            land = cv2.resize(self.mask.land.view(np.uint8) * 255, size, interpolation=cv2.INTER_AREA)
            at_sea, on_land = (survey.spread_over(raster, near & kind) for kind in (land == 0, land > 127))
        channels = []
        for band in bands:
            fills = survey.fill_values(raster, band, seen[band])
            sea = seen[band] if at_sea is anywhere else [band.read(*extent) for extent in at_sea]
            channel = _Channel(band, fills, sea, mapped=True)
            if not channel.radiometry.speckled:
                channel = _Channel(band, fills, seen[band], mapped=False)
            channel.measure_land(on_land)
            channels.append(channel)
        return [channel for channel in channels if channel.radiometry.speckled] or channels

    def rows(self, y1: int, y2: int) -> np.ndarray:
        """Rows `y1` up to `y2` as uint8 grey. Called from top to bottom, it reads the file once."""
        tall = _STRIP * self._block
        numbers = range(y1 // tall, -(-y2 // tall))
        self._strips = {n: self._strips[n] if n in self._strips else self._strip(n) for n in numbers}
        grey = np.empty((y2 - y1, self.width), np.uint8)
        for number, strip in self._strips.items():
            levels = strip[max(y1 - number * tall, 0) : y2 - number * tall]
            to_grey(levels, self.wide, grey[max(number * tall - y1, 0) :][: len(levels)])
        return grey

    def peak_db(self, extent: Rectangle) -> float:
        """Its brightest pixel over the sea, in any band; minus infinity where there is no data."""
        x1, y1, x2, y2 = np.clip(extent, 0, (self.width, self.height) * 2).tolist()
        peak = (
            max(int(channel.levels((x1, y1, x2, y2)).max()) for channel in self._channels)
            if x1 < x2 and y1 < y2
            else 0
        )
        return (peak - SEA_LEVEL) / water.LEVELS_PER_DB if peak else -np.inf

    def searched(self, found: Found) -> Found:
        """The located boxes that lie on data, and where the mask leaves ships."""
        found = self.mask.exclude(found) if self.mask else found
        middles = centres(found).astype(int).tolist()
        return found[np.isfinite([self.peak_db((x - 1, y - 1, x + 2, y + 2)) for x, y in middles])]

    def _strip(self, number: int) -> np.ndarray:
        """Its levels, with each band's water brought to the usual one wherever it is calmer or rougher."""
        around = range(max(number - 1, 0), min(number + 2, -(-self.height // (_STRIP * self._block))))
        self._levels = {n: self._levels[n] if n in self._levels else self._read(n) for n in around}
        top = around[0] * _STRIP
        own = np.s_[number * _STRIP - top : (number + 1) * _STRIP - top]
        surfaces = [
            water.surface(np.concatenate([means for _, means in strips]), self._block)
            for strips in zip(*self._levels.values(), strict=True)
        ]
        afloat = np.ones_like(surfaces[0].even)
        if self.mask and (land := self.mask.land[top : top + len(afloat)]).any():
            afloat = ~land
            if self.mask.takes_water:  # wind can hide a lake in one polarisation
                for seen, channel in zip(surfaces, self._channels, strict=True):
                    sea_level = SEA_LEVEL if channel.radiometry.on_water else -np.inf
                    ashore = seen._replace(even=seen.even & land)  # or the sea would creep up every beach
                    afloat |= water.inland_water(ashore, channel.land_level, sea_level)
                self.mask.water[number * _STRIP : (number + 1) * _STRIP] = (afloat & land)[own]
        evened = (
            self._evened(levels, seen, afloat, own)
            for (levels, _), seen in zip(self._levels[number], surfaces, strict=True)
        )
        return np.asarray(reduce(np.maximum, evened))  # a ship may show in one polarisation only

    def _evened(self, levels: np.ndarray, seen: water.Surface, afloat: np.ndarray, own: slice) -> np.ndarray:
        least, full = np.multiply(_SAME_SEA_DB, water.LEVELS_PER_DB)
        if not (np.abs(seen.level[afloat & seen.even].astype(np.int16) - SEA_LEVEL) > least).any():
            return levels
        excess = water.water_level(seen, afloat, SEA_LEVEL)[own].astype(np.float32) - SEA_LEVEL
        excess = (excess * ((np.abs(excess) - least) / (full - least)).clip(0, 1)).astype(np.int16)
        if len(columns := np.flatnonzero(excess.any(0))):
            x1, x2 = max(columns[0] - 1, 0), columns[-1] + 2
            levels = levels.copy()  # a second look may come back to these
            part = levels[:, x1 * self._block : x2 * self._block]
            fine = cv2.resize(excess[:, x1:x2], None, fx=self._block, fy=self._block)[
                : len(part), : part.shape[1]
            ]
            cv2.subtract(part, fine, part, mask=part, dtype=cv2.CV_8U)  # no data stays so
        return levels

    def _read(self, number: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each band's levels, and their blocks' means. What is far from any wanted block stays unread."""
        tall = _STRIP * self._block
        y1, y2, x1, x2 = number * tall, min((number + 1) * tall, self.height), 0, self.width
        if self._wanted is not None:
            columns = np.flatnonzero(self._wanted[max(number - 2, 0) * _STRIP : (number + 3) * _STRIP].any(0))
            x1 = max(columns[0] - 2 * _STRIP, 0) * self._block if len(columns) else x2
            x2 = min((columns[-1] + 2 * _STRIP) * self._block, x2) if len(columns) else x2
        strips = []
        for channel in self._channels:
            levels = channel.levels((x1, y1, x2, y2)) if x1 < x2 else np.zeros((y2 - y1, 0), np.uint8)
            levels = np.pad(levels, [(0, 0), (x1, self.width - x2)]) if x2 - x1 < self.width else levels
            strips.append((levels, water.block_means(levels, self._block)))
        return strips
