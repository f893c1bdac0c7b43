"""Where a detector is wrong on its training images, so that training looks there more often."""

from pathlib import Path

import numpy as np

from ..detector import ShipDetector
from ..files.labels.records import Record, corners
from ..runtime.boxes import iou


def with_mistakes(records: list[Record], weights: Path | str) -> list[Record]:
    """Each file's record gains `mistakes`: the x, y of the false alarms and misses of those weights."""
    detector = ShipDetector(weights)
    sure, detector.threshold = detector.threshold, detector.threshold / 2

    def mistakes(record: Record) -> list[list[float]]:
        ships = detector(record["file_name"])
        found = np.array([(s.x, s.y, s.x + s.w, s.y + s.h) for s in ships]).reshape(-1, 4)
        truth = np.array(list(map(corners, record["annotations"]))).reshape(-1, 4)
        right = iou(found[:, None], truth[None]) >= 0.5
        confident = np.array([ship.score >= sure for ship in ships], bool)
        wrong = np.vstack([found[~right.any(1)], truth[~right[confident].any(0)]])
        return list(((wrong[:, :2] + wrong[:, 2:]) / 2).tolist())

    return [
        record if record.keys() & {"render", "mistakes"} else record | {"mistakes": mistakes(record)}
        for record in records
    ]
