"""Detections as CSV, COCO JSON, GeoJSON or GeoPackage."""

import csv
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..detections import COLUMNS, DECIMALS, Detections, Ship
from ..files.errors import InputError
from ..files.outputs import atomic_output, write_text
from ..files.text import as_text
from .geopackage import write_ships

Writer = Callable[[Path, Sequence[Detections], Sequence[str]], None]


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: the extension picks the format; use one of {', '.join(_WRITERS)}")


def write_detections(path: Path, results: Sequence[Detections], classes: Sequence[str] = ("ship",)) -> None:
    """Write in the format that the extension names. With several `classes`, each ship gets its `label`."""
    check_format(path)
    _WRITERS[path.suffix.lower()](path, results, classes)


def fields(ship: Ship) -> dict[str, Any]:
    values = {name: getattr(ship, name) for name in COLUMNS}
    return values | {
        name: round(values[name], places) for name, places in DECIMALS.items() if values[name] is not None
    }


def _rows(results: Sequence[Detections], classes: Sequence[str]) -> tuple[list[str], list[dict[str, Any]]]:
    names = ["source", *COLUMNS]
    if len(classes) > 1:
        names.insert(names.index("uncertainty") + 1, "label")
    rows = (
        {"source": r.source, "label": ship.label, **fields(ship)}
        for r in results
        for ship in (*r, *r.undetected)
    )
    return names, [{name: row[name] for name in names} for row in rows]


def _csv(path: Path, results: Sequence[Detections], classes: Sequence[str]) -> None:
    names, rows = _rows(results, classes)
    with (
        atomic_output(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        for row in rows:
            texts = {name: as_text(value) for name, value in row.items() if isinstance(value, str)}
            writer.writerow(row | texts | {"source": as_text(row["source"], "./")})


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
            values |= {"detection_id": values.pop("id")} if "id" in values else {}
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
    write_text(
        path, json.dumps({"info": {}, "images": images, "categories": categories, "annotations": annotations})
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
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}))


def _geopackage(path: Path, results: Sequence[Detections], classes: Sequence[str]) -> None:
    names, rows = _rows(results, classes)
    columns = {
        name: np.array([row[name] for row in rows], float)
        if name in DECIMALS
        else np.array([row[name] and _unicode(row[name]) for row in rows], object)
        for name in names
    }
    write_ships(path, columns)


def _unicode(text: str) -> str:
    """A file name with its bytes that are not UTF-8 spelled out."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


_WRITERS: dict[str, Writer] = {".csv": _csv, ".json": _coco, ".geojson": _geojson, ".gpkg": _geopackage}
