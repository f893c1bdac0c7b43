"""A ship's hull from the bright pixels in its box, for a network that has not learned hulls."""

import numpy as np

from ..detections import Found
from ..files.images import to_grey


def measure(
    found: Found, tile: np.ndarray, origin: np.ndarray, zoom: np.ndarray, pixel_m: np.ndarray
) -> Found:
    """Fills in each `axis` and `beam`, from the zoomed `tile` whose corner lies at `origin` in the scene."""
    grey = to_grey(tile)
    for ship in found:
        box = (ship["box"].reshape(2, 2) - origin) * zoom
        ship["axis"], ship["beam"] = _hull(grey, box.ravel(), pixel_m / zoom) / zoom
    return found


def _hull(grey: np.ndarray, box: np.ndarray, pixel_m: np.ndarray) -> np.ndarray:
    """From end to end and from side to side, in pixels. `pixel_m` is a pixel's size along x and y."""
    x1, y1 = np.floor(box[:2]).astype(int)
    x2, y2 = np.ceil(box[2:4]).astype(int)
    chip = grey[y1:y2, x1:x2].astype(float)
    bright = chip >= (np.percentile(chip, 20) + chip.max()) / 2
    points = np.column_stack(np.nonzero(bright)[::-1]) * pixel_m
    points = points - points.mean(0)
    across, direction = np.linalg.eigh(points.T @ points)[1].T
    # Where one reflector outshines the hull, only the box says how far the hull runs.
    boxed = ((box[2:4] - box[:2]) * pixel_m / np.maximum(np.abs(direction), 1e-6)).min()
    length = max(np.ptp(points @ direction), 0.7 * boxed)
    width = min(max(np.ptp(points @ across), pixel_m.min()), length)
    return np.asarray(np.array([direction * length, across * width]) / pixel_m)
