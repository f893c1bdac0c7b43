"""`ShipDetector`."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from ..files.errors import InputError
from .hull import hull_axis
from .network import ShipNetwork
from .screening import STRIDE, Window, bright_cells, windows_around
from .ships import Detections, Ship
from .source import Picture, Source, open_scene
from .tiling import Span, merge, owned, spans

if TYPE_CHECKING:
    from .calibrated import CalibratedScene
    from .geo import Georeference
    from .masks import Exclusions

# Scenes are resampled to pixels in this range, in which ships have the sizes that the network knows.
_PIXEL_RANGE_M = (2.0, 15.0)
_ZOOM_RANGE = (0.125, 3.0)
# In finer pixels than these a long hull is missed, or found in pieces, so it gets a second and coarser look.
_COARSE_PIXEL_M, _LONG_HULL_M, _PIECE_M = 4.5, 200.0, 60.0


@dataclass
class _Tile:
    place: tuple[int, int]
    across: Span
    down: Span
    zoom: np.ndarray
    pixels: np.ndarray  # zoomed, and padded to a multiple of STRIDE
    windows: dict[int, Window]
    owners: np.ndarray  # of each cell of STRIDE pixels: the key of the window that answers for it


class ShipDetector:
    """Finds ships in a picture, a raster, a Sentinel-1 product or an array.

    Args:
        weights: a weights file or training checkpoint. By default, the shipped detector.
        threshold: the lowest score to report. By default, the one stored with the weights.
        device: "cpu", "cuda" or "cuda:N". By default, CUDA where there is one.
        land: True for the packaged coastline, False for no mask, or a file of the areas to leave out.
        aoi: a file of the areas to search, or "west,south,east,north".
        ignore: a file of fixed objects, such as platforms and turbines.
        exhaustive: run the float network on every unmasked pixel, with no int8 and no skipping of empty sea.
        callers: how many threads will call it at once. Small pictures go faster so than one by one.
    """

    def __init__(
        self,
        weights: Path | str | None = None,
        threshold: float | None = None,
        device: str | None = None,
        *,
        land: bool | Path | str = True,
        aoi: Path | str | None = None,
        ignore: Path | str | None = None,
        exhaustive: bool = False,
        callers: int = 1,
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold {threshold}: expected a score from 0 to 1")
        self._choices = land, aoi, ignore
        self._needs_georeferencing = aoi is not None or ignore is not None or not isinstance(land, bool)
        if self._needs_georeferencing:
            _ = self._exclusions  # a bad file is reported now
        self.network = ShipNetwork(weights, device, not exhaustive, callers)
        self.threshold = self.network.default_threshold if threshold is None else threshold
        self.exhaustive = exhaustive

    @cached_property
    def _exclusions(self) -> "Exclusions":
        from .masks import Exclusions

        return Exclusions(*self._choices)

    def detect(self, source: Source, progress: Callable[[float], None] | None = None) -> Detections:
        """The ships in a file, or in an array of uint8 grey or RGB pixels or of any other radar values.

        `progress` is called now and then with the share that is done.
        """
        name = "array" if isinstance(source, np.ndarray) else str(source)
        with open_scene(source, lambda: self._exclusions) as scene:
            if self._needs_georeferencing and not scene.geo:
                raise InputError(f"{name}: has no georeferencing, so masks and areas cannot be placed on it")
            found = self._search(scene, _PIXEL_RANGE_M[0], progress)
            if scene.geo and scene.geo.pixel_m.max() < _COARSE_PIXEL_M * 2 / 3:
                found = _with_long_hulls(found, self._search(scene, _COARSE_PIXEL_M), scene.geo)
            ships = self._ships(found, scene.geo)
            return Detections(ships, name, scene.width, scene.height, scene.masked, self.network.classes)

    __call__ = detect

    def _search(
        self,
        scene: "Picture | CalibratedScene",
        finest_m: float,
        progress: Callable[[float], None] | None = None,
    ) -> np.ndarray:
        """Rows of x1, y1, x2, y2, score, class, uncertainty and the hull's axis, in the scene's pixels."""
        if scene.geo:
            zoom = (scene.geo.pixel_m / scene.geo.pixel_m.clip(finest_m, _PIXEL_RANGE_M[1])).clip(
                *_ZOOM_RANGE
            )
        else:
            zoom = np.full(2, self.network.picture_zoom(scene.width, scene.height))
        rows = spans(scene.height, zoom[1])
        found = {}
        with ThreadPoolExecutor(1) as reader:  # reads and screens the next row of tiles meanwhile
            upcoming = reader.submit(self._tiles, scene, zoom, rows, 0)
            for row in range(len(rows)):
                tiles = upcoming.result()
                if row + 1 < len(rows):
                    upcoming = reader.submit(self._tiles, scene, zoom, rows, row + 1)
                views = [
                    tile.pixels[y1:y2, x1:x2] for tile in tiles for x1, y1, x2, y2 in tile.windows.values()
                ]
                results = iter(self.network.find(views, self.threshold))
                for tile in tiles:
                    found[tile.place] = _in_scene(tile, results, scene.geo)
                if progress:
                    progress((row + 1) / len(rows))
        ships = merge(found) if found else np.empty((0, 9))
        return ships[scene.mask.allows(ships[:, :4])] if scene.mask else ships

    def _tiles(
        self, scene: "Picture | CalibratedScene", zoom: np.ndarray, rows: list[Span], row: int
    ) -> list[_Tile]:
        """The tiles of one row in which there is something to look at."""
        down, columns = rows[row], spans(scene.width, zoom[0])
        strip = scene.rows(down.start, down.stop)
        strip = _grey(strip) if self.network.grey else strip
        # A model that sees colour may know objects that are not bright, so it gets all of a small picture.
        screened = not self.exhaustive and (
            self.network.grey or len(rows) * len(columns) > 1 or bool(scene.geo)
        )
        tiles = []
        for column, across in enumerate(columns):
            window = across.start, down.start, across.stop, down.stop
            if not scene.worth_searching(window):
                continue
            pixels, zoomed = _zoomed(strip[:, across.start : across.stop], zoom)
            cells = np.ones(np.array(pixels.shape[:2]) // STRIDE, bool)
            if screened:
                grey = _grey(pixels)
                cells = bright_cells(
                    grey * ~scene.mask.hidden(window, zoomed, grey.shape) if scene.mask else grey
                )
            rectangles, owners = windows_around(cells)
            windows = {
                number: (x1, y1, x2, y2)
                for number, (x1, y1, x2, y2) in enumerate(rectangles)
                if across.meets_core(x1 / zoomed[0], x2 / zoomed[0])
                and down.meets_core(y1 / zoomed[1], y2 / zoomed[1])
            }
            if windows:
                tiles.append(_Tile((row, column), across, down, zoomed, pixels, windows, owners))
        return tiles

    def _ships(self, found: np.ndarray, geo: "Georeference | None") -> list[Ship]:
        corners, sizes, axes = found[:, :2], found[:, 2:4] - found[:, :2], found[:, 7:]
        places: list[list[Any]] = [[None] * 4] * len(found)
        if geo and len(found):
            centres = corners + sizes / 2
            length, bearing = geo.measure(centres - axes / 2, centres + axes / 2)
            places = np.column_stack([geo.lonlat(centres), length, bearing % 180]).tolist()
        ships = []
        for row, place in zip(np.column_stack([corners, sizes, found[:, 4:7]]).tolist(), places, strict=True):
            (x, y, w, h, score, label, apart), (lon, lat, length, bearing) = row, place
            name, uncertainty = self.network.classes[int(label)], None if math.isnan(apart) else apart
            ships.append(Ship(x, y, w, h, score, name, lon, lat, length, bearing, uncertainty))
        return ships


def _with_long_hulls(fine: np.ndarray, coarse: np.ndarray, geo: "Georeference") -> np.ndarray:
    """The ships of two looks at one scene, each once. A boat beside a long hull is not a piece of it."""
    fine_m, coarse_m = (np.hypot(*((f[:, 2:4] - f[:, :2]) * geo.pixel_m).T) for f in (fine, coarse))
    large = merge({(0, 0): fine[fine_m >= _PIECE_M], (0, 1): coarse[coarse_m >= _LONG_HULL_M]})
    found = np.concatenate([large, fine[fine_m < _PIECE_M]])
    return found[np.argsort(-found[:, 4], kind="stable")]


def _grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _zoomed(pixels: np.ndarray, zoom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tile resampled and padded with black, and the zoom that whole pixels allowed."""
    size = np.array(pixels.shape[1::-1])
    wanted = np.rint(size * zoom).clip(1).astype(int)
    if (wanted != size).any():
        method = cv2.INTER_AREA if zoom.max() <= 1 else cv2.INTER_LINEAR
        pixels = cv2.resize(pixels, wanted.tolist(), interpolation=method)
    right, bottom = (-wanted % STRIDE).tolist()
    return cv2.copyMakeBorder(pixels, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=0), wanted / size


