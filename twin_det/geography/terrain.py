"""Control points lie at the terrain's height, and ships at the water's.

A radar knows only how far away a thing is. So a pixel that shows a summit would, at sea level, show a place
that is nearer to the satellite by height / tan(incidence).
"""

from collections.abc import Sequence

import numpy as np
import shapely
from rasterio.control import GroundControlPoint

from .coastline import land_in_pixels
from .georeference import EARTH, WGS84, Georeference, Relief

_EARTH_M, _ORBIT_M = 6_371e3, 7_075e3  # radii; Sentinel-1's orbit
_WIDEST_IW_M = 330e3
_NEAREST_INCIDENCE = {"IW": 30.7, "EW": 19.3}  # degrees
_TIDAL_M = 1000.0  # water this near the mapped shore is at sea level


def at_water_level(
    size: tuple[int, int],
    crs: object,
    points: Sequence[GroundControlPoint],
    incidence: np.ndarray | None = None,
) -> Georeference:
    """For Sentinel-1's geometry, with the satellite on the side of column 0. `incidence` is in degrees.

    The level is the sea's or, in a scene with no sea, that of its lowest point.
    """
    as_given = Georeference(size, crs, points)
    pixels, heights = np.array([(p.col, p.row) for p in points]), np.array([p.z or 0.0 for p in points])
    if not heights.any():
        return as_given
    incidence = _incidence(pixels[:, 0], as_given.pixel_m[0]) if incidence is None else incidence
    metres = (heights - (0 if shows_sea(as_given) else heights.min())) / np.tan(np.radians(incidence))
    _, bearings = as_given.measure(pixels, pixels - (1, 0))
    lon, lat = as_given.lonlat(pixels).T
    lon, lat, _ = EARTH.fwd(lon, lat, bearings, metres)
    moved = [GroundControlPoint(p.row, p.col, x, y) for p, x, y in zip(points, lon, lat, strict=True)]
    geo = Georeference(size, WGS84, moved)
    geo.relief = Relief(pixels, metres / geo.pixel_m[0])
    return geo


def looks_like_sentinel1(geo: Georeference) -> bool:
    """Its rows follow the flight and it looks to the right, which makes its images mirrors of a map."""
    middle = np.tile(geo.size / 2, (2, 1))
    across, down = geo.measure(middle, middle + np.eye(2))[1]
    return bool((down - across) % 360 > 180)


def shows_sea(geo: Georeference) -> bool:
    return not shapely.contains(land_in_pixels(geo), shapely.box(0, 0, *geo.size)).any()


def on_their_water(geo: Georeference, pixels: np.ndarray) -> np.ndarray:
    """The pixels whose places those of ships at `pixels` are. A lake is as high as the lowest ground near."""
    if geo.relief is None or not len(pixels):
        return pixels
    from scipy.spatial import KDTree

    surroundings = shapely.buffer(shapely.points(pixels), _TIDAL_M / geo.pixel_m.mean(), quad_segs=2)
    inland = shapely.STRtree(surroundings).query(land_in_pixels(geo), "contains")[1]
    _, nearest = KDTree(geo.relief.pixels).query(pixels[inland], min(4, len(geo.relief.pixels)))
    moved = pixels.copy()
    moved[inland, 0] += geo.relief.shifts[nearest].min(-1)
    return moved


def _incidence(columns: np.ndarray, pixel_m: float) -> np.ndarray:
    """A lone band has no angles, but its swath's width tells the mode, and so the angle at its near edge."""
    ground = (columns - columns.min()) * pixel_m
    near = np.radians(_NEAREST_INCIDENCE["EW" if ground.max() > _WIDEST_IW_M else "IW"])
    arc = near - np.arcsin(np.sin(near) * _EARTH_M / _ORBIT_M) + ground / _EARTH_M  # from below the satellite
    return np.asarray(np.degrees(np.arctan2(np.sin(arc), np.cos(arc) - _EARTH_M / _ORBIT_M)))
