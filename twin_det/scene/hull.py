"""A ship's long axis, from the bright pixels in its box."""

import numpy as np


def hull_axis(grey: np.ndarray, box: np.ndarray, pixel_m: np.ndarray) -> np.ndarray:
    """From one end of the hull to the other, in pixels. `pixel_m` is a pixel's size along x and y."""
    x1, y1 = np.floor(box[:2]).astype(int)
    x2, y2 = np.ceil(box[2:4]).astype(int)
    chip = grey[y1:y2, x1:x2].astype(float)
    bright = chip >= (np.percentile(chip, 20) + 2 * chip.max()) / 3 if np.ptp(chip) else chip >= 0
    points = np.column_stack(np.nonzero(bright)[::-1]) * pixel_m
    points = points - points.mean(0)
    direction = np.linalg.eigh(points.T @ points)[1][:, -1]
    along, across = points @ direction, points @ (direction[::-1] * (1, -1))
    # Bow and stern are often faint, so the box says how far the hull runs, less the corners its beam fills.
    size, (cos, sin) = (box[2:4] - box[:2]) * pixel_m, np.abs(direction)
    beam = np.sqrt(12) * across.std()
    boxed = (size[0] * cos + size[1] * sin) - 2 * beam * cos * sin
    fits = min(size[0] / max(cos, 1e-6), size[1] / max(sin, 1e-6))
    length = max(min(boxed, fits), np.ptp(along))
    return np.asarray(direction * length / pixel_m)
