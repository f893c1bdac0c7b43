"""The world's land, from the OpenStreetMap coastline that `roaring-landmask` packages."""

from collections import defaultdict
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version

import numpy as np
import shapely
from platformdirs import user_cache_path

from ..files.outputs import atomic_output
from .georeference import Bounds, Georeference


@lru_cache(1)  # the mask and the ships' heights both ask
def land_in_pixels(geo: Georeference) -> np.ndarray:
    return geo.polygons_in_pixels(land_polygons(geo.bounds()))


def land_polygons(areas: list[Bounds]) -> np.ndarray:
    """The lon, lat polygons whose bounding boxes meet one of the `areas`."""
    index = _coastline()[1]
    west, south, east, north = index[:, :4].T
    near = np.any([(west <= e) & (east >= w) & (south <= n) & (north >= s) for w, s, e, n in areas], axis=0)
    return _polygons(tuple(np.flatnonzero(near).tolist()))


@lru_cache(1)
def _polygons(rows: tuple[int, ...]) -> np.ndarray:
    points, index = _coastline()
    rings: dict[int, list[np.ndarray]] = defaultdict(list)
    for start, stop, outer in index[list(rows), 4:].astype(int):
        rings[outer].append(points[start:stop])  # a hole, such as the Caspian, comes after its outer shore
    return np.array([shapely.Polygon(shell, holes) for shell, *holes in rings.values()], object)


@cache
def _coastline() -> tuple[np.ndarray, ...]:
    """All shores' points, and a row per shore: its bounds, first point, end and outer shore's row.

    Unpacking the package's copy takes seconds, so it is kept in the user's cache folder where that can be.
    """
    folder = user_cache_path("shipwatch") / f"shores-{version('roaring-landmask')}"
    files = [folder / "points.npy", folder / "index.npy"]
    with suppress(OSError, ValueError, EOFError):
        return tuple(np.load(file, mmap_mode="r") for file in files)
    arrays = _unpack()
    with suppress(OSError):
        for file, array in zip(files, arrays, strict=True):
            with atomic_output(file) as scratch:
                np.save(scratch, array)
    return arrays


def _unpack() -> tuple[np.ndarray, np.ndarray]:
    from roaring_landmask import LandmaskProvider, Shapes

    world = shapely.from_wkb(Shapes.wkb(LandmaskProvider.Osm))
    points = shapely.get_coordinates(world)
    polygons = shapely.get_parts(world)
    del world
    rings, owners = shapely.get_rings(polygons, return_index=True)
    del polygons
    ends = np.cumsum(sizes := shapely.get_num_points(rings))
    index = shapely.bounds(rings), ends - sizes, ends, np.searchsorted(owners, owners)
    return points.astype(np.float32), np.column_stack(index)
