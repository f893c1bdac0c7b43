"""Where a raster lies, by whatever it or its sidecar files say."""

import sys
from pathlib import Path

import numpy as np
from rasterio.control import GroundControlPoint
from rasterio.io import DatasetReader
from rasterio.transform import RPCTransformer
from rasterio.windows import Window

from ..files.errors import blame
from ..files.images import world_file
from ..files.labels.records import child
from ..files.remote import Remote
from ..geography.georeference import WGS84, Georeference
from ..geography.terrain import at_water_level, looks_like_sentinel1, shows_sea

_SAMPLES = 11  # along each side, of a placement that is too fine to fit whole


def own_placement(path: Path | Remote, dataset: DatasetReader) -> Georeference | None:
    size, (points, points_crs) = (dataset.width, dataset.height), dataset.gcps
    with blame(path, "has unusable georeferencing", Exception):
        if not dataset.transform.is_identity:
            if dataset.crs:
                return Georeference(size, dataset.crs, dataset.transform)
            if isinstance(path, Remote):
                return None
            if prj := child(path.absolute().parent, f"{path.stem}.prj", f"{path.name}.prj"):
                return Georeference(size, prj.read_text("utf-8-sig"), dataset.transform)
            if world_file(path):
                print(
                    f"{path}: its ships get no positions: no .prj goes with its world file", file=sys.stderr
                )
        if points and points_crs:
            geo = Georeference(size, points_crs, points)
            return at_water_level(size, points_crs, points) if looks_like_sentinel1(geo) else geo
        if dataset.rpcs:
            at_sea = _by_rpcs(size, dataset, 0)
            return at_sea if shows_sea(at_sea) else _by_rpcs(size, dataset, dataset.rpcs.height_off)
    return None


def _by_rpcs(size: tuple[int, int], dataset: DatasetReader, height: float) -> Georeference:
    columns, rows = (axis.ravel() for axis in np.meshgrid(*(np.linspace(0, side, _SAMPLES) for side in size)))
    with RPCTransformer(dataset.rpcs, RPC_PIXEL_ERROR_THRESHOLD=0.001) as transformer:
        lon, lat = transformer.xy(rows, columns, np.full(len(rows), height), offset="ul")
    return Georeference(size, WGS84, list(map(GroundControlPoint, rows, columns, lon, lat)))


def by_lattice(
    size: tuple[int, int], lon: DatasetReader, lat: DatasetReader, offset: np.ndarray, step: np.ndarray
) -> Georeference:
    """By rasters of longitudes and latitudes, whose item i lies at the pixel `offset` + i × `step`."""
    rows, columns = (np.unique(np.linspace(0, side - 1, _SAMPLES).round().astype(int)) for side in lon.shape)
    points = []
    for row in rows:
        xs, ys = (grid.read(1, window=Window(0, row, lon.width, 1))[0, columns] for grid in (lon, lat))
        for column, x, y in zip(columns, xs, ys, strict=True):
            points.append(GroundControlPoint(*(offset + step * (column, row))[::-1], float(x), float(y)))
    return Georeference(size, WGS84, points)
