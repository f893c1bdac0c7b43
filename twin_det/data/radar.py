"""Augmentations that imitate other radars. Each takes and returns a float32 amplitude image, 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator


def gain(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Another calibration and display curve."""
    gamma, factor = np.exp(rng.normal(0, (0.25, 0.25))).tolist()
    return cv2.pow(image / 255, gamma) * (255 * factor)


def speckle(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Rougher sea and fewer looks: a floor of clutter, then multiplicative noise with a random grain."""
    height, width = image.shape[:2]
    grain, looks, floor = rng.uniform(1, 2.5), rng.uniform(1, 12), rng.uniform(0, 60)
    power = rng.standard_gamma(looks, (int(height / grain) + 1, int(width / grain) + 1), np.float32) / looks
    noise = cv2.resize(np.sqrt(power), (width, height))[..., None]
    # Saturated pixels stand for far brighter ones, which noise would seldom darken.
    return np.sqrt(image**2 + floor**2) * (1 + (noise - 1) * (1 - 0.7 * image.clip(max=255) / 255))


def blur(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Coarser resolution at the same pixel size."""
    across, down = rng.uniform(0.5, 1.3, 2)
    return cv2.GaussianBlur(image, (0, 0), sigmaX=across, sigmaY=down).reshape(image.shape)


def side_lobes(image: np.ndarray, boxes: np.ndarray, longest: float, rng: Generator) -> np.ndarray:
    """The rippled cross that a strong reflector throws along range and azimuth, on some of the ships."""
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    angle = rng.normal(0, 0.15)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    for x1, y1, x2, y2 in rng.permutation(boxes)[:3].round().astype(int).clip(0):
        hull = image[y1:y2, x1:x2].mean(-1) if x2 > x1 and y2 > y1 else np.empty(0)
        if not hull.size:
            continue
        row, column = np.unravel_index(
            cv2.blur(hull * rng.uniform(0.5, 1, hull.shape), (3, 3)).argmax(), hull.shape
        )
        dx, dy = (columns - x1 - column).astype(np.float32), (rows - y1 - row).astype(np.float32)
        along, across = np.abs(dx * cos + dy * sin), np.abs(dy * cos - dx * sin)
        width, period = rng.uniform(0.6, 1.6), rng.uniform(1.5, 4)
        for length, side in ((along, across), (across, along)):
            reach = rng.uniform(0.05, longest) * max(hull.shape)
            ripple = 0.75 + 0.25 * np.cos(length * (np.pi / period))
            arm = 300 * reach / (reach + length) * ripple * np.exp(-(np.minimum(side / width, 6) ** 2) / 2)
            image = np.hypot(image, arm[..., None])
    return image


def add_echo(water: np.ndarray, patch: np.ndarray, margin: int) -> np.ndarray:
    """`water` plus the power that `patch` has above its own sea, which its border shows."""
    rows, columns = (np.minimum(np.arange(n), np.arange(n)[::-1]) / margin for n in patch.shape[:2])
    fade = np.minimum.outer(rows, columns).clip(max=1)[..., None]
    power = patch.astype(np.float32) ** 2
    echo = (power - 2 * power[fade[..., 0] == 0].mean()).clip(0) * fade**2
    return np.sqrt(water.astype(np.float32) ** 2 + echo).clip(max=255).round()
