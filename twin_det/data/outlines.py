"""A hull's axis and width, from an outline."""

import json
from pathlib import Path

import cv2
import numpy as np

from ..files.errors import blame
from ..files.labels.records import Record, corners
from ..runtime.boxes import iou

_BLUR = 2.0  # pixels by which a drawn outline is longer and wider than its hull


def outline_of(item: Record) -> np.ndarray | None:
    """Its largest polygon as x, y rows. Many tools write the upright box there, which is no outline."""
    polygons = item.get("segmentation") or [[]]
    points = np.array(max(polygons, key=len) if isinstance(polygons[0], list) else polygons, float)
    points = points[: len(points) // 2 * 2].reshape(-1, 2)
    return points if any(len(set(values)) > 2 for values in points.T) else None


def hull_of(item: Record, drawn: bool) -> tuple[float, ...]:
    """x and y from one end to the other, and the width; or NaN. A `drawn` outline includes the blur."""
    if (points := outline_of(item)) is None:
        return (np.nan,) * 3
    moments = cv2.moments((points - points.mean(0)).astype(np.float32))
    turn = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    along, across = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    length, width = np.ptp(points @ along), np.ptp(points @ across)
    if drawn and length:  # side lobes bulge such an outline, so its area says more of the width
        length, width = length - _BLUR, min(width, 1.15 * moments["m00"] / length) - _BLUR
    return (*(length * along).tolist(), float(width)) if min(length, width) > 0 else (np.nan,) * 3


def with_outlines(records: list[Record], file: Path) -> list[Record]:
    """The records, each box with the outline that fits it in a COCO file of the same images."""
    with blame(file, "not a COCO annotation file", KeyError, TypeError):
        data = json.loads(file.read_bytes())
        names = {image["id"]: image["file_name"] for image in data["images"]}
        drawn: dict[str, list[Record]] = {name: [] for name in names.values()}
        for item in data["annotations"]:
            drawn[names[item["image_id"]]].append(item)

    def outlined(item: Record, others: list[Record]) -> Record:
        overlaps = [float(iou(*np.array([corners(item), corners(other)]))) for other in others]
        if max(overlaps, default=0) < 0.6:
            return item
        return item | {"segmentation": others[np.argmax(overlaps)]["segmentation"]}

    return [
        r | {"annotations": [outlined(a, drawn.get(Path(r["file_name"]).name, [])) for a in r["annotations"]]}
        for r in records
    ]
