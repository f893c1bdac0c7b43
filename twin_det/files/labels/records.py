"""What the label readers have in common."""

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


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that `folder` holds, in any letter case."""
    entries = {entry.name.lower(): entry for entry in folder.iterdir()} if folder.is_dir() else {}
    return next((entries[name.lower()] for name in names if name.lower() in entries), None)
