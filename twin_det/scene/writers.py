"""Detections as CSV, COCO JSON, GeoJSON or GeoPackage."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files.errors import InputError
from ..files.outputs import atomic_output
from .ships import Detections, Ship

_DECIMALS = {
    "x": 2,
    "y": 2,
    "w": 2,
    "h": 2,
    "score": 4,
    "lon": 6,
    "lat": 6,
    "length_m": 1,
    "orientation_deg": 1,
    "uncertainty": 4,
}
Writer = Callable[[Path, Sequence[Detections], Sequence[str]], None]


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: the extension picks the format; use one of {', '.join(_WRITERS)}")


def write_detections(path: Path, results: Sequence[Detections], classes: Sequence[str] = ("ship",)) -> None:
    """Write in the format that the extension names. With several `classes`, each ship gets its `label`."""
    check_format(path)
    with atomic_output(path) as scratch:
        _WRITERS[path.suffix.lower()](scratch, results, classes)


def fields(ship: Ship) -> dict[str, Any]:
    values = {name: getattr(ship, name) for name in _DECIMALS}
    return {name: None if value is None else round(value, _DECIMALS[name]) for name, value in values.items()}


def _rows(results: Sequence[Detections], classes: Sequence[str]) -> tuple[list[str], list[dict[str, Any]]]:
    names = ["source", *_DECIMALS, *(["label"] if len(classes) > 1 else [])]
    rows = ({"source": r.source, "label": ship.label, **fields(ship)} for r in results for ship in r)
    return names, [{name: row[name] for name in names} for row in rows]


def _csv(path: Path, results: Sequence[Detections], classes: Sequence[str]) -> None:
    names, rows = _rows(results, classes)
    formula = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that starts so
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        for row in rows:
            for name, prefix in (("source", "./"), ("label", "'")):
                if row.get(name, "").startswith(formula):
                    row[name] = prefix + row[name]
            writer.writerow(row)


def _coco(path: Path, results: Sequence[Detections], classes: Sequence[str]) -> None:
    stems = [Path(result.source).stem for result in results]
    ids = [int(stem) for stem in stems if stem.isdecimal()]
    if len(set(ids)) != len(results):
        ids = list(range(1, len(results) + 1))
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, result in zip(ids, results, strict=True):
        images.append(
            {"id": image_id, "file_name": result.source, "width": result.width, "height": result.height}
        )
        for ship in result:
            values = {name: value for name, value in fields(ship).items() if value is not None}
            box = [values.pop(name) for name in "xywh"]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": classes.index(ship.label) + 1,
                }
                | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
                | values
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    path.write_text(
        json.dumps({"info": {}, "images": images, "categories": categories, "annotations": annotations})
    )


def _geojson(path: Path, results: Sequence[Detections], classes: Sequence[str]) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": None
            if row["lon"] is None
            else {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": row,
        }
        for row in _rows(results, classes)[1]
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _geopackage(path: Path, results: Sequence[Detections], classes: Sequence[str]) -> None:
    import pyogrio
    import shapely

    names, rows = _rows(results, classes)
    points = [None if row["lon"] is None else shapely.Point(row["lon"], row["lat"]).wkb for row in rows]
    columns = [
        np.array([row[name] for row in rows], float if name in _DECIMALS else object) for name in names
    ]
    package = io.BytesIO()  # GDAL would report a full disk as a failed query
    pyogrio.raw.write(
        package,
        np.array(points, object),
        columns,
        names,
        layer="ships",
        driver="GPKG",
        geometry_type="Point",
        crs="EPSG:4326",
    )
    path.write_bytes(package.getvalue())


_WRITERS: dict[str, Writer] = {".csv": _csv, ".json": _coco, ".geojson": _geojson, ".gpkg": _geopackage}
