"""Augmentations that imitate other radars, on amplitude images from 0 to 255."""

import cv2
import numpy as np
from detectron2.config import CfgNode
from numpy.random import Generator

from ..rasters.greys import SEA_GREY, widened
from ..rasters.pictures import calibrate_picture


def other_radar(image: np.ndarray, boxes: np.ndarray, shares: CfgNode, rng: Generator) -> np.ndarray:
    """A uint8 image after the changes that `INPUT.SAR` gives the shares of."""
    amplitude = image.astype(np.float32)
    if rng.random() < shares.SIDE_LOBES:
        amplitude = side_lobes(amplitude, boxes, shares.SIDE_LOBE_REACH, rng)
    for share, change in (
        (shares.BLUR, blur),
        (shares.SPECKLE, speckle),
        (shares.GAIN, gain),
        (shares.STRETCH, stretch),
        (shares.AS_RASTER, as_raster),
    ):
        if rng.random() < share:
            amplitude = np.atleast_3d(change(amplitude, rng))
    return _bytes(amplitude)


def _bytes(image: np.ndarray) -> np.ndarray:
    return np.rint(image.clip(0, 255)).astype(np.uint8)


def rougher_or_calmer(image: np.ndarray, rng: Generator) -> np.ndarray:
    """A uint8 image whose sea is up to 4 dB off the usual grey, as it may be in a part of a scene."""
    greys = np.arange(256) + np.interp(np.arange(256), (0, 70, 255), (0, 70, 0)) * (
        10 ** (rng.triangular(-4, 0, 4) / 20) - 1
    )
    return np.atleast_3d(cv2.LUT(image, _bytes(greys)))


def stretch(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Stretched for the eye until the speckle is clipped, and then calibrated as detection does it."""
    known = image[::2, ::2][image[::2, ::2] > 0]
    low, high = np.percentile(known, (2, rng.uniform(95, 99.5))) if known.size else (0, 255)
    shown = _bytes((image - low) * (255 / max(high - low, 16)))
    grey = calibrate_picture(shown if shown.shape[2] > 1 else shown[..., 0])
    return np.broadcast_to(np.atleast_3d(grey), image.shape).astype(np.float32)


def as_raster(image: np.ndarray, rng: Generator) -> np.ndarray:
    """On a raster's wide range. What the picture clipped is taken to be up to 20 dB brighter."""
    known = image[::2, ::2][image[::2, ::2] > 0]
    sea = max(float(np.percentile(known, 35)), 6) if known.size else SEA_GREY
    clipped = cv2.GaussianBlur((image > 240).astype(np.float32), (0, 0), 1).reshape(image.shape) ** 2
    brighter = 1 + clipped * rng.uniform(0, 9) * rng.random(image.shape, np.float32)
    return widened(image * brighter * float(np.clip(SEA_GREY / sea, 0.7, 4) * np.exp(rng.normal(0, 0.15))))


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
