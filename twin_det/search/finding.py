"""Running the network over a scene, tile by tile."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from ..detections import Found, centres
from ..files.images import to_grey
from ..rasters.scenes import Scene, resampled
from ..runtime.boxes import Rectangle
from .measuring import measure
from .merging import merge
from .network import ShipNetwork
from .screening import STRIDE, bright_cells, windows_around
from .tiling import Span, owned, spans


@dataclass
class _Tile:
    place: tuple[int, int]
    across: Span
    down: Span
    zoom: np.ndarray
    pixels: np.ndarray  # zoomed, and padded to a multiple of STRIDE
    windows: dict[int, Rectangle]
    owners: np.ndarray  # of each cell of STRIDE pixels: the key of the window that answers for it

    @property
    def origin(self) -> np.ndarray:
        return np.array([self.across.start, self.down.start])


@dataclass
class Search:
    network: ShipNetwork
    threshold: float
    screened: bool  # whether to skip the sea in which nothing stands out

    def __call__(
        self, scene: Scene, zoom: np.ndarray, progress: Callable[[float], None] | None = None
    ) -> Found:
        """Each ship once, measured, in the scene's pixels."""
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
                    found[tile.place] = self._measured(_in_scene(tile, results), tile, scene)
                if progress:
                    progress((row + 1) / len(rows))
        return merge(found)

    def _measured(self, found: Found, tile: _Tile, scene: Scene) -> Found:
        if self.network.knows_hulls or not scene.geo:
            return found
        return measure(found, tile.pixels, tile.origin, tile.zoom, scene.geo.pixel_m)

    def _tiles(self, scene: Scene, zoom: np.ndarray, rows: list[Span], row: int) -> list[_Tile]:
        """The tiles of one row in which there is something to look at."""
        down, columns = rows[row], spans(scene.width, zoom[0])
        strip = scene.rows(down.start, down.stop)
        strip = to_grey(strip) if self.network.grey else strip
        # A model that sees colour may know objects that are not bright, so it gets all of a small picture.
        screened = self.screened and (self.network.grey or len(rows) * len(columns) > 1 or bool(scene.geo))
        tiles = []
        for column, across in enumerate(columns):
            extent = across.start, down.start, across.stop, down.stop
            if scene.mask and not scene.mask.worth_searching(extent):
                continue
            pixels, zoomed = _zoomed(strip[:, across.start : across.stop], zoom)
            cells = np.ones(np.array(pixels.shape[:2]) // STRIDE, bool)
            if screened:
                grey = to_grey(pixels)
                grey = scene.mask.blacked_out(grey, extent, zoomed) if scene.mask else grey
                cells = bright_cells(grey, scene.wide)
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


def _zoomed(pixels: np.ndarray, zoom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tile resampled and padded with black, and the zoom that whole pixels allowed."""
    zoomed = resampled(pixels, zoom)
    size = np.array(zoomed.shape[1::-1])
    right, bottom = (-size % STRIDE).tolist()
    if right or bottom:
        zoomed = cv2.copyMakeBorder(zoomed, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=0)
    return zoomed, size / pixels.shape[1::-1]


def _in_scene(tile: _Tile, results: Iterator[Found]) -> Found:
    """Takes the tile's windows from `results`, and returns the ships that it owns."""
    parts = []
    for number, (x1, y1, x2, y2) in tile.windows.items():
        part = next(results)
        part["box"] += (x1, y1, x1, y1)
        x, y = centres(part).clip((x1, y1), (x2 - 1, y2 - 1)).astype(int).T // STRIDE
        parts.append(part[tile.owners[y, x] == number])
    found = np.concatenate(parts)
    limit = tile.across.stop, tile.down.stop
    corners = (found["box"].reshape(-1, 2, 2) / tile.zoom + tile.origin).clip(tile.origin, limit)
    found["box"] = corners.reshape(-1, 4)
    found["axis"] /= tile.zoom
    found["beam"] /= tile.zoom
    return found[owned(centres(found), tile.across, tile.down) & (corners[:, 1] - corners[:, 0] > 0.1).all(1)]
