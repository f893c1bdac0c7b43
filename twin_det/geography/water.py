"""Where a radar scene shows water, and how bright that water is.

Once its speckle is averaged over blocks, water is even and land is patchy. These functions work on maps of
such blocks, in the uint8 levels of `rasters.radiometry`, where 0 is no data.
"""

from typing import NamedTuple

import cv2
import numpy as np

LEVELS_PER_DB = 3
REACH = 32  # blocks beyond which nothing bears on a result
_AROUND = 7  # side of the square in which most blocks must be even
_NARROW, _OPEN, _WIDE = 4, 15, 29  # the least widths of a river, of water that sets the gain, and of a sea
_BRIDGED = 9  # dark gaps in water that are narrower than this are water too
_DARKER_DB = 4.0  # than the land, for water that is not wide
_ROUGHER_DB = 8.0  # than the calmest water, for water that is wide
_LEVEL_REACH = 10  # blocks from open water over which its level holds


class Surface(NamedTuple):
    level: np.ndarray  # without ships and speckle
    even: np.ndarray


def block_side(pixel_m: float | None) -> int:
    """In pixels: about 80 m, which is wider than a ship."""
    return 8 if pixel_m is None else int(np.clip(round(80 / pixel_m), 4, 64))


def block_means(levels: np.ndarray, side: int) -> np.ndarray:
    """A block with a quarter or more of no data is no data."""
    if any(padding := [-length % side for length in levels.shape]):
        levels = cv2.copyMakeBorder(levels, 0, padding[0], 0, padding[1], cv2.BORDER_REFLECT)
    size = levels.shape[1] // side, levels.shape[0] // side
    means = cv2.resize(levels, size, interpolation=cv2.INTER_AREA)
    if cv2.countNonZero(levels) == levels.size:
        return means
    known = cv2.resize(
        cv2.threshold(levels, 0, 255, cv2.THRESH_BINARY)[1], size, interpolation=cv2.INTER_AREA
    )
    return np.asarray(cv2.divide(means, known, scale=255) * (known > 192))


def surface(means: np.ndarray, side: int) -> Surface:
    # Medians pass over ships and keep a shore in its place. Two small ones are far faster than one large.
    level = cv2.medianBlur(cv2.medianBlur(means, 5), 5)
    patchy = cv2.absdiff(means, level) | np.uint8(255) * (means == 0)
    # The first term allows for wind and swell, and the second for the speckle that a block's mean retains.
    most = LEVELS_PER_DB * (0.55 + 2.4 / side)
    # Levels are whole numbers, so a block's vote for "even" fades over one of them.
    votes = cv2.LUT(patchy, (255 * (most + 0.5 - np.arange(256))).clip(0, 255).astype(np.uint8))
    return Surface(level, (cv2.blur(votes, (_AROUND, _AROUND)) > 127) & (level > 0))


def inland_water(seen: Surface, land_level: float, sea_level: float) -> np.ndarray:
    """Even ground is water if it is much darker than the land, or like the sea for kilometres.

    Evenness alone does not tell: in coarse pixels, suburbs have it too.
    """
    dark = seen.level < land_level - _DARKER_DB * LEVELS_PER_DB
    like_sea = seen.even & (seen.level < sea_level + _ROUGHER_DB * LEVELS_PER_DB)
    calm = _at_least(seen.even & dark, _NARROW)
    # A ship makes a narrow river uneven from bank to bank.
    bridged = ~_at_least(~calm, _BRIDGED) & dark & (seen.level > 0)
    return np.asarray(calm | bridged | _at_least(like_sea, _WIDE))


def water_level(seen: Surface, water: np.ndarray, usual: int) -> np.ndarray:
    """Each block's level of open `water`: its own, or else the nearest one's, or else the `usual` one."""
    open_water = _at_least(seen.even & water, _OPEN)
    if not open_water.any():
        return np.full_like(seen.level, usual)
    distance, nearest = cv2.distanceTransformWithLabels(
        (~open_water).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.where(distance <= _LEVEL_REACH, seen.level[open_water][nearest - 1], np.uint8(usual))


def _at_least(blocks: np.ndarray, width: int) -> np.ndarray:
    """The true blocks that lie in a true square of that width."""
    square = np.ones((width, width), np.uint8)
    cores = cv2.erode(blocks.view(np.uint8), square, anchor=(width // 2, width // 2))
    return np.asarray(cv2.dilate(cores, square, anchor=((width - 1) // 2, (width - 1) // 2))).view(bool)
