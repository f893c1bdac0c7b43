"""A ship's long axis from the bright pixels in its box, for a network that has not learned hulls."""

import numpy as np

from ..detections import Found
from ..files.images import to_grey


def measure(
    found: Found, tile: np.ndarray, origin: np.ndarray, zoom: np.ndarray, pixel_m: np.ndarray
) -> Found:
    """Fills in each `axis`, from the zoomed `tile` whose corner lies at `origin` in the scene."""
    grey = to_grey(tile)
    for ship in found:
        box = (ship["box"].reshape(2, 2) - origin) * zoom
        ship["axis"] = _hull_axis(grey, box.ravel(), pixel_m / zoom) / zoom
    return found


def _hull_axis(grey: np.ndarray, box: np.ndarray, pixel_m: np.ndarray) -> np.ndarray:
    """From one end of the hull to the other, in pixels. `pixel_m` is a pixel's size along x and y."""
    x1, y1 = np.floor(box[:2]).astype(int)
    x2, y2 = np.ceil(box[2:4]).astype(int)
    chip = grey[y1:y2, x1:x2].astype(float)
    bright = chip >= (np.percentile(chip, 20) + chip.max()) / 2
    points = np.column_stack(np.nonzero(bright)[::-1]) * pixel_m
    points = points - points.mean(0)
    direction = np.linalg.eigh(points.T @ points)[1][:, -1]
    # Where one reflector outshines the hull, only the box says how far the hull runs.
    boxed = ((box[2:4] - box[:2]) * pixel_m / np.maximum(np.abs(direction), 1e-6)).min()
    return np.asarray(direction * max(np.ptp(points @ direction), 0.7 * boxed) / pixel_m)
