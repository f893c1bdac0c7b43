"""Where ships are not looked for: land, the outside of an area of interest, and fixed objects."""

from pathlib import Path

import cv2
import numpy as np
import shapely
from rasterio import features
from rasterio.transform import Affine

from ..detections import Found, centres
from ..files.errors import InputError
from .coastline import land_in_pixels
from .georeference import WGS84, Georeference, metres_around, reproject
from .user_shapes import Layer, read_areas, read_fixed_objects
from .water import block_side

# A moored ship's centre can fall this far inside the mapped shore, through errors in the map and the image.
SHORE_TOLERANCE_M = 50.0


class Exclusions:
    """The user's choices, read once for any number of scenes. `ShipDetector` explains them."""

    def __init__(
        self, land: bool | Path | str = True, aoi: Path | str | None = None, ignore: Path | str | None = None
    ) -> None:
        self.coastline = land is True
        self.land = [] if isinstance(land, bool) else read_areas(land)
        self.aoi = None if aoi is None else read_areas(aoi)
        if self.aoi == []:
            raise InputError(f"{aoi}: holds no polygons")
        self.fixed = [] if ignore is None else read_fixed_objects(Path(ignore))


class SceneMask:
    """The exclusions in one scene. Its maps have an item for each square block of `block` pixels.

    Whoever reads the scene marks in `water` what it shows to be water where the coastline says land.
    """

    def __init__(self, exclusions: Exclusions, geo: Georeference) -> None:
        self._exclusions, self._geo = exclusions, geo
        self.block = block_side(geo.pixel_m.mean())
        self.takes_water = exclusions.coastline  # a user's own mask is taken as drawn
        self._tolerance = SHORE_TOLERANCE_M / geo.pixel_m.mean() if exclusions.coastline else 0.0
        self._land = land_in_pixels(geo) if exclusions.coastline else self._in_pixels(exclusions.land)
        self.land, self._shore = self._on_blocks(self._land)
        self.water = np.zeros_like(self.land)
        self._aoi = None if exclusions.aoi is None else self._in_pixels(exclusions.aoi)
        self._wanted = self.near_aoi = np.ones_like(self.land)
        if self._aoi is not None:
            self._wanted = self._on_blocks(self._aoi)[0]
            if geo.relief is not None:  # a ship on a lake shows beside its place
                self._aoi = shapely.buffer(self._aoi, np.abs(geo.relief.shifts).max() + 1)
            self.near_aoi = np.logical_or(*self._on_blocks(self._aoi))

    def _in_pixels(self, layers: list[Layer]) -> np.ndarray:
        parts = (self._geo.polygons_in_pixels(layer.shapes, layer.crs) for layer in layers)
        return np.concatenate([np.empty(0, object), *parts])

    def _on_blocks(self, polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The blocks whose middles are in the polygons, and those that their edges touch."""
        shape = tuple(np.ceil(self._geo.size[::-1] / self.block).astype(int))
        plain, placement = (
            shapely.simplify(polygons, self.block / 8, preserve_topology=False),
            Affine.scale(self.block),
        )
        return _burn(plain, shape, placement), _burn(
            shapely.boundary(plain), shape, placement, all_touched=True
        )

    def to_read(self) -> np.ndarray:
        return self.near_aoi if self.takes_water else self.near_aoi & (~self.land | self._shore)

    def unsearched(self) -> np.ndarray:
        """The blocks that are left out, once the scene is read."""
        return np.asarray(~self._wanted | (self.land & ~self.water))

    def share(self) -> float:
        return float(self.unsearched().mean())

    def in_area(self, pixels: np.ndarray) -> np.ndarray:
        """Which points lie in the area of interest."""
        if self._aoi is None:
            return np.ones(len(pixels), bool)
        return np.isin(
            np.arange(len(pixels)), shapely.STRtree(shapely.points(pixels)).query(self._aoi, "contains")[1]
        )

    def worth_searching(self, extent: tuple[int, int, int, int]) -> bool:
        at = self._blocks(extent)
        return bool((self.near_aoi[at] & (~self.land[at] | self._shore[at] | self.water[at])).any())

    def blacked_out(
        self, grey: np.ndarray, extent: tuple[int, int, int, int], zoom: np.ndarray
    ) -> np.ndarray:
        """The zoomed pixels of x1, y1, x2, y2, without those on land or outside the area of interest."""
        at, placement = self._blocks(extent), Affine.translation(*extent[:2]) * Affine.scale(*1 / zoom)
        if self._aoi is not None:
            grey = grey * _burn(
                shapely.clip_by_rect(self._aoi, *extent), grey.shape, placement, all_touched=True
            )
        if not (self.land[at] | self._shore[at]).any():
            return grey
        open_water = ~_burn(shapely.clip_by_rect(self._land, *extent), grey.shape, placement)
        if self.water[at].any():
            to_blocks = np.reshape((Affine.scale(1 / self.block) * placement)[:6], (2, 3)) - [(0, 0, 0.5)]
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            open_water |= (
                cv2.warpAffine(self.water.view(np.uint8), to_blocks, grey.shape[::-1], flags=flags) > 0
            )
        return np.asarray(grey * open_water)

    def _blocks(self, extent: tuple[int, int, int, int]) -> tuple[slice, slice]:
        x1, y1, x2, y2 = extent
        return np.s_[y1 // self.block : -(-y2 // self.block), x1 // self.block : -(-x2 // self.block)]

    def exclude(self, found: Found) -> Found:
        """The located detections that can be ships, and are wanted."""
        found = found[self._afloat(found)]
        local = metres_around(*self._geo.centre)
        ships = shapely.STRtree(
            shapely.points(reproject(np.column_stack([found["lon"], found["lat"]]), WGS84, local))
        )

        def within(layers: list[Layer]) -> np.ndarray:
            inside = np.zeros(len(found), bool)
            for shapes, crs, radius_m in layers:
                if not isinstance(radius_m, np.ndarray):
                    shapes = self._geo.shapes_on_it(shapes, crs, radius_m)
                shapes = shapely.transform(shapes, lambda lonlat: reproject(lonlat, WGS84, local))
                inside[ships.query(shapes, "dwithin", radius_m)[1]] = True
            return inside

        aoi = self._exclusions.aoi
        return found[(aoi is None or within(aoi)) & ~within(self._exclusions.fixed)]

    def _afloat(self, found: Found) -> np.ndarray:
        afloat, middles = np.ones(len(found), bool), shapely.points(centres(found))
        surroundings = shapely.buffer(middles, self._tolerance) if self._tolerance else middles
        ashore = shapely.STRtree(surroundings).query(self._land, "contains")[1]
        x, y = (centres(found)[ashore] // self.block).astype(int).T
        afloat[ashore] = self.water[y, x]

        # An islet looks like a ship, and may be too small for its centre to be past the tolerance.
        outlines = shapely.box(*found["box"].T)
        grown = shapely.buffer(outlines, self._tolerance, join_style="mitre")
        box, islet = shapely.STRtree(self._land).query(grown, "contains")
        afloat[box[shapely.area(self._land[islet]) > 0.1 * shapely.area(outlines[box])]] = False
        return afloat


def _burn(
    shapes: np.ndarray, shape: tuple[int, ...], placement: Affine, all_touched: bool = False
) -> np.ndarray:
    shapes = shapes[shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)]
    if not len(shapes):
        return np.zeros(shape, bool)
    burnt = features.rasterize(shapes, shape, transform=placement, all_touched=all_touched, dtype="uint8")
    return np.asarray(burnt).view(bool)
