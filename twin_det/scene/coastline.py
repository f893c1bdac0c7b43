"""The world's land, from the OpenStreetMap coastline that `roaring-landmask` packages."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version

import numpy as np
import shapely
from platformdirs import user_cache_path

from ..files.outputs import atomic_output

Bounds = tuple[float, float, float, float]


def land_polygons(areas: list[Bounds]) -> np.ndarray:
    """The lon, lat polygons whose bounding boxes meet one of the `areas`."""
    points, index = _coastline()
    west, south, east, north = index[:, :4].T
    near = np.any([(west <= e) & (east >= w) & (south <= n) & (north >= s) for w, s, e, n in areas], axis=0)
    return np.array([shapely.Polygon(points[int(a) : int(b)]) for a, b in index[near, 4:]], object)


@cache
def _coastline() -> tuple[np.ndarray, ...]:
    """All shores' points, and a row per shore: its bounds, its first point and its end.

    Unpacking the package's copy takes seconds, so it is kept in the user's cache folder where that can be.
    """
    folder = user_cache_path("shipwatch") / f"coastline-{version('roaring-landmask')}"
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
    sizes = shapely.get_num_coordinates(polygons)
    starts = np.cumsum(sizes) - sizes
    outer = shapely.get_num_points(shapely.get_exterior_ring(polygons))
    return points.astype(np.float32), np.column_stack([shapely.bounds(polygons), starts, starts + outer])
