"""Where ships are not looked for: land, the outside of an area of interest, and fixed objects."""

from functools import partial
from pathlib import Path

import numpy as np
import shapely
from rasterio import features
from rasterio.transform import Affine

from ..files.errors import InputError
from .coastline import land_polygons
from .geo import Georeference
from .places import read_areas, read_fixed_objects

# A moored ship's centre can fall this far inside the mapped shore, through errors in the map and the image.
SHORE_TOLERANCE_M = 50.0


class Exclusions:
    """The user's choices, read once for any number of scenes. `ShipDetector` explains them."""

    def __init__(self, land: bool | Path | str, aoi: Path | str | None, ignore: Path | str | None) -> None:
        self.coastline = land is True
        self.land = np.empty(0, object) if isinstance(land, bool) else read_areas(land)
        self.aoi = None if aoi is None else read_areas(aoi)
        if self.aoi is not None and not len(self.aoi):
            raise InputError(f"{aoi}: holds no polygons")
        self.fixed = (
            (np.empty(0, object), np.empty(0)) if ignore is None else read_fixed_objects(Path(ignore))
        )


class SceneMask:
    """The exclusions in one scene's pixels."""

    def __init__(self, exclusions: Exclusions, geo: Georeference) -> None:
        land = land_polygons(geo.bounds()) if exclusions.coastline else exclusions.land
        self._land = geo.polygons_in_pixels(land)
        self._aoi = None if exclusions.aoi is None else geo.polygons_in_pixels(exclusions.aoi)
        # A user's own mask is taken as drawn.
        self._tolerance = SHORE_TOLERANCE_M / geo.pixel_m.mean() if exclusions.coastline else 0.0
        shapes, radii = exclusions.fixed
        near = np.any([shapely.intersects(shapes, shapely.box(*bounds)) for bounds in geo.bounds()], axis=0)
        self._fixed = shapely.transform(shapes[near], geo.pixels)
        self._radii = radii[near] / geo.pixel_m.mean()

    def open_cells(self, shape: tuple[int, int], cell: int) -> tuple[np.ndarray, np.ndarray]:
        """Two maps of square cells: those where a ship could be reported, and those wholly at sea."""
        touched = partial(_burn, shape=shape, placement=Affine.scale(cell), all_touched=True)
        land = shapely.simplify(self._land, cell / 16)
        sea = ~touched(land)
        searched = sea | touched(shapely.boundary(land))
        return (searched if self._aoi is None else searched & touched(self._aoi)), sea

    def hidden(
        self, window: tuple[int, int, int, int], zoom: np.ndarray, shape: tuple[int, ...]
    ) -> np.ndarray:
        """Which pixels of a zoomed window x1, y1, x2, y2 are land, or outside the area of interest."""
        placement = Affine.translation(*window[:2]) * Affine.scale(*1 / zoom)
        hidden = _burn(shapely.clip_by_rect(self._land, *window), shape, placement)
        if self._aoi is not None:
            hidden |= ~_burn(shapely.clip_by_rect(self._aoi, *window), shape, placement, all_touched=True)
        return hidden

    def allows(self, boxes: np.ndarray) -> np.ndarray:
        """Which of the x1, y1, x2, y2 boxes can be ships."""
        centres = shapely.points((boxes[:, :2] + boxes[:, 2:]) / 2)
        allowed = np.full(len(boxes), self._aoi is None)
        if self._aoi is not None:
            allowed[shapely.STRtree(centres).query(self._aoi, "intersects")[1]] = True
        allowed[shapely.STRtree(centres).query(self._fixed, "dwithin", self._radii)[1]] = False
        surroundings = shapely.buffer(centres, self._tolerance) if self._tolerance else centres
        allowed[shapely.STRtree(surroundings).query(self._land, "contains")[1]] = False

        # An islet looks like a ship, and may be too small for its centre to be past the tolerance.
        outlines = shapely.box(*boxes.T)
        grown = shapely.buffer(outlines, self._tolerance, join_style="mitre")
        box, islet = shapely.STRtree(self._land).query(grown, "contains")
        allowed[box[shapely.area(self._land[islet]) > 0.1 * shapely.area(outlines[box])]] = False
        return allowed


def _burn(
    shapes: np.ndarray, shape: tuple[int, ...], placement: Affine, all_touched: bool = False
) -> np.ndarray:
    shapes = shapes[~shapely.is_empty(shapes)]
    if not len(shapes):
        return np.zeros(shape, bool)
    burnt = features.rasterize(shapes, shape, transform=placement, all_touched=all_touched, dtype="uint8")
    return np.asarray(burnt).view(bool)
