"""Between a raster's pixels and the Earth."""

from collections.abc import Sequence

import numpy as np
import shapely
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.transform import Affine, AffineTransformer, GCPTransformer

WGS84 = CRS.from_epsg(4326)
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014


def reproject(points: np.ndarray, source: CRS | str, target: CRS | str) -> np.ndarray:
    return np.column_stack(warp.transform(source, target, points[:, 0], points[:, 1]))


def wrap(lon: np.ndarray, around: float = 0.0) -> np.ndarray:
    """Longitudes within 180° of `around`."""
    return (lon - around + 180) % 360 - 180 + around


def metres_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """East and north from each `start` to a nearby `end`, both as lon, lat."""
    lat = np.radians(start[..., 1] + end[..., 1]) / 2
    curvature = 1 - _ECCENTRICITY_SQUARED * np.sin(lat) ** 2
    east = np.radians(wrap(end[..., 0] - start[..., 0])) * np.cos(lat) / curvature**0.5
    north = np.radians(end[..., 1] - start[..., 1]) * (1 - _ECCENTRICITY_SQUARED) / curvature**1.5
    return _EQUATOR_M * np.stack([east, north], axis=-1)


class Georeference:
    """Points are (n, 2) arrays: x, y from the raster's top-left corner, or lon, lat in WGS 84."""

    def __init__(self, size: tuple[int, int], crs: CRS, placement: Affine | Sequence[GroundControlPoint]):
        self._size = np.array(size, float)
        if isinstance(placement, Affine):
            self._crs, self._transformer = crs, AffineTransformer(placement)
        else:
            # A spline through longitudes would tear at the antimeridian, so fit it in a local projection.
            places = np.array([(point.x, point.y) for point in placement])
            lon, lat = reproject(places, crs, WGS84)[len(places) // 2]
            self._crs = CRS.from_proj4(f"+proj=aeqd +lon_0={wrap(lon)} +lat_0={lat} +datum=WGS84")
            local = zip(placement, reproject(places, crs, self._crs), strict=True)
            points = [GroundControlPoint(point.row, point.col, x, y) for point, (x, y) in local]
            self._transformer = GCPTransformer(points, tps=True)
        middle = self._size / 2 + np.array([(0, 0), (1, 0), (0, 1)])
        self._centre_x = self._projected(middle)[0, 0]
        centre, *neighbours = self.lonlat(middle)
        self._centre_lon = centre[0]
        self.pixel_m = np.linalg.norm(metres_between(centre, np.array(neighbours)), axis=1)  # along x and y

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
        """The length in metres of short lines between pixels, and their bearing in degrees from north."""
        east, north = metres_between(self.lonlat(start), self.lonlat(end)).T
        return np.hypot(east, north), np.degrees(np.arctan2(east, north))

    def bounds(self) -> list[tuple[float, float, float, float]]:
        """West, south, east, north around the raster, then the same a turn to the west and to the east."""
        steps = np.linspace(0, 1, 9)
        grid = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
        margin = self._size / 50 + 128  # so that the edge of a clipped polygon is never taken for a shore
        lon, lat = self.lonlat(grid * (self._size + 2 * margin) - margin).T
        lon = wrap(lon, self._centre_lon)
        return [(lon.min() + turn, lat.min(), lon.max() + turn, lat.max()) for turn in (0, -360, 360)]

    def polygons_in_pixels(self, polygons: np.ndarray) -> np.ndarray:
        """The parts of lon, lat polygons that lie on the raster."""
        parts = np.concatenate([shapely.clip_by_rect(polygons, *bounds) for bounds in self.bounds()])
        parts = shapely.get_parts(parts[~shapely.is_empty(parts)])
        parts = parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON]
        return shapely.transform(shapely.segmentize(parts, 0.02), self.pixels)
