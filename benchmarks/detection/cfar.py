"""A cell-averaging CFAR detector with a gamma law, of the kind that SNAP and SUMO use."""

import cv2
import numpy as np
from scipy.special import gammainccinv

from twin_det.detections import Ship

CHANCE = 1e-9  # that a pixel of speckle passes: under one false alarm in a scene
_BLOCK, _BLOCKS = 8, 5  # the sea is the median of 5×5 blocks' means, taken twice, which passes over ships
_JOIN = np.ones((5, 5), np.uint8)  # pixels this near are of one ship
_STRIP = 2048


def cfar(power: np.ndarray, pixel_m: float | None = None) -> list[Ship]:
    """`power` is (polarisations, rows, columns). A ship's score grows with its peak over the threshold."""
    ships = []
    for top in range(0, power.shape[1], _STRIP):
        excess = np.max([_excess(band) for band in power[:, top : top + _STRIP]], 0)
        passed = excess > 1
        _, groups, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(passed.view(np.uint8), _JOIN))
        for number, (x, y, w, h, _) in enumerate(stats[1:], 1):
            at = np.s_[y : y + h, x : x + w]
            own = passed[at] & (groups[at] == number)
            points = np.argwhere(own)[:, ::-1] + (x, y + top)
            box = cv2.boundingRect(points)
            length = pixel_m and pixel_m * (max(cv2.minAreaRect(points)[1]) + 1)
            ships.append(Ship(*box, score=1 - 1 / (1 + np.log(excess[at][own].sum())), length_m=length))
    return ships


def _excess(power: np.ndarray) -> np.ndarray:
    """Over the threshold."""
    power = power.astype(np.float32)
    sea = cv2.resize(power, None, fx=1 / _BLOCK, fy=1 / _BLOCK, interpolation=cv2.INTER_AREA)
    sea = cv2.resize(cv2.medianBlur(cv2.medianBlur(sea, _BLOCKS), _BLOCKS), power.shape[::-1])
    ratio = power / np.maximum(sea, 1e-6 * sea.max() + 1e-30)
    sample = ratio[::3, ::3][power[::3, ::3] > 0]
    looks = float(np.clip(1 / (sample[sample < 8].var() + 1e-3), 1, 30)) if (sample < 8).any() else 1.0
    return ratio * np.float32(looks / gammainccinv(looks, CHANCE))
