"""Reading the areas and points that users give us, in lon, lat."""

import re
import warnings
from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio import features
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ..files.errors import InputError, blame
from ..files.tables import column_names
from ..files.text import SEPARATORS, split_fields, text_lines, to_number
from .geo import WGS84, reproject

DEFAULT_RADIUS_M = 100.0
_VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".kml", ".fgb")
_COLUMNS = {
    "lon": ("lon", "long", "lng", "longitude", "x"),
    "lat": ("lat", "latitude", "y"),
    "radius": ("radius",),
}


def read_areas(source: Path | str) -> np.ndarray:
    """The polygons of a vector file, the non-zero part of a GeoTIFF, or a box "west,south,east,north"."""
    path = Path(source)
    if not path.exists() and re.fullmatch(r"[-+\d.,;\s]+", str(source)):
        return _box(str(source))
    shapes = _raster_areas(path) if path.suffix.lower() in (".tif", ".tiff") else read_shapes(path)
    polygons = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
    polygons = polygons[shapely.get_type_id(polygons) == shapely.GeometryType.POLYGON]
    if len(shapes) and not len(polygons):
        raise InputError(f"{path}: holds no polygons")
    return polygons


def read_fixed_objects(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The shapes in a vector file or the points in a table, and the distance to ignore around each."""
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        rows = _table(path)
        return shapely.points(rows[:, :2]), rows[:, 2]
    shapes = shapely.get_parts(read_shapes(path))
    return shapes, np.where(shapely.area(shapes) > 0, 0.0, DEFAULT_RADIUS_M)


def read_shapes(path: Path) -> np.ndarray:
    import pyogrio

    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.suffix.lower() not in _VECTOR_SUFFIXES:
        raise InputError(f"{path}: expected one of {', '.join(_VECTOR_SUFFIXES)}")
    layers = [np.empty(0, object)]
    with blame(path, "not a readable vector file", RuntimeError):
        for name, kind in pyogrio.list_layers(path.absolute()):
            if kind is not None:
                about, _, wkb, _ = pyogrio.raw.read(path.absolute(), layer=name, columns=[], force_2d=True)
                shapes = shapely.from_wkb(wkb)
                layers.append(_in_lonlat(shapes[shapely.is_geometry(shapes)], about["crs"] or WGS84, path))
    return np.concatenate(layers)


def _in_lonlat(shapes: np.ndarray, crs: object, path: Path) -> np.ndarray:
    if not len(shapes):
        return shapes
    with blame(path, "its coordinates are not those of its coordinate system", Exception):
        moved = shapely.transform(shapes, lambda points: reproject(points, crs, WGS84))
        if not (np.abs(shapely.get_coordinates(moved)) <= (360, 90)).all():
            raise ValueError("expected longitude, then latitude")
    return moved


def _raster_areas(path: Path) -> np.ndarray:
    with (
        blame(path, "not a readable raster", RasterioError),
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path.absolute(), driver="GTiff") as dataset,
    ):
        if not dataset.crs:
            raise InputError(f"{path}: a mask needs a coordinate system")
        inside = dataset.read(1, masked=True).filled(0) > 0
        outlines = features.shapes(inside.view(np.uint8), inside, transform=dataset.transform)
        return _in_lonlat(
            np.array([shapely.geometry.shape(s) for s, _ in outlines], object), dataset.crs, path
        )


def _box(text: str) -> np.ndarray:
    with blame(text, "expected west,south,east,north in degrees"):
        west, south, east, north = map(float, re.split(r"[,;\s]+", text.strip()))
        if not (-90 <= south < north <= 90 and max(abs(west), abs(east)) <= 360):
            raise ValueError("out of range")
    return np.array([shapely.box(west, south, east + 360 * (east < west), north)])


def _table(path: Path) -> np.ndarray:
    """Rows of lon, lat, radius. The header, found below any title lines, also tells the separator."""
    with blame(path, "not a readable table"):
        lines = text_lines(path, strip=" ")
    for position, (_, header) in enumerate(lines):
        for separator in SEPARATORS:
            names = column_names(header, separator)
            found = {
                column: next((names.index(name) for name in spellings if name in names), None)
                for column, spellings in _COLUMNS.items()
            }
            if found["lon"] is not None and found["lat"] is not None:
                if found["radius"] is None and any("radius" in name for name in names):
                    raise InputError(f"{path}: give the radius in metres, in a column named radius_m")
                rows = [
                    _row(path, n, split_fields(line, separator), found, len(names))
                    for n, line in lines[position + 1 :]
                    if line != header
                ]
                return np.array([row for row in rows if row]).reshape(-1, 3)
    raise InputError(f"{path}: needs a header that names the columns lon and lat")


def _row(
    path: Path, number: int, fields: list[str], columns: dict[str, int | None], width: int
) -> list[float]:
    if not any(fields):
        return []
    with blame(f"{path}, line {number}", "expected lon and lat in decimal degrees"):
        if any(fields[width:]):
            raise ValueError("it has more fields than the header")
        lon, lat, radius = ("" if i is None or i >= len(fields) else fields[i] for i in columns.values())
        row = [to_number(lon), to_number(lat), to_number(radius) if radius else DEFAULT_RADIUS_M]
        if not (abs(row[0]) <= 360 and abs(row[1]) <= 90 and 0 <= row[2] < 1e6):
            raise ValueError(f"{row} is out of range")
    return row
