"""Reading a checked list: the report's download, our own tables edited in QGIS, or xView3's labels."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import shapely

from ..detections import GHOST, UNDETECTED
from ..files.errors import InputError, blame
from ..files.tables import is_summary, read_header
from ..files.text import split_fields, text_lines, to_number
from ..geography.georeference import WGS84, reproject
from ..geography.user_shapes import check_kind, geojson_layer

SUFFIXES = (".geojson", ".gpkg", ".csv")
_SPELLINGS = {
    "detect_lon": "lon", "detect_lat": "lat", "longitude": "lon", "latitude": "lat", "long": "lon",
    "scene_id": "source", "vessel_length": "length", "length_m": "length",
}  # fmt: skip
_ACCEPTED = ("accepted", "accept", "added", "yes", "true", "1")
_REJECTED = ("rejected", "reject", "no", "false", "0")


@dataclass(frozen=True)
class Mark:
    source: str  # empty where it was not filled in
    shape: Any  # a geometry in lon, lat, or None
    box: np.ndarray | None  # x, y, w, h in pixels
    listed: np.ndarray | None  # the lon, lat that goes with the box. A moved point has left it
    length_m: float
    shore_km: float
    ship: bool
    doubtful: bool  # it counts neither way

    def is_of(self, scene: str) -> bool:
        """By the file's name, as the list may come from another folder; or by xView3's folder of that id."""
        own, other = PurePath(self.source.replace("\\", "/")), PurePath(scene)
        return own.name == other.name or self.source in (other.stem, other.parent.name)


def read_marks(path: Path) -> tuple[list[Mark], list[str]]:
    """The marks, and the scenes that the file names, those without a mark too."""
    readers = {".geojson": _geojson, ".gpkg": _geopackage, ".csv": _table}
    if path.suffix.lower() not in readers:
        raise InputError(f"{path}: expected one of {', '.join(SUFFIXES)}")
    scenes: list[str] = []
    failures = RuntimeError, KeyError, TypeError, AttributeError, csv.Error, shapely.errors.ShapelyError
    with blame(path, "not a readable list of ships", *failures):
        marks = []
        for number, (shape, values) in enumerate(readers[path.suffix.lower()](path, scenes), 1):
            with blame(f"{path}, row {number}", "not a ship's row"):
                marks.append(
                    _mark(shape, {_SPELLINGS.get(key.lower(), key.lower()): v for key, v in values.items()})
                )
    return marks, list(dict.fromkeys([*scenes, *(mark.source for mark in marks if mark.source)]))


def _mark(shape: Any, values: dict[str, Any]) -> Mark:
    def text(name: str) -> str:
        value = values.get(name)
        return "" if value is None or value != value else str(value).strip()

    def numbers(*names: str) -> np.ndarray:
        return np.array([to_number(text(name) or "nan") for name in names])

    box, listed, review = numbers(*"xywh"), numbers("lon", "lat"), text("review").lower()
    if review not in ("", *_ACCEPTED, *_REJECTED):
        raise ValueError(f"review is {review!r}; expected accepted, rejected or nothing")
    if (np.abs(listed) > (360, 90)).any() or (box[2:] <= 0).any():
        raise ValueError("its place or size is out of range")
    placed, boxed = np.isfinite(listed).all(), np.isfinite(box).all()
    shape = shapely.Point(listed) if placed and (shape is None or shape.is_empty) else shape
    if shape is None and not boxed:
        raise ValueError("it has neither a place nor a box")
    status, accepted = text("status").lower(), review in _ACCEPTED
    ship = accepted or not (review or status in (GHOST, UNDETECTED))
    doubtful = text("confidence").lower() == "low" or (status == UNDETECTED and not review)
    length, shore = numbers("length", "distance_from_shore_km")
    return Mark(
        text("source"),
        shape,
        box if boxed else None,
        listed if placed else None,
        length,
        shore,
        ship,
        doubtful,
    )


def _geojson(path: Path, scenes: list[str]) -> Iterator[tuple[Any, dict[str, Any]]]:
    data = json.loads(path.read_bytes())
    scenes += map(str, data.get("scenes", ()))
    for feature in data["features"]:
        shapes, crs, _ = geojson_layer(feature | {"crs": data.get("crs")})
        yield _in_degrees(shapes[0], crs) if len(shapes) else None, feature.get("properties") or {}


def _geopackage(path: Path, scenes: list[str]) -> Iterator[tuple[Any, dict[str, Any]]]:
    import pyogrio
    from pyproj import CRS

    check_kind(path)
    layers = [name for name, _ in pyogrio.list_layers(path)]
    if "ships" not in layers and len(layers) != 1:
        raise InputError(f"{path}: expected a layer named ships, but it has {', '.join(layers)}")
    about, _, shapes, columns = pyogrio.raw.read(path, layer="ships" if "ships" in layers else 0)
    crs = CRS.from_user_input(about["crs"] or WGS84)
    for number, shape in enumerate(shapely.from_wkb(shapes)):
        values = {name: column[number] for name, column in zip(about["fields"], columns, strict=True)}
        yield shape and _in_degrees(shape, crs), values


def _table(path: Path, scenes: list[str]) -> Iterator[tuple[Any, dict[str, Any]]]:
    lines = iter(text_lines(path, strip=" "))
    headers = (
        read_header(line, ("lon", "lat"), _SPELLINGS) or read_header(line, "xywh", _SPELLINGS)
        for _, line in lines
    )
    if not (header := next(filter(None, headers), None)):
        raise InputError(f"{path}: needs a header with the columns lon and lat, or x, y, w and h")
    for number, line in lines:
        fields = split_fields(line, header.separator)
        if any(fields[len(header.names) :]):
            raise InputError(f"{path}, line {number}: has more fields than the header")
        if any(fields) and line != header.line and not is_summary(line, header):
            yield None, dict(zip(header.names, fields, strict=False))


def _in_degrees(shape: Any, crs: Any) -> Any:
    return shape if crs == WGS84 else shapely.transform(shape, lambda points: reproject(points, crs, WGS84))