def _in_scene(tile: _Tile, results: Iterator[np.ndarray], geo: "Georeference | None") -> np.ndarray:
    """Takes the tile's windows from `results`, and returns the ships that it owns."""
    parts = []
    for number, (x1, y1, x2, y2) in tile.windows.items():
        part = next(results) + np.array([x1, y1, x1, y1, 0, 0, 0])
        x, y = ((part[:, :2] + part[:, 2:4]) / 2).clip((x1, y1), (x2 - 1, y2 - 1)).astype(int).T // STRIDE
        parts.append(part[tile.owners[y, x] == number])
    found = np.concatenate(parts)
    origin = np.tile([tile.across.start, tile.down.start], 2)
    limit = np.tile([tile.across.stop, tile.down.stop], 2)
    zoom = np.tile(tile.zoom, 2)
    found[:, :4] = (found[:, :4] / zoom + origin).clip(origin, limit)
    found = found[owned(found, tile.across, tile.down) & (found[:, 2:4] - found[:, :2] > 0.1).all(1)]
    axes = np.zeros((len(found), 2))
    if geo:
        for axis, box in zip(axes, (found[:, :4] - origin) * zoom, strict=True):
            axis[:] = hull_axis(tile.pixels, box, geo.pixel_m / tile.zoom) / tile.zoom
    return np.column_stack([found, axes])
