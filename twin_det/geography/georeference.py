"""Between a raster's pixels and the Earth."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine, AffineTransformer, GCPTransformer

WGS84 = CRS.from_epsg(4326)
EARTH = Geod(ellps="WGS84")
Bounds = tuple[float, float, float, float]


@lru_cache(16)
def _transformer(source: CRS, target: CRS) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def reproject(points: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    return np.column_stack(_transformer(source, target).transform(*points.T.tolist()))


def wrap(lon: np.ndarray, around: float = 0.0) -> np.ndarray:
    """Longitudes within 180° of `around`."""
    return (lon - around + 180) % 360 - 180 + around


def metres_around(lon: float, lat: float) -> CRS:
    """A projection in which distances near that place are true in every direction."""
    return CRS.from_proj4(f"+proj=aeqd +lon_0={wrap(np.array(lon))} +lat_0={lat} +datum=WGS84")


def clipped(shapes: np.ndarray, areas: Sequence[Bounds]) -> np.ndarray:
    parts = np.concatenate(
        [np.empty(0, object), *(shapely.clip_by_rect(shapes, *bounds) for bounds in areas)]
    )
    return np.asarray(shapely.get_parts(parts[~shapely.is_empty(parts)]))


class Relief(NamedTuple):
    """At some pixels: how far the ground's real place lies from its pixel's, for its height, in pixels."""

    pixels: np.ndarray
    shifts: np.ndarray


class Georeference:
    """Points are (n, 2) arrays: x, y from the raster's top-left corner, or lon, lat in WGS 84."""

    def __init__(
        self,
        size: tuple[int, int],
        crs: object,
        placement: Affine | Sequence[GroundControlPoint],
    ) -> None:
        self.size, self._crs = np.array(size, float), CRS.from_user_input(crs)
        self.relief: Relief | None = None
        if isinstance(placement, Affine):
            self._transformer = AffineTransformer(placement)
        else:
            # A spline through longitudes would tear at the antimeridian, so fit it in a local projection.
            places = reproject(np.array([(point.x, point.y) for point in placement]), self._crs, WGS84)
            self._crs = metres_around(*places[len(places) // 2])
            local = zip(placement, reproject(places, WGS84, self._crs), strict=True)
            points = [GroundControlPoint(point.row, point.col, x, y) for point, (x, y) in local]
            self._transformer = GCPTransformer(points, tps=True)
        middle = np.tile(self.size / 2, (2, 1))
        self._centre_x, self.centre = self._projected(middle)[0, 0], self.lonlat(middle)[0]
        self.pixel_m = self.measure(middle, middle + np.eye(2))[0]  # along x and y
        if not (self.pixel_m > 0).all():
            raise ValueError("its middle is not on the Earth")

    def _projected(self, pixels: np.ndarray) -> np.ndarray:
        return np.column_stack(self._transformer.xy(pixels[:, 1], pixels[:, 0], offset="ul"))

    def lonlat(self, pixels: np.ndarray) -> np.ndarray:
        lon, lat = reproject(self._projected(pixels), self._crs, WGS84).T
        return np.column_stack([wrap(lon), lat])

    def pixels(self, lonlat: np.ndarray) -> np.ndarray:
        if not len(lonlat):
            return lonlat
        x, y = reproject(lonlat, WGS84, self._crs).T
        if self._crs.is_geographic:
            x = wrap(x, self._centre_x)
        return np.column_stack(self._transformer.rowcol(x, y, op=np.positive)[::-1])

    def measure(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The length in metres of lines between pixels, and their bearing in degrees from north."""
        bearing, _, length = EARTH.inv(*self.lonlat(start).T.tolist(), *self.lonlat(end).T.tolist())
        return np.array(length), np.array(bearing)

    def bounds(self, crs: CRS = WGS84, beyond_m: float = 0) -> list[Bounds]:
        """West, south, east, north around the raster. In degrees, also a turn to the west and to the east."""
        steps = np.linspace(0, 1, 9)
        grid = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
        # With a margin, so that the edge of a clipped polygon is never taken for a shore.
        margin = self.size / 50 + 128 + beyond_m / self.pixel_m
        points = reproject(self.lonlat(grid * (self.size + 2 * margin) - margin), WGS84, crs)
        x, y = points[np.isfinite(points).all(1)].T
        if not len(x):
            return []
        x, turns = (wrap(x, x[len(x) // 2]), (0, -360, 360)) if crs.is_geographic else (x, (0,))
        return [(x.min() + turn, y.min(), x.max() + turn, y.max()) for turn in turns]

    def shapes_on_it(self, shapes: np.ndarray, crs: CRS = WGS84, beyond_m: float = 0) -> np.ndarray:
        """The parts of `shapes` that lie on the raster, in lon, lat, with their edges kept where they ran."""
        parts = shapely.segmentize(
            clipped(shapes, self.bounds(crs, beyond_m)), 0.01 if crs.is_geographic else 1e3
        )
        return np.asarray(
            parts if crs == WGS84 else shapely.transform(parts, lambda xy: reproject(xy, crs, WGS84))
        )

    def polygons_in_pixels(self, polygons: np.ndarray, crs: CRS = WGS84) -> np.ndarray:
        parts = self.shapes_on_it(polygons, crs)
        return np.asarray(shapely.transform(parts[shapely.get_dimensions(parts) == 2], self.pixels))
