"""Running the network over a scene, tile by tile."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..detections import Found, centres
from ..files.images import to_grey
from ..rasters.scenes import Scene, resampled
from ..runtime.boxes import Rectangle, iou, suppress
from .measuring import measure
from .merging import merge
from .network import ShipNetwork
from .scouting import CELL
from .screening import STRIDE, bright_cells, peaks
from .tiling import MARGIN, Span, owned, spans
from .windows import tight_windows, wide_window, windows_around

_LONGEST_M = 480.0  # of a ship, with its blur
_SAME = 0.6  # the IoU of one ship's boxes from two windows
_DOUBT = 0.25  # the share of the threshold within which a tight window's score is not trusted
_SLACK = np.array([(-2, -2), (2, -2), (-2, 2), (2, 2)])  # pixels by which two windows may differ on a centre


@dataclass
class _Tile:
    place: tuple[int, int]
    across: Span
    down: Span
    zoom: np.ndarray
    pixels: np.ndarray  # zoomed, and padded to a multiple of STRIDE
    reach: float  # half of the longest ship, in those pixels
    cells: np.ndarray  # which squares of it may hold a ship
    afloat: np.ndarray | None  # which of the scout's cells are not masked, if any are

    @property
    def origin(self) -> np.ndarray:
        return np.array([self.across.start, self.down.start])

    @property
    def cell(self) -> int:
        return len(self.pixels) // len(self.cells)

    @cached_property
    def plan(self) -> tuple[dict[int, Rectangle], np.ndarray]:
        """Its windows, and for each cell the key of the one that answers for it."""
        scouted = self.cell == CELL
        rectangles, owners = (
            tight_windows(self.cells, CELL, self.reach) if scouted else windows_around(self.cells)
        )
        across, down = self.zoom
        return {
            number: (x1, y1, x2, y2)
            for number, (x1, y1, x2, y2) in enumerate(rectangles)
            if self.across.meets_core(x1 / across, x2 / across) and self.down.meets_core(y1 / down, y2 / down)
        }, owners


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
        if len(rows) == 1:
            return merge(self._row(self._tiles(scene, zoom, rows, 0), scene))
        found: dict[tuple[int, int], Found] = {}
        with ThreadPoolExecutor(1) as reader:  # reads and screens the next row of tiles meanwhile
            upcoming = reader.submit(self._tiles, scene, zoom, rows, 0)
            for row in range(len(rows)):
                tiles = upcoming.result()
                if row + 1 < len(rows):
                    upcoming = reader.submit(self._tiles, scene, zoom, rows, row + 1)
                found |= self._row(tiles, scene)
                if progress:
                    progress((row + 1) / len(rows))
        return merge(found)

    def _row(self, tiles: list[_Tile], scene: Scene) -> dict[tuple[int, int], Found]:
        views = [tile.pixels[y1:y2, x1:x2] for tile in tiles for x1, y1, x2, y2 in tile.plan[0].values()]
        doubt = _DOUBT * self.threshold if self.screened and self.network.scout else 0
        results = iter(self.network.find(views, self.threshold - doubt))
        found = [_gathered(tile, results) for tile in tiles]
        self._look_again(tiles, found, doubt)
        return {
            tile.place: self._measured(_in_scene(tile, own[own["score"] >= self.threshold]), tile, scene)
            for tile, own in zip(tiles, found, strict=True)
        }

    def _look_again(self, tiles: list[_Tile], found: list[Found], doubt: float) -> None:
        """A tight window shifts a score a little, so one near the threshold is taken from a wide window."""
        cases = [
            (tile, own[row : row + 1], wide_window(own["box"][row], tile.pixels.shape))
            for tile, own in zip(tiles, found, strict=True)
            for row in np.flatnonzero(abs(own["score"] - self.threshold) < doubt)
        ]
        views = [tile.pixels[y1:y2, x1:x2] for tile, _, (x1, y1, x2, y2) in cases]
        for (_, ship, window), again in zip(cases, self.network.find(views, self.threshold), strict=True):
            same = iou(again["box"] + np.tile(window[:2], 2), ship["box"]) > _SAME
            ship["score"] = again["score"][same].max(initial=0)

    def _measured(self, found: Found, tile: _Tile, scene: Scene) -> Found:
        if self.network.knows_hulls or not scene.geo:
            return found
        return measure(found, tile.pixels, tile.origin, tile.zoom, scene.geo.pixel_m)

    def _tiles(self, scene: Scene, zoom: np.ndarray, rows: list[Span], row: int) -> list[_Tile]:
        """The tiles of one row in which there is something to look at."""
        down, columns = rows[row], spans(scene.width, zoom[0])
        strip = scene.rows(down.start, down.stop)
        strip = to_grey(strip) if self.network.grey else strip
        # A small picture goes whole to a scout, or to a model in colour, whose objects need not be bright.
        small = len(rows) * len(columns) == 1 and not scene.geo
        screened = self.screened and not (small and (self.network.scout or not self.network.grey))
        reach = min(_LONGEST_M / 2 * (zoom / scene.geo.pixel_m).max(), MARGIN) if scene.geo else MARGIN
        tiles = []
        for column, across in enumerate(columns):
            extent = across.start, down.start, across.stop, down.stop
            if scene.mask and not scene.mask.worth_searching(extent):
                continue
            pixels, zoomed = _zoomed(strip[:, across.start : across.stop], zoom)
            cells = np.ones(np.array(pixels.shape[:2]) // STRIDE, bool)
            afloat = None
            if screened:
                grey = whole = to_grey(pixels)
                if scene.mask and (grey := scene.mask.blacked_out(whole, extent, zoomed)) is not whole:
                    afloat = peaks(grey, CELL) > 0
                cells = bright_cells(grey, scene.wide)
            if cells.any():
                tiles.append(_Tile((row, column), across, down, zoomed, pixels, reach, cells, afloat))
        if self.screened and self.network.scout:
            passed = self.network.scout([(tile.pixels, tile.cells) for tile in tiles], self.threshold)
            for tile, cells in zip(tiles, passed, strict=True):
                tile.cells = cells if tile.afloat is None else cells & tile.afloat
        return [tile for tile in tiles if tile.plan[0]]


def _zoomed(pixels: np.ndarray, zoom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tile resampled and padded with black, and the zoom that whole pixels allowed."""
    zoomed = resampled(pixels, zoom)
    size = np.array(zoomed.shape[1::-1])
    right, bottom = (-size % STRIDE).tolist()
    if right or bottom:
        zoomed = cv2.copyMakeBorder(zoomed, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=0)
    return zoomed, size / pixels.shape[1::-1]


