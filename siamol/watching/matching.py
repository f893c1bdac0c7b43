"""Which detection shows which ship. Boxes are x1, y1, x2, y2."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from twin_det.runtime.boxes import area, iou, shared_area

LEAST_FIT = 0.15
_PART, _MORE = 0.65, 0.45  # the most that a detection fits if it shows part of a ship, or more than was known
_BINS = 5


def colours(frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Roots of a histogram of the box's middle, which is mostly hull. The dot product of two is up to 1."""
    x1, y1, x2, y2 = box + np.tile(box[2:] - box[:2], 2) * (0.1, 0.35, -0.1, -0.05)
    middle = frame[int(y1) : int(y2) + 1, int(x1) : int(x2) + 1]
    pixels = cv2.resize(middle if middle.size else frame[:1, :1], (32, 12), interpolation=cv2.INTER_NEAREST)
    counts = cv2.calcHist([pixels], [0, 1, 2], None, [2 * _BINS] * 3, [0, 256] * 3)
    for axis in range(3):  # in bins that overlap, so that a little more light moves few pixels across an edge
        counts = counts + 0.5 * (np.roll(counts, 1, axis) + np.roll(counts, -1, axis))
    counts = counts.reshape([_BINS, 2] * 3).sum((1, 3, 5)).ravel()
    return np.sqrt(counts / counts.sum())


def fit(
    expected: np.ndarray, doubt: np.ndarray, detections: np.ndarray, frame_size: np.ndarray
) -> np.ndarray:
    """How well each detection fits a ship that is expected in a box, give or take `doubt` along x and y."""
    limits, size = np.tile(frame_size, 2), expected[2:] - expected[:2]
    misses = (detections - expected).reshape(-1, 2, 2)
    # The least shift that puts the shorter of the two inside the longer, and then the one that centres it.
    shifts = np.stack([np.clip(0, misses.min(1), misses.max(1)), misses.mean(1)])
    moved = (expected + np.tile(shifts, 2)).clip(0, limits)
    common = shared_area(moved, detections)
    heights = np.minimum(moved[..., 3], detections[:, 3]) - np.maximum(moved[..., 1], detections[:, 1])
    level = heights.clip(0) / np.maximum(moved[..., 3] - moved[..., 1], detections[:, 3] - detections[:, 1])
    inside = np.maximum(_PART * common / area(detections), _MORE * common / area(moved).clip(1e-9))
    shape = np.maximum(iou(moved, detections), inside * level * np.sqrt(level))
    likely = np.exp(-((shifts / (doubt + 0.08 * size)) ** 2).sum(-1) / 4)
    return np.asarray((shape * likely).max(0) / (1 + doubt[0] / size[0]) ** 0.35)


def likeness(known: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """What a fit is multiplied by, for the `colours` of each detection."""
    return np.interp(seen @ known, (0.45, 0.92), (0.2, 1))


def assign(fits: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of row and column, each at most once, with the best sum of fits."""
    rows, columns = linear_sum_assignment((fits - LEAST_FIT).clip(0), maximize=True)
    return [(row, column) for row, column in zip(rows, columns, strict=True) if fits[row, column] > LEAST_FIT]
