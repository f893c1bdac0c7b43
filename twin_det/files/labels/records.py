"""What the label readers have in common."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]
XYWH_ABS = 1  # detectron2.structures.BoxMode.XYWH_ABS, without importing torch


@dataclass
class LabelSet:
    """Detectron2 dataset dicts. Boxes are x, y, w, h, 0-based; `category_id` indexes `classes`."""

    records: list[Record]
    classes: list[str]


def record(path: Path, image_id: int | str, size: tuple[int, int], objects: list[Record]) -> Record:
    width, height = size
    return {
        "file_name": str(path),
        "image_id": image_id,
        "width": width,
        "height": height,
        "annotations": objects,
    }


def annotation(
    box: Sequence[float], category: int, crowd: bool = False, area: float = 0, outlines: object = None
) -> Record:
    """`outlines`, if it is a list of polygons as x, y, x, y... in pixels, is kept as `segmentation`."""
    x, y, w, h = map(float, box)
    if not math.isfinite(x + y + w + h) or w < 0 or h < 0:
        raise ValueError(f"box {[x, y, w, h]} has a negative or non-finite size")
    return {
        "bbox": [x, y, w, h],
        "bbox_mode": XYWH_ABS,
        "category_id": category,
        "iscrowd": int(bool(crowd)),
        "area": area or w * h,
    } | ({"segmentation": outlines} if outlines and isinstance(outlines, list) else {})


def turned(labelled: Record, degrees: float) -> Record:
    """CVAT stores a rotated box as an upright one, and a clockwise angle about its centre."""
    if not degrees:
        return labelled
    x, y, w, h = labelled["bbox"]
    turn = cmath.rect(1, math.radians(degrees))
    offsets = (complex(-w, -h), complex(w, -h), complex(w, h), complex(-w, h))
    corners = [complex(x + w / 2, y + h / 2) + turn * offset / 2 for offset in offsets]
    outline = [round(part, 6) for corner in corners for part in (corner.real, corner.imag)]
    return annotation(bounds(outline), labelled["category_id"], labelled["iscrowd"], w * h, [outline])


def corners(labelled: Record) -> tuple[float, float, float, float]:
    x, y, w, h = labelled["bbox"]
    return x, y, x + w, y + h


def bounds(outline: Sequence[float]) -> tuple[float, float, float, float]:
    """The upright box around x, y, x, y..."""
    x, y = min(outline[::2]), min(outline[1::2])
    return x, y, max(outline[::2]) - x, max(outline[1::2]) - y


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that `folder` holds, in any letter case."""
    entries = {entry.name.lower(): entry for entry in folder.iterdir()} if folder.is_dir() else {}
    return next((entries[name.lower()] for name in names if name.lower() in entries), None)