def _gathered(tile: _Tile, results: Iterator[Found]) -> Found:
    """Takes the tile's windows from `results`, and returns each one's own ships."""
    (windows, owners), parts = tile.plan, []
    for number, (x1, y1, x2, y2) in windows.items():
        part = next(results)
        part["box"] += (x1, y1, x1, y1)
        places = centres(part) + (_SLACK[:, None] if tile.cell == CELL else np.zeros((1, 1, 2)))
        x, y = places.clip((x1, y1), (x2 - 1, y2 - 1)).astype(int).T // tile.cell
        parts.append(part[(owners[y, x] == number).any(1)])
    found = np.concatenate(parts)
    doubled = tile.cell == CELL and len(parts) > 1
    return found[suppress(found["box"], found["score"], _SAME)] if doubled else found


def _in_scene(tile: _Tile, found: Found) -> Found:
    """The ships that the tile owns, in the scene's pixels."""
    limit = tile.across.stop, tile.down.stop
    corners = (found["box"].reshape(-1, 2, 2) / tile.zoom + tile.origin).clip(tile.origin, limit)
    found["box"] = corners.reshape(-1, 4)
    found["axis"] /= tile.zoom
    found["beam"] /= tile.zoom
    return found[owned(centres(found), tile.across, tile.down) & (corners[:, 1] - corners[:, 0] > 0.1).all(1)]
