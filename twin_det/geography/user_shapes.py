"""The areas and fixed objects that users give us, each in its own coordinate system."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj import CRS
from rasterio import features

from ..files.errors import InputError, blame
from ..files.gdal import open_dataset
from .georeference import WGS84, reproject
from .point_tables import read_points

DEFAULT_RADIUS_M = 100.0
# GDAL goes by what a file holds, and some of its formats only point elsewhere, to the network too.
_OPENINGS = {
    ".gpkg": rb"SQLite format 3\0",
    ".shp": rb"\0\0\x27\x0a",
    ".fgb": rb"fgb\x03fgb[^<]*?\0",
    ".kml": rb"(?s)(?!.*(<OGR|_Capabilities))[^<]{0,8}(<[?!][^>]*>\s*)*<(\w+:)?kml",
}


class Layer(NamedTuple):
    shapes: np.ndarray
    crs: CRS
    radius_m: float | np.ndarray = 0.0  # how far around the shapes it reaches, or around each of its points


def read_areas(source: Path | str) -> list[Layer]:
    """The polygons of a vector file, the non-zero part of a GeoTIFF, or a box "west,south,east,north"."""
    path = Path(source)
    if not path.exists() and re.fullmatch(r"[-+\d.,;\s]+", str(source)):
        return [_box(str(source))]
    layers = _raster_areas(path) if path.suffix.lower() in (".tif", ".tiff") else _vector_layers(path)
    areas = []
    for shapes, crs, _ in layers:
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
        if len(polygons := parts[shapely.get_dimensions(parts) == 2]):
            areas.append(Layer(polygons, crs))
    if layers and not areas:
        raise InputError(f"{path}: holds no polygons")
    return areas


def read_fixed_objects(path: Path) -> list[Layer]:
    """The shapes in a vector file, or the points in a table."""
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        rows = read_points(path, DEFAULT_RADIUS_M)
        return [Layer(shapely.points(rows[:, :2]), WGS84, rows[:, 2])]
    layers = []
    for shapes, crs, _ in _vector_layers(path):
        parts = shapely.get_parts(shapes)
        areas = shapely.area(parts) > 0
        layers += [Layer(parts[areas], crs), Layer(parts[~areas], crs, DEFAULT_RADIUS_M)]
    return layers


def _vector_layers(path: Path) -> list[Layer]:
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if suffix not in (known := (".geojson", ".json", *_OPENINGS)):
        raise InputError(f"{path}: expected one of {', '.join(known)}")
    failures = RuntimeError, KeyError, TypeError, AttributeError, IndexError, shapely.errors.ShapelyError
    with blame(path, "not a readable vector file", *failures), np.errstate(invalid="ignore"):
        layers = _gdal_layers(path) if suffix in _OPENINGS else [geojson_layer(json.loads(path.read_bytes()))]
        return [_checked(layer, path) for layer in layers if len(layer.shapes)]


def geojson_layer(data: dict[str, Any]) -> Layer:
    """GDAL would drop a feature that it cannot read, and fetch a coordinate system that is a link."""

    def shapes(item: dict[str, Any] | None) -> Iterator[shapely.Geometry]:
        if item and item["type"].lower() == "featurecollection":
            yield from (shape for feature in item["features"] for shape in shapes(feature))
        elif item and item["type"].lower() == "feature":
            yield from shapes(item.get("geometry"))
        elif item and "geometries" in item:
            yield from (shape for part in item["geometries"] for shape in shapes(part))
        elif item:
            yield shapely.geometry.shape(item | {"coordinates": _numbers(item["coordinates"])})

    crs = CRS(data["crs"]["properties"]["name"]) if data.get("crs") else WGS84
    return Layer(np.array(list(shapes(data)), object), crs)


def _numbers(nested: Any) -> Any:
    return [_numbers(item) for item in nested] if isinstance(nested, list) else float(nested)


def check_kind(path: Path) -> None:
    with path.open("rb") as file:
        if not re.match(_OPENINGS[path.suffix.lower()], file.read(2**16)):
            raise ValueError(f"it is not in the {path.suffix} format")


def _gdal_layers(path: Path) -> Iterator[Layer]:
    import pyogrio

    check_kind(path)
    for name, kind in pyogrio.list_layers(path.absolute()):
        if kind is not None:
            about, _, wkb, _ = pyogrio.raw.read(path.absolute(), layer=name, columns=[], force_2d=True)
            shapes = shapely.from_wkb(wkb)
            yield Layer(shapes[shapely.is_geometry(shapes)], CRS(about["crs"] or WGS84))


def _checked(layer: Layer, path: Path) -> Layer:
    points = shapely.get_coordinates(layer.shapes)
    if not np.isfinite(points).all():
        raise InputError(f"{path}: one of its coordinates is not a number")
    if not (np.abs(reproject(points, layer.crs, WGS84)) <= (360, 90)).all():
        raise InputError(
            f"{path}: its coordinates do not fit its coordinate system (expected longitude, then latitude)"
        )
    return layer


def _raster_areas(path: Path) -> list[Layer]:
    with open_dataset(path) as dataset, blame(path, "not a readable raster"):
        if not dataset.crs:
            raise InputError(f"{path}: a mask needs a coordinate system")
        inside = dataset.read(1, masked=True).filled(0) > 0
        outlines = features.shapes(inside.view(np.uint8), inside, transform=dataset.transform)
        shapes = np.array([shapely.geometry.shape(shape) for shape, _ in outlines], object)
        return [Layer(shapes, CRS.from_user_input(dataset.crs))] if len(shapes) else []


def _box(text: str) -> Layer:
    with blame(text, "expected west,south,east,north in degrees"):
        west, south, east, north = map(float, re.split(r"[,;\s]+", text.strip()))
        if not (-90 <= south < north <= 90 and max(abs(west), abs(east)) <= 360):
            raise ValueError("out of range")
    return Layer(np.array([shapely.box(west, south, east + 360 * (east < west), north)]), WGS84)
